#pragma once

#include "design/frontend/prepare/system_tasks.hpp"

namespace replay {

/// Rewrites $readmemh and $readmemb to load plain copies of their files, as Yosys misreads much that people write.
class MemoryFiles {
public:
    explicit MemoryFiles(Rewrite& rewrite) : rewrite_(rewrite) {}

    void rewrite(const ast::CallExpression& call, const syntax::SyntaxNode& statement, const std::string& file_name);

private:
    std::filesystem::path locate(const std::string& name, slang::SourceLocation location) const;

    Rewrite& rewrite_;
    std::map<std::string, std::string> copies_; ///< The names of the copies, by their text.
};

} // namespace replay
