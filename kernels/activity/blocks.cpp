#include "kernels/activity/blocks.hpp"

#include "kernels/activity/costs.hpp"
#include "kernels/activity/trial.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <numeric>
#include <ranges>
#include <utility>

namespace replay::kernels {
namespace {

struct Effort {
    /// Merging starts with the nodes that are most alike, and so takes overheads to be small at first.
    std::vector<double> overheads{0.1, 0.25, 0.5, 0.75, 1.0};
    int most_rounds = 5;
    /// Of those with which a cluster has something in common, so many are tried in a round.
    std::size_t most_partners = 8;
    /// A search for a path between two clusters gives up after this many edges, and assumes one.
    std::size_t most_searched = 2000;
};

/// A brief glance shows too little to repay a long search.
Effort effort_for(const Graph& graph) {
    if (!graph.is_glance()) return {};
    if (graph.size() > most_glanced_briefly) return {.most_rounds = 2};
    return {.overheads = {0.1, 0.5, 1.0}, .most_rounds = 2, .most_partners = 4, .most_searched = 300};
}

constexpr double tree_overhead = 0.05;
constexpr std::size_t most_tree_nodes = 48;
constexpr double cold_share = 0.03;
constexpr std::uint64_t level_step = 64;

/// Starts with a cluster for each node of a section, and merges pairs while that saves time and leaves an order.
class Merger {
public:
    /// `positions` has that of each node in its section.
    Merger(const Graph& graph, const Costs& costs, std::uint32_t section, std::span<const std::uint32_t> positions,
           std::uint32_t most_nodes)
        : graph_(graph), costs_(costs), section_(section), nodes_(graph.sections()[section].nodes),
          positions_(positions), most_nodes_(most_nodes), clusters_(nodes_.size()), merged_into_(nodes_.size()) {
        std::iota(merged_into_.begin(), merged_into_.end(), 0);
    }

    std::vector<Block> find() {
        merge_trees();
        for (const double overhead : effort_.overheads) {
            overhead_ = overhead;
            for (const std::uint32_t i : alive_)
                if (clusters_[i]) assess(*clusters_[i]);
            for (int round = 0; round < effort_.most_rounds; ++round) {
                survey();
                if (merge_pairs() * 100 <= alive_.size()) break;
            }
        }
        survey();
        return schedule();
    }

private:
    struct Cluster {
        std::vector<std::uint32_t> members; ///< Positions in the section.
        std::vector<std::uint32_t> after;   ///< As in Graph::Node, but clusters.
        Outline outline;
        double cost = 0;
        std::size_t runs = 0;            ///< A hash.
        bool is_new = true;              ///< Whether its pairs are yet to be tried.
        std::vector<std::uint32_t> next; ///< Clusters that must come later, perhaps merged into others by now.
        std::uint64_t level = 0;         ///< Lower than theirs.
        std::uint32_t last_search = 0;
    };
    struct Joined {
        Outline outline;
        Costs::Plan plan;
    };
    using Pair = std::pair<std::uint32_t, std::uint32_t>;

    Cluster& at(std::uint32_t cluster) const { return *clusters_[cluster]; }

    std::uint32_t current(std::uint32_t cluster) {
        while (merged_into_[cluster] != cluster) cluster = merged_into_[cluster] = merged_into_[merged_into_[cluster]];
        return cluster;
    }

    std::optional<std::uint32_t> cluster_of(std::uint32_t signal) {
        if (signal >= graph_.size() || graph_[signal].section != section_) return std::nullopt;
        return current(positions_[signal]);
    }

    void assess(Cluster& cluster) const { adopt(cluster, costs_.plan(cluster.outline, overhead_)); }

    static void adopt(Cluster& cluster, const Costs::Plan& plan) {
        cluster.cost = plan.cost;
        cluster.runs = std::hash<Samples>()(plan.runs);
        cluster.is_new = true;
    }

    /// What it changes to have the two together, if that is not for the worse.
    std::optional<double> try_joining(const Cluster& a, const Cluster& b, std::size_t most_nodes, Joined& both) const {
        if (a.members.size() + b.members.size() > most_nodes || a.outline.domain != b.outline.domain)
            return std::nullopt;
        join(a.outline, b.outline, both.outline);
        both.plan = costs_.plan(both.outline, overhead_);
        const double change = both.plan.cost - a.cost - b.cost;
        return change <= 0 ? std::optional(change) : std::nullopt;
    }

    /// After try_joining() into `joined_`.
    void absorb(std::uint32_t first, std::uint32_t second) {
        const std::unique_ptr<Cluster> old = std::move(clusters_[first]);
        merged_into_[first] = second;
        for (const auto list : {&Cluster::members, &Cluster::after, &Cluster::next})
            (at(second).*list).insert((at(second).*list).end(), (*old.*list).begin(), (*old.*list).end());
        std::swap(at(second).outline, joined_.outline);
        adopt(at(second), joined_.plan);
    }

    /// Most values have one user. Joining them to that needs no search, and leaves a fraction of the clusters.
    void merge_trees() {
        std::vector<std::uint32_t> deadlines(nodes_.size(), UINT32_MAX); // The first node that must come after each.
        std::vector<std::uint32_t> testers(graph_.size());               // The clusters that may test each flag.
        for (auto i = static_cast<std::uint32_t>(nodes_.size()); i-- > 0;) {
            for (const std::uint32_t earlier : graph_[nodes_[i]].after) deadlines[positions_[earlier]] = i;
            for (const Condition& condition : graph_[nodes_[i]].needed) ++testers[index_of(condition.flag)];
        }
        const auto count_tests = [&](const Outline& outline, int change) {
            for (const std::uint32_t test : outline.needed)
                testers[index_of(costs_.tests()[test].condition.flag)] += change;
        };
        overhead_ = tree_overhead;
        for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
            clusters_[i] = std::make_unique<Cluster>(Cluster{.members = {i}, .outline = costs_.outline_of(nodes_[i])});
            for (const std::uint32_t earlier : graph_[nodes_[i]].after) at(i).after.push_back(positions_[earlier]);
            assess(at(i));
            const Instruction& user = graph_.program().code[nodes_[i]];
            for (const Ref argument : std::views::reverse(user.args)) {
                const std::uint32_t node = index_of(argument);
                if (!has_value(user.code) || graph_[node].is_read_at_use || testers[node] != 0 ||
                    graph_.program()[argument].code == Code::constant)
                    continue;
                const std::uint32_t tree = cluster_of(node).value_or(i);
                if (tree == i || at(tree).outline.outputs.size() != 1 || at(tree).outline.outputs[0].uses != 1 ||
                    deadlines[tree] <= i ||
                    !try_joining(at(tree), at(i), std::min(most_tree_nodes, most_nodes_), joined_))
                    continue;
                count_tests(at(tree).outline, -1);
                count_tests(at(i).outline, -1);
                count_tests(joined_.outline, 1);
                deadlines[i] = std::min(deadlines[i], deadlines[tree]);
                absorb(tree, i);
            }
        }
        for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
            if (!clusters_[i]) continue;
            at(i).level = i;
            alive_.push_back(i);
        }
    }

    /// Finds the edges afresh, without those for conditions that merging has lost.
    void survey() {
        std::erase_if(alive_, [&](std::uint32_t i) { return merged_into_[i] != i; });
        std::vector<std::pair<std::uint64_t, std::uint32_t>> order;
        for (const std::uint32_t i : alive_) {
            at(i).next.clear();
            order.emplace_back(at(i).level, i);
        }
        std::ranges::sort(order);
        std::ranges::copy(std::views::values(order), alive_.begin());
        std::uint64_t level = 0;
        for (const std::uint32_t i : alive_) {
            Cluster& cluster = at(i);
            cluster.level = level += level_step;
            const auto follow = [&](std::optional<std::uint32_t> source) {
                if (source.value_or(i) == i) return;
                std::vector<std::uint32_t>& next = at(*source).next;
                if (next.empty() || next.back() != i) next.push_back(i);
            };
            if (cluster.outline.domain) follow(cluster_of(index_of(*cluster.outline.domain)));
            for (const Outline::Port& input : cluster.outline.inputs) follow(cluster_of(input.signal));
            for (const std::uint32_t test : cluster.outline.needed)
                follow(cluster_of(index_of(costs_.tests()[test].condition.flag)));
            tidy(cluster.after, i);
            std::ranges::for_each(cluster.after, follow);
        }
    }

    /// Leaves each of the other clusters once.
    void tidy(std::vector<std::uint32_t>& clusters, std::uint32_t own) {
        for (std::uint32_t& cluster : clusters) cluster = current(cluster);
        std::ranges::sort(clusters);
        clusters.erase(std::ranges::unique(clusters).begin(), clusters.end());
        std::erase(clusters, own);
    }

    /// Clusters of which one reads the other, and neighbours among those that read or test the same, or run alike.
    std::vector<Pair> find_pairs() {
        std::vector<Pair> pairs;
        boost::unordered_flat_map<std::uint64_t, std::uint32_t> last;
        std::vector<std::uint32_t> met;
        std::vector<Pair> partners;
        for (const std::uint32_t i : alive_) {
            const Cluster& cluster = at(i);
            const std::uint64_t domain = cluster.outline.domain ? index_of(*cluster.outline.domain) : 0;
            const auto meet = [&](std::uint64_t key) {
                const auto [entry, added] = last.try_emplace(key + (domain << 33), i);
                if (!added) met.push_back(std::exchange(entry->second, i));
            };
            met.clear();
            meet(cluster.runs);
            for (const Outline::Port& input : cluster.outline.inputs) {
                if (const std::optional<std::uint32_t> source = cluster_of(input.signal))
                    met.insert(met.end(), 2, *source);
                meet(cluster.runs + 1 + input.signal);
                meet(input.signal);
            }
            for (const std::uint32_t test : cluster.outline.needed) meet(~std::uint64_t{test});
            std::ranges::sort(met);
            partners.clear();
            for (const std::uint32_t other : met) {
                if (partners.empty() || partners.back().second != other) partners.emplace_back(0, other);
                ++partners.back().first;
            }
            std::erase_if(partners, [&](const Pair& partner) {
                const Cluster& other = at(partner.second);
                return partner.second == i || !(cluster.is_new || other.is_new) ||
                       other.outline.domain != cluster.outline.domain;
            });
            std::ranges::sort(partners, std::greater());
            for (const Pair& partner : std::views::take(partners, effort_.most_partners))
                pairs.emplace_back(partner.second, i);
        }
        for (const std::uint32_t i : alive_) at(i).is_new = false;
        return pairs;
    }

    /// The pairs that would gain, the best first.
    std::vector<std::pair<double, Pair>> find_offers() {
        const std::vector<Pair> pairs = find_pairs();
        std::vector<std::pair<double, Pair>> offers(pairs.size());
        constexpr std::size_t share = 2048;
        // A run waits for its first code. Later code is made beside it.
        const unsigned workers = graph_.is_glance() ? usable_cores() : 1;
        parallel_for((pairs.size() + share - 1) / share, workers, [&](std::size_t part, unsigned /*worker*/) {
            Joined both;
            for (std::size_t i = part * share; i < std::min(pairs.size(), (part + 1) * share); ++i) {
                const auto [first, second] = pairs[i];
                offers[i] = {try_joining(at(first), at(second), most_nodes_, both).value_or(1), pairs[i]};
            }
        });
        std::erase_if(offers, [](const auto& offer) { return offer.first > 0; });
        std::ranges::sort(offers);
        return offers;
    }

    std::size_t merge_pairs() {
        std::size_t merged = 0;
        for (const auto& [change, pair] : find_offers()) {
            std::uint32_t first = current(pair.first);
            std::uint32_t second = current(pair.second);
            if (first == second) continue;
            if (at(first).level > at(second).level) std::swap(first, second);
            if (!try_joining(at(first), at(second), most_nodes_, joined_) || has_detour(first, second)) continue;
            merge(first, second);
            ++merged;
        }
        return merged;
    }

    /// Whether some other cluster must come between the two.
    bool has_detour(std::uint32_t first, std::uint32_t second) {
        ++searches_;
        found_.assign(1, first);
        std::size_t looks = 0;
        for (std::size_t i = 0; i < found_.size(); ++i) {
            if ((looks += at(found_[i]).next.size()) > effort_.most_searched) return true;
            for (std::uint32_t& next : at(found_[i]).next) {
                next = current(next);
                if (next == second && i != 0) return true;
                Cluster& cluster = at(next);
                if (cluster.level < at(second).level && std::exchange(cluster.last_search, searches_) != searches_)
                    found_.push_back(next);
            }
        }
        return false;
    }

    void merge(std::uint32_t first, std::uint32_t second) {
        absorb(first, second);
        tidy(at(second).next, second);
        for (std::vector<std::uint32_t> raised{second}; !raised.empty();) {
            const Cluster& cluster = at(raised.back());
            raised.pop_back();
            for (const std::uint32_t next : cluster.next) {
                if (at(current(next)).level > cluster.level) continue;
                at(current(next)).level = cluster.level + 1;
                raised.push_back(current(next));
            }
        }
    }

    Block block_of(Cluster& cluster) const {
        const Costs::Plan plan = costs_.plan(cluster.outline, overhead_);
        Block block{.domain = cluster.outline.domain,
                    .waking = plan.waking,
                    .guards = costs_.guards_of(cluster.outline, plan),
                    .awake = plan.awake,
                    .runs = plan.runs,
                    .work = cluster.outline.work,
                    .cost = plan.cost};
        std::ranges::sort(cluster.members);
        for (const std::uint32_t member : cluster.members) block.nodes.push_back(nodes_[member]);
        return block;
    }

    /// Keeps the blocks of a domain together, so that one test skips many, and likewise cold ones, and those with the
    /// same guard.
    std::vector<Block> schedule() {
        using Kind = std::tuple<std::optional<Ref>, bool, std::optional<Condition>>;
        std::vector<std::uint32_t> waiting(clusters_.size());
        for (const std::uint32_t i : alive_) {
            for (const std::uint32_t next : at(i).next) ++waiting[next];
        }
        std::map<Kind, std::map<std::uint64_t, std::pair<std::uint32_t, Block>>> ready;
        const auto make_ready = [&](std::uint32_t i) {
            Block block = block_of(at(i));
            Kind kind{block.domain, is_cold(block), std::nullopt};
            if (block.waking == Block::Waking::never_sleeps && !block.guards.empty())
                std::get<2>(kind) = block.guards[0];
            ready[kind].try_emplace(at(i).level, i, std::move(block));
        };
        for (const std::uint32_t i : alive_) {
            if (waiting[i] == 0) make_ready(i);
        }
        std::vector<Block> blocks;
        for (Kind kind; !ready.empty();) {
            if (!ready.contains(kind)) {
                const auto same = ready.lower_bound({std::get<0>(kind), false, std::nullopt});
                const bool stays = same != ready.end() && std::get<0>(same->first) == std::get<0>(kind);
                kind = (stays ? same : ready.begin())->first;
            }
            auto [i, block] = std::move(ready[kind].extract(ready[kind].begin()).mapped());
            if (ready[kind].empty()) ready.erase(kind);
            blocks.push_back(std::move(block));
            for (const std::uint32_t next : at(i).next) {
                if (--waiting[next] == 0) make_ready(next);
            }
        }
        return blocks;
    }

    const Graph& graph_;
    const Costs& costs_;
    Effort effort_ = effort_for(graph_);
    std::uint32_t section_;
    std::span<const std::uint32_t> nodes_;
    std::span<const std::uint32_t> positions_;
    std::size_t most_nodes_;
    std::vector<std::unique_ptr<Cluster>> clusters_; ///< Null once merged into another.
    std::vector<std::uint32_t> merged_into_;
    std::vector<std::uint32_t> alive_; ///< In an order that works, as of the last survey.
    double overhead_ = 1;
    std::uint32_t searches_ = 0;
    Joined joined_;
    std::vector<std::uint32_t> found_;
};

} // namespace

bool is_cold(const Block& block) {
    return block.waking != Block::Waking::never_sleeps && share_of(block.awake) < cold_share;
}

std::vector<std::vector<Block>> find_blocks(const Graph& graph, std::uint32_t most_nodes) {
    const Costs costs(graph);
    std::vector<std::uint32_t> positions(graph.size());
    for (const Graph::Section& section : graph.sections())
        for (std::uint32_t i = 0; i < section.nodes.size(); ++i) positions[section.nodes[i]] = i;
    std::vector<std::vector<Block>> blocks;
    for (std::uint32_t section = 0; section < graph.sections().size(); ++section)
        blocks.push_back(Merger(graph, costs, section, positions, most_nodes).find());
    return blocks;
}

} // namespace replay::kernels
