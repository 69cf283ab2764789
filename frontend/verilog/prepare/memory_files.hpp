#pragma once

#include "frontend/verilog/prepare/bulk_loads.hpp"
#include "frontend/verilog/prepare/system_tasks.hpp"

namespace replay {

/// Rewrites $readmemh and $readmemb to load plain copies of their files, as Yosys misreads much that people write.
class MemoryFiles {
public:
    MemoryFiles(Rewrite& rewrite, BulkLoads& loads) : rewrite_(rewrite), loads_(loads) {}

    void rewrite(const ast::CallExpression& call, const syntax::SyntaxNode& statement, const std::string& file_name,
                 bool is_initial);

private:
    std::filesystem::path locate(const std::string& name, slang::SourceLocation location) const;

    Rewrite& rewrite_;
    BulkLoads& loads_;
    std::map<std::string, std::string> copies_; ///< The names of the copies, by their text.
};

} // namespace replay
