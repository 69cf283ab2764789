// The paths through a process that are followed at once, since its conditions are signals.
//
// Their conditions form a tree, with a node for each arm of each branch taken. Paths join nearest relatives first, so
// an `if` becomes one multiplexer on its own condition, whatever surrounds it. Once all the paths below a node have
// joined, they go on under that node's condition again. A `break` or `return` only makes a path wait longer for its
// join.
#pragma once

#include "design/process/execute/assignments.hpp"

#include <deque>

namespace replay::process {

struct Guard {
    Guard* parent = nullptr;
    Term condition = always; ///< Given the parent's.
    Origin origin;
    std::uint32_t depth = 0;
    std::uint32_t branch = 0; ///< The same for the arms of one branch, and 0 for what a join has made.
    std::uint32_t arm = 0;
    std::uint32_t children = 0; ///< Those with a path at or below them.
    bool has_lost_path = false; ///< A path from below here has joined one from elsewhere.
    Term whole;                 ///< With the conditions of all its ancestors, once that has been asked for.
};

struct Path {
    Guard* guard = nullptr;
    Assignments::State state;
};

class Paths {
public:
    Paths(Terms& terms, Assignments& assignments) : terms_(terms), assignments_(assignments) {}

    Path start() { return {.guard = &guards_.emplace_back(Guard{.whole = always})}; }
    /// A path for each condition. Exactly one of them holds.
    std::vector<Path> branch(const Path& path, std::span<const std::pair<Term, Origin>> conditions);
    /// They are in the order in which they arrived.
    Path join(std::vector<Path> paths);
    /// One bit: whether the process takes this path.
    Term condition(const Path& path);

private:
    void join_last(std::vector<Path>& paths);
    Term condition_below(const Guard* ancestor, const Guard* guard);
    static void leave(Guard* ancestor, Guard* guard);

    Terms& terms_;
    Assignments& assignments_;
    std::deque<Guard> guards_;
    std::uint32_t branches_ = 0;
};

} // namespace replay::process
