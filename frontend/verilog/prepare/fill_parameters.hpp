// A parameter with no type that is set to '0 or '1 has one bit (IEEE 1800, 5.7.1 and 6.20.2), and slang 11 gives it 32.
//
// That is rare, and an override shows only after elaboration. So such a design is elaborated a second time, with sized
// literals in those places.
#pragma once

#include <set>
#include <slang/ast/Compilation.h>

namespace replay {

class FillParameters {
public:
    /// For each declaration of the first elaboration.
    void look_at(const slang::ast::Symbol& symbol);
    bool are_any() const { return !literals_.empty(); }
    void give_sizes(slang::SourceManager& files);

private:
    std::set<const slang::syntax::ExpressionSyntax*> literals_;
    std::vector<std::shared_ptr<slang::syntax::SyntaxTree>> replacements_;
};

} // namespace replay
