#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

#include <slang/ast/statements/LoopStatements.h>

namespace replay {

/// Takes the initial contents of large arrays out of Yosys's hands, where no initial block reads them.
class BulkLoads {
public:
    explicit BulkLoads(Rewrite& rewrite);

    bool takes(const ast::Expression& array) const;
    /// Makes `statement` load the runs in this instance, as well as whatever its replacement already does.
    void add(const syntax::SyntaxNode& statement, const ast::Scope& scope, const ast::Expression& array,
             std::vector<Load::Run> runs);
    /// False unless the loop is `for (i = A; i < B; i++) array[i] = C;` with constants, for an array that this takes.
    bool rewrite_fill(const ast::ForLoopStatement& loop, const ast::Scope& scope);

private:
    void find_reads(const ast::Statement& body);
    Code marker(const ast::Scope& scope, const ast::Expression& array, std::vector<Load::Run> runs);

    Rewrite& rewrite_;
    bool enabled_;
    std::set<const ast::Symbol*> read_; ///< What initial blocks read, and the subroutines that they call.
};

} // namespace replay
