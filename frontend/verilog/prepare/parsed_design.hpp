#pragma once

#include "frontend/verilog/notes.hpp"
#include "frontend/verilog/prepare/file_list.hpp"

#include <slang/ast/Compilation.h>
#include <slang/driver/Driver.h>

namespace replay {

namespace ast = slang::ast;
namespace syntax = slang::syntax;

/// Both our slang and the one in Yosys take these.
inline constexpr std::string_view slang_options = "--compat all -Werror=unknown-sys-name --timescale 1ns/1ns --threads "
                                                  "1 --max-constexpr-steps 100000000 --max-generate-steps 10000000";

/// The user's sources, parsed and elaborated by slang.
class ParsedDesign {
public:
    /// Throws Error for the first error in the sources.
    explicit ParsedDesign(Inputs inputs);

    const Inputs& inputs() const { return inputs_; }
    ast::Compilation& compilation() const { return *compilation_; }
    const ast::InstanceSymbol& top() const;
    /// Sources, what they include, and file lists.
    std::vector<std::string> files_read() const;
    /// In a file, named as the user named it. A macro counts where it is used.
    Place place(slang::SourceLocation location) const;
    /// Equal for two locations only if their places are, and much quicker to find.
    std::pair<slang::BufferID, std::size_t> line_of(slang::SourceLocation location) const;

private:
    using Tree = std::shared_ptr<syntax::SyntaxTree>;

    slang::Bag options() const;
    slang::SourceBuffer load(const std::filesystem::path& path);
    std::filesystem::path find_in_libraries(std::string_view module) const;
    Tree parse();
    Tree parse_with_fitting_keywords();
    void check_top() const;
    const slang::Diagnostic* first_error(const slang::Diagnostics& diagnostics) const;
    void check(const slang::Diagnostics& diagnostics) const;

    Inputs inputs_;
    slang::driver::Driver driver_;
    slang::SourceManager& files_ = driver_.sourceManager;
    std::map<std::string, std::string> given_names_;   ///< By full path.
    std::vector<std::filesystem::path> plain_verilog_; ///< Files in which SystemVerilog's keywords are identifiers.
    std::unique_ptr<ast::Compilation> compilation_;
};

} // namespace replay
