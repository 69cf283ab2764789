#pragma once

#include "frontend/verilog/prepare/file_list.hpp"
#include "frontend/verilog/prepare/fill_parameters.hpp"

#include <slang/ast/Compilation.h>
#include <slang/driver/Driver.h>

namespace replay {

namespace ast = slang::ast;
namespace syntax = slang::syntax;

/// The user's sources, parsed and elaborated by slang.
class ParsedDesign {
public:
    /// Throws Error for what has no line, such as a missing top module.
    explicit ParsedDesign(Inputs inputs);

    /// All that was elaborated before is then gone.
    void elaborate_again(FillParameters& fills);

    /// Only files() and place() work afterwards.
    void forget_tree();

    const Inputs& inputs() const { return inputs_; }
    ast::Compilation& compilation() const { return *compilation_; }
    /// The top module, or else every module that nothing instantiates.
    std::span<const ast::InstanceSymbol* const> roots() const;
    /// The first of those.
    const ast::InstanceSymbol& top() const { return *roots()[0]; }
    /// Sources, what they include, and file lists.
    std::vector<std::string> files_read() const;
    /// The full paths of those that the user has not named, by the names that place() gives.
    std::map<std::string, std::string> included_files() const;
    /// In a file, named as the user named it. A macro counts where it is used.
    SourceLine place(slang::SourceLocation location) const;
    bool is_on_command_line(slang::SourceLocation location) const {
        return files_.getFileName(location) == "<command-line>";
    }
    const slang::SourceManager& files() const { return files_; }
    /// Whether its text has any control of assertions but a plain $assertoff and $asserton.
    bool controls_single_assertions() const { return controls_single_assertions_; }
    /// Whether there is a top module with all below it, whatever else is wrong.
    bool is_elaborated() const { return is_elaborated_; }
    /// All that slang has found.
    const std::vector<std::pair<slang::SourceLocation, std::string>>& errors() const { return errors_; }

private:
    using Tree = std::shared_ptr<syntax::SyntaxTree>;

    slang::Bag options() const;
    slang::SourceBuffer load(const std::filesystem::path& path);
    std::filesystem::path find_in_libraries(std::string_view module) const;
    Tree parse();
    Tree parse_with_fitting_keywords();
    void elaborate();
    std::vector<std::string> find_roots();
    void check_top() const;
    void note_names_in_use() const;
    const slang::Diagnostic* first_error(const slang::Diagnostics& diagnostics) const;
    bool is_error(const slang::Diagnostic& diagnostic) const;
    void note_errors(const slang::Diagnostics& diagnostics);

    Inputs inputs_;
    slang::driver::Driver driver_;
    slang::SourceManager& files_ = driver_.sourceManager;
    std::map<std::string, std::string> given_names_;   ///< By full path.
    std::vector<std::filesystem::path> plain_verilog_; ///< Files in which SystemVerilog's keywords are identifiers.
    std::vector<std::string> root_names_;
    slang::BufferID builtins_;
    Tree tree_;
    std::unique_ptr<ast::Compilation> compilation_;
    std::vector<std::pair<slang::SourceLocation, std::string>> errors_;
    bool is_elaborated_ = false;
    bool controls_single_assertions_ = false;
    bool looks_ahead_ = false; ///< Whether a name may come before its declaration.
};

} // namespace replay
