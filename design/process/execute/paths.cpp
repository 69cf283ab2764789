#include "design/process/execute/paths.hpp"

#include <algorithm>
#include <ranges>

namespace replay::process {
namespace {

Guard* common_ancestor(Guard* a, Guard* b) {
    while (a != b) {
        Guard*& deeper = a->depth > b->depth ? a : b;
        deeper = deeper->parent;
    }
    return a;
}

/// The child of `ancestor` that leads to the guard, or null if there is none.
const Guard* child_towards(const Guard* ancestor, const Guard* guard) {
    while (guard->depth > ancestor->depth + 1) guard = guard->parent;
    return guard->parent == ancestor ? guard : nullptr;
}

} // namespace

std::vector<Path> Paths::branch(const Path& path, std::span<const std::pair<Term, Origin>> conditions) {
    std::vector<Path> arms;
    ++branches_;
    for (const auto& [condition, origin] : conditions) {
        Guard& guard = guards_.emplace_back(Guard{.parent = path.guard,
                                                  .condition = condition,
                                                  .origin = origin,
                                                  .depth = path.guard->depth + 1,
                                                  .branch = branches_,
                                                  .arm = path.guard->children++});
        arms.push_back({&guard, path.state});
    }
    return arms;
}

Term Paths::condition(const Path& path) {
    std::vector<Guard*> unknown;
    for (Guard* guard = path.guard; !guard->whole; guard = guard->parent) unknown.push_back(guard);
    for (Guard* guard : std::views::reverse(unknown))
        guard->whole = terms_.both(guard->parent->whole, guard->condition);
    return path.guard->whole;
}

Term Paths::condition_below(const Guard* ancestor, const Guard* guard) {
    Term all = always;
    for (; guard != ancestor; guard = guard->parent) all = terms_.both(guard->condition, all);
    return all;
}

void Paths::leave(Guard* ancestor, Guard* guard) {
    for (; guard != ancestor; guard = guard->parent) {
        guard->has_lost_path = true;
        if (guard->children == 0) --guard->parent->children;
    }
}

/// Joins the last two paths, and with them those before that are other arms of the same branch.
void Paths::join_last(std::vector<Path>& paths) {
    Guard* const ancestor = common_ancestor(paths.back().guard, paths[paths.size() - 2].guard);
    struct Arm {
        const Guard* top;
        Path path;
    };
    std::vector<Arm> arms;
    const auto take = [&](const Guard* top) {
        arms.push_back({top, std::move(paths.back())});
        paths.pop_back();
    };
    for (int i = 0; i < 2; ++i) take(child_towards(ancestor, paths.back().guard));
    const std::uint32_t branch = arms[0].top->branch;
    const bool are_arms = branch != 0 && arms[1].top->branch == branch;
    while (are_arms && !paths.empty() && paths.back().guard->branch == branch) take(paths.back().guard);
    if (are_arms) std::ranges::sort(arms, std::greater(), [](const Arm& arm) { return arm.top->arm; });

    Path joined = arms[0].path;
    for (const Arm& arm : arms | std::views::drop(1)) {
        terms_.builder().set_origin(arm.top->origin);
        const Term select = are_arms ? arm.top->condition : condition_below(ancestor, arm.path.guard);
        assignments_.join(joined.state, arms[0].path.state, arm.path.state, select);
    }
    for (const Arm& arm : arms) leave(ancestor, arm.path.guard);
    joined.guard = ancestor;
    if (ancestor->children != 0 || ancestor->has_lost_path) {
        Term any = never;
        for (const Arm& arm : arms) any = terms_.either(any, condition_below(ancestor, arm.path.guard));
        ++ancestor->children;
        joined.guard = &guards_.emplace_back(
            Guard{.parent = ancestor, .condition = any, .origin = arms[0].top->origin, .depth = ancestor->depth + 1});
    }
    paths.push_back(std::move(joined));
}

Path Paths::join(std::vector<Path> paths) {
    while (paths.size() > 1) join_last(paths);
    return std::move(paths[0]);
}

} // namespace replay::process
