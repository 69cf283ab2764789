#pragma once

#include "frontend/verilog/prepare/walk.hpp"

#include <format>
#include <set>
#include <slang/syntax/AllSyntax.h>
#include <unordered_map>

namespace replay {

/// Verilog to print: new text mixed with parts of the source.
class Code {
public:
    /// Names to replace within a node, such as the formal arguments of a property.
    using Arguments = std::map<std::string_view, Code>;

    struct Piece {
        std::string text;
        const syntax::SyntaxNode* node = nullptr;
        bool is_replaced = true; ///< False to print the node itself although it has a replacement.
        bool same_line = false;  ///< Keeps the node on the current line.
        std::shared_ptr<const Arguments> arguments;
    };

    Code() = default;
    explicit Code(Piece piece) : pieces_{std::move(piece)} {}
    Code(std::string text) : Code(Piece{.text = std::move(text)}) {}
    Code(const char* text) : Code(std::string(text)) {}
    Code(const syntax::SyntaxNode& node) : Code(Piece{.node = &node}) {}
    Code(const ast::Expression& expression) : Code(*as_written(expression).syntax) {}
    Code(std::initializer_list<Code> parts) {
        for (const Code& part : parts) *this += part;
    }

    Code& operator+=(const Code& more) {
        pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
        return *this;
    }
    const std::vector<Piece>& pieces() const { return pieces_; }

private:
    std::vector<Piece> pieces_;
};

/// A Verilog string literal for any bytes.
std::string string_literal(std::string_view bytes);

/// The changes to the source and the notes about it, as they are gathered. All instances of a module share one text.
struct Rewrite {
    const ParsedDesign& design;
    std::filesystem::path folder;
    Notes notes;

    std::unordered_map<const syntax::SyntaxNode*, Code> replacements;
    /// What goes before and after a node, the innermost first.
    std::unordered_map<const syntax::SyntaxNode*, std::vector<std::pair<std::string, std::string>>> wrappers;
    std::unordered_map<const syntax::SyntaxNode*, std::size_t> serials;
    /// The modules that the design uses, and the declarations that each gains.
    std::unordered_map<const syntax::SyntaxNode*, std::set<std::string>> modules;
    std::size_t longest_text = 1; ///< The most bytes that as_bits() has to hold.
    std::map<std::string, std::set<std::pair<std::string, std::uint32_t>>> warnings;

    /// Does nothing if the node already has this wrapper.
    void wrap(const syntax::SyntaxNode& node, std::string before, std::string after);
    /// A number for a node, to make names with.
    std::size_t serial(const syntax::SyntaxNode& node) {
        return serials.try_emplace(&node, serials.size()).first->second;
    }
    /// Empty unless the expression is constant.
    slang::ConstantValue constant(const ast::Expression& expression) const;
    std::optional<std::int64_t> integer(const ast::Expression& expression) const;
    [[noreturn]] void refuse(slang::SourceLocation location, std::string_view message) const;
    /// The same message for many places becomes one warning.
    void warn(slang::SourceLocation location, const std::string& message);

    /// A constant string of at most `length` bytes, as a vector.
    Code as_bits(const Code& text, std::size_t length);
    /// The top module's name for Yosys, which is given it as an option. One that is not a plain word is replaced.
    std::string top_name() const;
    /// The text of `%m`, as a vector.
    Code path_of(const ast::Scope& scope);
    /// What path_of() will be in this instance.
    std::string path_text(const ast::Scope& scope) const;
    /// A constant condition that holds only in the instance that `scope` is in.
    std::string is_instance(const ast::Scope& scope) const;
    /// Adds a site and gives the statement that marks it. `scope` is where the statement is.
    Code marker(Site site, const ast::Scope& scope, const std::vector<Code>& values = {});
    /// The time in units of 10^exponent femtoseconds, for use in `scope`.
    Code time(const ast::Scope& scope, int exponent, slang::SourceLocation location);
};

/// Below the top module, as Yosys spells it: escaped identifiers lose their backslash and space.
std::string name_of(const ast::Symbol& symbol);

/// As a power of ten, in femtoseconds.
int exponent_of(const slang::TimeScaleValue& time);

/// Prints the whole design, and fills in Notes::lines.
std::string print_design(Rewrite& rewrite);

} // namespace replay
