// Two types on which slang 11 departs from IEEE 1800 and from other simulators:
//
// - A packed array of a signed named type is unsigned as a whole (7.4.1), and slang makes it signed.
// - A parameter with no type that is set to '0 or '1 has one bit (5.7.1, 6.20.2), and slang gives it 32.
//
// Both are rare, and neither shows before elaboration. So a design in which one turns up is elaborated a second time.
#pragma once

#include <set>
#include <slang/ast/Compilation.h>

namespace replay {

class Corrections {
public:
    /// For each declaration of the first elaboration.
    void look_at(const slang::ast::Symbol& symbol);
    bool are_needed() const { return has_signed_array_ || !literals_.empty(); }
    /// Before the second elaboration.
    void correct_syntax(slang::SourceManager& files);
    /// Within it, before any statement is looked at.
    void correct_types(const slang::ast::Scope& scope) const;

private:
    bool has_signed_array_ = false;
    std::set<const slang::syntax::ExpressionSyntax*> literals_;
    std::vector<std::shared_ptr<slang::syntax::SyntaxTree>> replacements_;
};

} // namespace replay
