#pragma once

#include "frontend/verilog/prepare/rewrite.hpp"

#include <slang/ast/expressions/CallExpression.h>

namespace replay {

/// Where a system task or function is called.
const ast::Scope& scope_of(const ast::CallExpression& call);

/// Rewrites the tasks that print or end the simulation.
class PrintingTasks {
public:
    /// `walk` is run on every value that is printed.
    PrintingTasks(Rewrite& rewrite, const Walk& walk);

    /// False if the call is no such task. `assertion` names the assertion whose action this is, if any.
    bool rewrite(const ast::CallExpression& call, const syntax::SyntaxNode& statement, const std::string& assertion);

    /// What $timeformat sets. It holds for the whole run.
    struct TimeFormat {
        int exponent = 0;
        int decimals = 0;
        std::string suffix;
        std::size_t width = 20;

        bool operator==(const TimeFormat&) const = default;
    };

private:
    void find_time_format();

    Rewrite& rewrite_;
    const Walk& walk_;
    TimeFormat time_format_;
    int precision_ = 0; ///< The design's finest, as a power of ten in femtoseconds.
    std::unordered_map<const syntax::SyntaxNode*, std::vector<FormatPart>> formats_;
};

/// Rewrites a system function that Yosys lacks. False if its arguments are no longer needed.
bool rewrite_system_function(Rewrite& rewrite, const ast::CallExpression& call);

} // namespace replay
