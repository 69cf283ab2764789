// Decides the preprocessor's conditions as far as they are the same for every compiler.
#pragma once

#include "models/kernel/source.hpp"

#include <optional>

namespace replay::kernel_model {

class Conditions {
public:
    explicit Conditions(const Source& source);

    /// Takes each directive in turn, from the token after its "#" to its end.
    void read(std::span<const Token> directive);
    /// Whether every compiler skips the code that follows.
    bool is_skipped() const;
    /// Whether the branch that follows is skipped for its own condition.
    bool is_branch_skipped() const { return !open_.empty() && open_.back().is_skipped; }
    bool is_open() const { return !open_.empty(); }

private:
    /// Nothing if it depends on the compiler, or is too hard to tell.
    using Truth = std::optional<bool>;
    Truth truth_of(std::span<const Token> tokens) const;
    Truth is_defined(std::string_view macro) const;

    struct Condition {
        bool is_skipped = false;
        bool is_settled = false; ///< A branch so far is surely taken.
    };
    std::vector<Condition> open_;
    std::set<std::string_view> mentioned_; ///< The macros that may have been defined.
};

} // namespace replay::kernel_model
