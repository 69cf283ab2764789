#pragma once

#include "design/frontend/prepare/walk.hpp"

#include <format>
#include <set>
#include <slang/syntax/AllSyntax.h>
#include <unordered_map>

namespace replay {

/// Verilog to print: new text mixed with parts of the source.
class Code {
public:
    enum class Mode : std::uint8_t {
        edited,
        unreplaced, ///< The node's own replacement does not apply, but those inside it do.
        same_line,  ///< Edited, and kept on the current line.
    };
    struct Piece {
        std::string text;
        const syntax::SyntaxNode* node = nullptr;
        Mode mode = Mode::edited;
    };

    Code() = default;
    Code(std::string text) : pieces_{{std::move(text)}} {}
    Code(const char* text) : Code(std::string(text)) {}
    Code(const syntax::SyntaxNode& node, Mode mode = Mode::edited) : pieces_{{{}, &node, mode}} {}
    Code(const ast::Expression& expression, Mode mode = Mode::edited) : Code(*as_written(expression).syntax, mode) {}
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
    std::unordered_map<const syntax::SyntaxNode*, std::pair<Code, Code>> wrappers; ///< Before and after the node.
    /// The modules that the design uses, and the declarations that each gains.
    std::unordered_map<const syntax::SyntaxNode*, std::set<std::string>> modules;
    std::size_t longest_text = 1; ///< The most bytes that as_bits() has to hold.
    std::map<std::string, std::set<std::pair<std::string, std::uint32_t>>> warnings;

    /// Empty unless the expression is constant.
    slang::ConstantValue constant(const ast::Expression& expression) const;
    [[noreturn]] void refuse(slang::SourceLocation location, std::string_view message) const;
    /// The same message for many places becomes one warning.
    void warn(slang::SourceLocation location, const std::string& message);

    /// A constant string of at most `length` bytes, as a vector.
    Code as_bits(const Code& text, std::size_t length);
    /// The text of `%m`, as a vector.
    Code path_of(const ast::Scope& scope);
    /// Adds a site and gives the statement that marks it. `scope` is where the statement is.
    Code marker(Site site, const ast::Scope& scope, const std::vector<Code>& values = {});
    /// The time in units of 10^exponent femtoseconds, for use in `scope`.
    Code time(const ast::Scope& scope, int exponent, slang::SourceLocation location);
};

/// As a power of ten, in femtoseconds.
int exponent_of(const slang::TimeScaleValue& time);

/// Prints the whole design, and fills in Notes::lines.
std::string print_design(Rewrite& rewrite);

} // namespace replay
