#include "kernels/hot_cold/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace replay::kernels::hot_cold {
namespace {

constexpr std::size_t most_in_batch = 32;
// These bound the work of choosing a root.
constexpr std::size_t most_candidates = 64;
constexpr std::size_t most_recent = 2500;
constexpr std::size_t most_looked_at = 200;

/// Places one *root* after another, which is a node that only a set or a later phase uses. Each value comes just before
/// its first use, and each user as soon as it ends the life of a value. The next root is the one that most goes on with
/// the values that are at hand, since all others are loads.
class Scheduler {
public:
    Scheduler(const Graph& graph, Phase phase, std::uint32_t least_guarded)
        : graph_(graph), phase_(phase), least_guarded_(least_guarded), is_placed_(graph.size(), true),
          waiting_(graph.size()), followers_(graph.size()), users_(graph.size()), uses_left_(graph.size()),
          root_of_(graph.size()), last_seen_(graph.size()), marks_(graph.size()) {
        std::vector<std::optional<std::uint32_t>> sets(graph.program().variables.size());
        for (const std::uint32_t node : graph.order()) {
            if (graph[node].phase != phase) continue;
            nodes_.push_back(node);
            is_placed_[node] = false;
            if (graph.sets_image(node)) sets[graph.program().code[node].imm] = node;
        }
        for (const std::uint32_t node : std::views::reverse(nodes_)) {
            const auto user =
                std::ranges::find_if(followers_[node], [&](auto each) { return !graph.sets_image(each); });
            root_of_[node] = user == followers_[node].end() ? node : root_of_[*user];
            for (const std::uint32_t earlier : graph.predecessors(node))
                if (!is_placed_[earlier]) add_edge(earlier, node);
            for (const std::uint32_t input : graph.inputs(node)) {
                ++uses_left_[input];
                if (!graph.sets_image(node)) users_[input].push_back(node);
                if (graph.is_node(input)) continue;
                if (const std::optional<std::uint32_t> set = sets[graph.program().code[input].imm])
                    add_edge(node, *set);
            }
        }
        batch_loads();
    }

    std::vector<Block::Step> run() {
        for (const std::uint32_t node : nodes_) {
            // A set that still waits comes as a follower.
            if (root_of_[node] != node || (graph_.sets_image(node) && waiting_[node] != 0)) continue;
            while (!is_placed_[node]) demand(nearest_root().value_or(node));
        }
        return std::move(steps_);
    }

private:
    void add_edge(std::uint32_t from, std::uint32_t to) {
        followers_[from].push_back(to);
        ++waiting_[to];
    }

    /// Roots that use a recent value, those of the latest first.
    std::vector<std::uint32_t> candidates() {
        constexpr std::size_t most_of_a_value = 4;
        std::vector<std::uint32_t> roots;
        ++mark_;
        for (auto seen = recent_.rbegin(); seen != recent_.rend() && roots.size() < most_candidates; ++seen) {
            Nodes& users = users_[*seen];
            while (!users.empty() && is_placed_[users.back()]) users.pop_back();
            for (const std::uint32_t user : users | std::views::reverse | std::views::take(most_of_a_value))
                if (!is_placed_[user] && std::exchange(marks_[root_of_[user]], mark_) != mark_)
                    roots.push_back(root_of_[user]);
        }
        return roots;
    }

    /// The share of its inputs that are at hand. A flag counts for less, as it shares a word.
    double nearness_of(std::uint32_t root) {
        double near = 0;
        double all = 0.3;
        std::size_t looked_at = 0;
        ++mark_;
        const auto enter = [&](std::uint32_t value) {
            if (std::exchange(marks_[value], mark_) == mark_) return false;
            if (!is_placed_[value]) return ++looked_at <= most_looked_at;
            const double weight = graph_.program().code[value].flag ? 0.2 : 1;
            all += weight;
            if (last_seen_[value] != 0 && steps_.size() - last_seen_[value] < most_recent) near += weight;
            return false;
        };
        depth_first(root, [&](std::uint32_t node) { return graph_.inputs(node); }, enter, [](std::uint32_t) {});
        return near / all;
    }

    std::optional<std::uint32_t> nearest_root() {
        std::erase_if(recent_, [&](std::uint32_t value) {
            return uses_left_[value] == 0 || steps_.size() - last_seen_[value] >= most_recent;
        });
        std::optional<std::uint32_t> nearest;
        double most = 0;
        for (const std::uint32_t root : candidates()) {
            const double nearness = nearness_of(root);
            if (nearness <= most) continue;
            most = nearness;
            nearest = root;
        }
        return nearest;
    }

    void note(std::uint32_t value) {
        if (last_seen_[value] == 0 || steps_.size() - last_seen_[value] >= most_recent) recent_.push_back(value);
        last_seen_[value] = steps_.size();
    }

    bool may_be_guarded(std::uint32_t node) const { return phase_ == Phase::hot && !graph_[node].needed.empty(); }

    /// A load cannot pass a store of the compiled code, so loads that follow each other would each wait for memory.
    /// Those with as many loads before them cannot depend on each other, and go in batches.
    void batch_loads() {
        std::vector<std::uint32_t> depths(graph_.size());
        std::map<std::uint32_t, std::size_t> filling; // By depth.
        for (const std::uint32_t node : nodes_) {
            for (const std::uint32_t earlier : graph_.predecessors(node))
                depths[node] = std::max(depths[node], depths[earlier]);
            if (!is_load(graph_.program().code[node].code)) continue;
            const std::uint32_t depth = depths[node]++;
            if (may_be_guarded(node)) continue;
            if (!filling.contains(depth) || batches_[filling[depth]].size() == most_in_batch) {
                filling[depth] = batches_.size();
                batches_.emplace_back();
            }
            batches_[batch_of_[node] = filling[depth]].push_back(node);
        }
    }

    /// The nodes that are placed as one with this: its batch, or what is needed only under its condition.
    Nodes unit_of(std::uint32_t root) {
        if (const auto found = batch_of_.find(root); found != batch_of_.end()) return batches_[found->second];
        if (!may_be_guarded(root)) return {root};
        Nodes cone;
        ++mark_;
        const auto enter = [&](std::uint32_t node) {
            return !is_placed_[node] && std::ranges::count(graph_[node].needed, *graph_[root].awake_if) != 0 &&
                   std::exchange(marks_[node], mark_) != mark_;
        };
        depth_first(
            root, [&](std::uint32_t node) { return graph_.predecessors(node); }, enter,
            [&](std::uint32_t node) { cone.push_back(node); });
        return cone;
    }

    void demand(std::uint32_t root) {
        const auto inputs = [&](std::uint32_t node) {
            Nodes all;
            for (const std::uint32_t member : unit_of(node))
                for (const std::uint32_t earlier : graph_.predecessors(member))
                    if (!may_be_guarded(node) || marks_[earlier] != mark_) all.push_back(earlier);
            return all;
        };
        depth_first(
            root, inputs, [&](std::uint32_t node) { return !is_placed_[node]; },
            [&](std::uint32_t node) {
                if (is_placed_[node]) return;
                const Nodes unit = unit_of(node);
                const bool is_guarded = may_be_guarded(node) && unit.size() >= least_guarded_;
                for (const std::uint32_t member : unit)
                    place(member, is_guarded ? graph_[node].awake_if : std::nullopt);
                place_followers();
            });
    }

    void place(std::uint32_t node, const std::optional<Condition>& guard) {
        steps_.push_back({node, guard});
        is_placed_[node] = true;
        note(node);
        for (const std::uint32_t input : graph_.inputs(node)) {
            --uses_left_[input];
            note(input);
        }
        for (const std::uint32_t follower : followers_[node])
            if (--waiting_[follower] == 0) ready_.push_back(follower);
    }

    void place_followers() {
        const auto ends = [&](std::uint32_t input) { return uses_left_[input] == 1; };
        while (!ready_.empty()) {
            const std::uint32_t node = ready_.back();
            ready_.pop_back();
            if (is_placed_[node] || may_be_guarded(node) || batch_of_.contains(node)) continue;
            if (!has_value(graph_.program().code[node].code) || std::ranges::any_of(graph_.inputs(node), ends))
                place(node, std::nullopt);
        }
    }

    const Graph& graph_;
    Phase phase_;
    std::uint32_t least_guarded_;
    std::vector<std::uint32_t> nodes_;
    std::vector<bool> is_placed_; ///< As are all that are not of this phase.
    std::vector<std::uint32_t> waiting_;
    std::vector<Nodes> followers_;
    std::vector<Nodes> users_; ///< Other than sets, the first last.
    std::vector<std::uint32_t> uses_left_;
    std::vector<std::uint32_t> root_of_; ///< One of those that each node leads to.
    std::vector<std::size_t> last_seen_; ///< How many steps there were when a value was last made or used.
    std::vector<std::uint32_t> recent_;  ///< Values that were lately seen.
    std::vector<std::uint32_t> ready_;
    std::vector<std::uint32_t> marks_; ///< `mark_` for what the latest search has met.
    std::uint32_t mark_ = 0;
    std::vector<Nodes> batches_;
    std::map<std::uint32_t, std::size_t> batch_of_;
    std::vector<Block::Step> steps_;
};

/// How many values are alive before each step.
std::vector<int> count_alive(const Graph& graph, std::span<const Block::Step> steps) {
    std::vector<int> alive(steps.size() + 1);
    std::vector<std::size_t> latest(graph.size()); // The position after the last step that had the value.
    for (std::size_t i = 0; i < steps.size(); ++i) {
        for (const std::uint32_t input : graph.inputs(steps[i].node)) {
            if (const std::size_t since = std::exchange(latest[input], i + 1); since != 0) {
                ++alive[since];
                --alive[i + 1];
            }
        }
        latest[steps[i].node] = i + 1;
    }
    std::partial_sum(alive.begin(), alive.end(), alive.begin());
    return alive;
}

} // namespace

std::vector<Block> schedule(const Graph& graph, const HotColdSizes& sizes) {
    std::vector<Block> blocks;
    for (const Phase phase :
         {Phase::cold_before, Phase::warm_before, Phase::hot, Phase::warm_after, Phase::cold_after}) {
        const std::vector<Block::Step> steps = Scheduler(graph, phase, sizes.least_guarded).run();
        const std::vector<int> alive = count_alive(graph, steps);
        const std::ptrdiff_t size = phase == Phase::hot ? sizes.hot_part : sizes.cold_block;
        for (std::ptrdiff_t first = 0, end = 0; first < std::ssize(steps); first = end) {
            end = std::ssize(steps);
            if (const auto aim = alive.begin() + first; end - first > size + size / 3)
                end = std::min_element(aim + size - size / 3, aim + size + size / 3) - alive.begin();
            blocks.push_back({.is_hot = phase == Phase::hot, .steps = {steps.begin() + first, steps.begin() + end}});
        }
    }
    return blocks;
}

} // namespace replay::kernels::hot_cold
