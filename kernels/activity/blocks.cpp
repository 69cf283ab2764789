#include "kernels/activity/blocks.hpp"

#include "kernels/activity/costs.hpp"
#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

namespace replay::kernels {
namespace {

/// Merging starts with the nodes that are most alike, and so takes overheads to be small at first.
constexpr std::array overheads{0.03, 0.1, 0.25, 0.5, 0.75, 1.0};
constexpr int most_rounds = 6;
/// A search for a path between two clusters gives up after this many, and assumes one.
constexpr std::size_t most_searched = 500;
constexpr double cold_share = 0.03;
constexpr std::uint64_t level_step = 64;

/// Starts with a cluster for each node of a section, and merges pairs while that saves time and leaves an order.
class Merger {
public:
    Merger(const Graph& graph, const Costs& costs, std::span<const std::uint32_t> nodes, std::uint32_t most_nodes)
        : graph_(graph), costs_(costs), nodes_(nodes), most_nodes_(most_nodes), merged_into_(nodes.size()) {
        std::iota(merged_into_.begin(), merged_into_.end(), 0);
        for (const std::uint32_t node : nodes) {
            position_.emplace(node, clusters_.size());
            clusters_.push_back({.members = {position_[node]}, .outline = costs.outline_of(node)});
        }
    }

    std::vector<Block> find() {
        for (const double overhead : overheads) {
            overhead_ = overhead;
            for (int round = 0; round < most_rounds; ++round) {
                survey();
                if (merge_pairs() * 200 <= alive_.size()) break;
            }
        }
        survey();
        return schedule();
    }

private:
    struct Cluster {
        std::vector<std::uint32_t> members; ///< Positions in the section.
        Outline outline;
        Costs::Plan plan;
        std::vector<std::uint32_t> next; ///< Clusters that must come later, perhaps merged into others by now.
        std::uint64_t level = 0;         ///< Lower than theirs.
        std::uint32_t last_search = 0;
    };
    using Pair = std::pair<std::uint32_t, std::uint32_t>;

    std::uint32_t current(std::uint32_t cluster) {
        while (merged_into_[cluster] != cluster) cluster = merged_into_[cluster] = merged_into_[merged_into_[cluster]];
        return cluster;
    }

    std::optional<std::uint32_t> cluster_of(std::uint32_t node) {
        const auto found = position_.find(node);
        return found == position_.end() ? std::nullopt : std::optional(current(found->second));
    }

    /// Finds the edges afresh, without those for conditions that merging has lost, and each cluster's plan.
    void survey() {
        alive_.clear();
        for (std::uint32_t i = 0; i < clusters_.size(); ++i) {
            if (merged_into_[i] != i) continue;
            alive_.push_back(i);
            clusters_[i].next.clear();
            if (clusters_[i].level == 0) clusters_[i].level = i + 1;
        }
        std::ranges::stable_sort(alive_, {}, [&](std::uint32_t i) { return clusters_[i].level; });
        std::uint64_t level = 0;
        for (const std::uint32_t i : alive_) {
            Cluster& cluster = clusters_[i];
            cluster.level = level += level_step;
            const auto follow = [&](std::uint32_t node) {
                const std::uint32_t source = cluster_of(node).value_or(i);
                std::vector<std::uint32_t>& next = clusters_[source].next;
                if (source != i && (next.empty() || next.back() != i)) next.push_back(i);
            };
            for (const Outline::Port& input : cluster.outline.inputs) follow(input.signal);
            for (const std::uint32_t test : cluster.outline.needed)
                follow(index_of(costs_.tests()[test].condition.flag));
            for (const std::uint32_t member : cluster.members)
                std::ranges::for_each(graph_[nodes_[member]].after, follow);
            cluster.plan = costs_.plan(cluster.outline, overhead_);
        }
    }

    /// Clusters of which one reads the other, and neighbours among those that read or test the same, or run alike.
    std::vector<Pair> find_pairs() {
        std::vector<Pair> pairs;
        std::unordered_map<std::uint64_t, std::uint32_t> last;
        for (const std::uint32_t i : alive_) {
            const auto meet = [&](std::uint64_t key) {
                const auto [entry, added] = last.try_emplace(key, i);
                if (!added && entry->second != i) pairs.emplace_back(std::exchange(entry->second, i), i);
            };
            const Cluster& cluster = clusters_[i];
            const std::uint64_t runs = std::hash<Samples>()(cluster.plan.runs);
            meet(runs);
            for (const Outline::Port& input : cluster.outline.inputs) {
                if (const std::optional<std::uint32_t> source = cluster_of(input.signal))
                    pairs.emplace_back(*source, i);
                meet(runs + 1 + input.signal);
                meet(input.signal);
            }
            for (const std::uint32_t test : cluster.outline.needed) meet(~std::uint64_t{test});
        }
        std::ranges::sort(pairs);
        pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
        return pairs;
    }

    /// What the two would be together, if that is cheaper.
    std::optional<Cluster> try_joining(const Cluster& a, const Cluster& b) const {
        if (a.members.size() + b.members.size() > most_nodes_) return std::nullopt;
        Cluster both{.outline = join(a.outline, b.outline)};
        both.plan = costs_.plan(both.outline, overhead_);
        return both.plan.cost <= a.plan.cost + b.plan.cost ? std::optional(std::move(both)) : std::nullopt;
    }

    std::size_t merge_pairs() {
        std::vector<std::pair<double, Pair>> offers;
        for (const Pair& pair : find_pairs()) {
            const Cluster& a = clusters_[pair.first];
            const Cluster& b = clusters_[pair.second];
            if (const std::optional<Cluster> both = try_joining(a, b))
                offers.emplace_back(both->plan.cost - a.plan.cost - b.plan.cost, pair);
        }
        std::ranges::sort(offers);
        std::size_t merged = 0;
        for (const auto& [change, pair] : offers) {
            std::uint32_t first = current(pair.first);
            std::uint32_t second = current(pair.second);
            if (first == second) continue;
            if (clusters_[first].level > clusters_[second].level) std::swap(first, second);
            std::optional<Cluster> both = try_joining(clusters_[first], clusters_[second]);
            if (!both || has_detour(first, second)) continue;
            merge(first, second, std::move(*both));
            ++merged;
        }
        return merged;
    }

    /// Whether some other cluster must come between the two.
    bool has_detour(std::uint32_t first, std::uint32_t second) {
        ++searches_;
        std::vector<std::uint32_t> found{first};
        for (std::size_t i = 0; i < found.size(); ++i) {
            for (std::uint32_t& next : clusters_[found[i]].next) {
                next = current(next);
                if (next == second && i != 0) return true;
                Cluster& cluster = clusters_[next];
                if (cluster.level < clusters_[second].level &&
                    std::exchange(cluster.last_search, searches_) != searches_)
                    found.push_back(next);
            }
            if (found.size() > most_searched) return true;
        }
        return false;
    }

    void merge(std::uint32_t first, std::uint32_t second, Cluster both) {
        merged_into_[first] = second;
        both.level = clusters_[second].level;
        for (const std::uint32_t part : {first, second}) {
            const Cluster old = std::move(clusters_[part]);
            both.members.insert(both.members.end(), old.members.begin(), old.members.end());
            for (const std::uint32_t next : old.next) both.next.push_back(current(next));
        }
        std::ranges::sort(both.next);
        both.next.erase(std::ranges::unique(both.next).begin(), both.next.end());
        std::erase(both.next, second);
        clusters_[second] = std::move(both);
        for (std::vector<std::uint32_t> raised{second}; !raised.empty();) {
            const Cluster& cluster = clusters_[raised.back()];
            raised.pop_back();
            for (const std::uint32_t next : cluster.next) {
                if (clusters_[current(next)].level > cluster.level) continue;
                clusters_[current(next)].level = cluster.level + 1;
                raised.push_back(current(next));
            }
        }
    }

    Block block_of(Cluster& cluster) const {
        Block block{.waking = cluster.plan.waking,
                    .awake = cluster.plan.awake,
                    .runs = cluster.plan.runs,
                    .work = cluster.outline.work};
        std::ranges::sort(cluster.members);
        for (const std::uint32_t member : cluster.members) block.nodes.push_back(nodes_[member]);
        for (const std::uint32_t test : cluster.plan.guards) block.guards.push_back(costs_.tests()[test].condition);
        return block;
    }

    /// Keeps cold blocks together, so that one test skips many, and likewise those with the same guard.
    std::vector<Block> schedule() {
        using Kind = std::pair<bool, std::optional<Condition>>;
        std::vector<std::uint32_t> waiting(clusters_.size());
        for (const std::uint32_t i : alive_) {
            for (const std::uint32_t next : clusters_[i].next) ++waiting[next];
        }
        std::map<Kind, std::map<std::uint64_t, std::pair<std::uint32_t, Block>>> ready;
        const auto make_ready = [&](std::uint32_t i) {
            Block block = block_of(clusters_[i]);
            Kind kind{is_cold(block), std::nullopt};
            if (block.waking == Block::Waking::never_sleeps && !block.guards.empty()) kind.second = block.guards[0];
            ready[kind].try_emplace(clusters_[i].level, i, std::move(block));
        };
        for (const std::uint32_t i : alive_) {
            if (waiting[i] == 0) make_ready(i);
        }
        std::vector<Block> blocks;
        for (Kind kind; !ready.empty();) {
            if (!ready.contains(kind)) kind = ready.begin()->first;
            auto [i, block] = std::move(ready[kind].extract(ready[kind].begin()).mapped());
            if (ready[kind].empty()) ready.erase(kind);
            blocks.push_back(std::move(block));
            for (const std::uint32_t next : clusters_[i].next) {
                if (--waiting[next] == 0) make_ready(next);
            }
        }
        return blocks;
    }

    const Graph& graph_;
    const Costs& costs_;
    std::span<const std::uint32_t> nodes_;
    std::uint32_t most_nodes_;
    std::unordered_map<std::uint32_t, std::uint32_t> position_;
    std::vector<Cluster> clusters_;
    std::vector<std::uint32_t> merged_into_;
    std::vector<std::uint32_t> alive_; ///< In an order that works, as of the last survey.
    double overhead_ = 1;
    std::uint32_t searches_ = 0;
};

} // namespace

bool is_cold(const Block& block) {
    return block.waking != Block::Waking::never_sleeps && share_of(block.awake) < cold_share;
}

std::vector<std::vector<Block>> find_blocks(const Graph& graph, std::uint32_t most_nodes) {
    const Costs costs(graph);
    std::vector<std::vector<Block>> blocks;
    for (const Graph::Section& section : graph.sections())
        blocks.push_back(Merger(graph, costs, section.nodes, most_nodes).find());
    return blocks;
}

} // namespace replay::kernels
