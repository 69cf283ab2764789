#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/ir/needs.hpp"

namespace replay::kernels::hot_cold {

/// In the order in which they run. Warm logic is cold logic that the profile has seen at work. It has blocks of its
/// own, so that it wakes little else.
enum class Phase : std::uint8_t { cold_before, warm_before, hot, warm_after, cold_after };

using Conditions = boost::container::small_vector<Condition, 4>;
using Nodes = boost::container::small_vector<std::uint32_t, 4>;

/// The instructions of a cycle, as nodes that may run in any order which keeps their dependences. Constants and the
/// gets of the image are no nodes: they are read where they are used.
class Graph {
public:
    struct Node {
        /// Rare conditions. Its value matters only if they all hold, and may otherwise be anything.
        Conditions needed;
        /// It is awake for as long as this holds, and so need not watch what it uses only then.
        std::optional<Condition> awake_if;
        /// Of a load, which lanes make only if these all hold. Each of its lanes takes a way of its own to memory, and
        /// an index that is not needed may be out of date.
        Conditions loads_if;
        Nodes after; ///< Besides its inputs, and for a set of the image the readers of its variable.
        Phase phase = Phase::hot;
    };

    Graph(Program program, const Profile& profile);

    /// Its code is indexed as the nodes are.
    const Program& program() const { return program_; }
    const Node& operator[](std::uint32_t node) const { return nodes_[node]; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
    /// All nodes, each after its inputs.
    const std::vector<std::uint32_t>& order() const { return order_; }
    /// The flag that ends the batch.
    std::uint32_t stop() const { return stop_; }

    bool is_node(std::uint32_t index) const;
    bool sets_image(std::uint32_t node) const;
    /// The values that it reads, other than constants.
    Nodes inputs(std::uint32_t node) const;
    /// Those whose change must wake it.
    Nodes watched(std::uint32_t node) const;
    /// The nodes among its inputs, and Node::after.
    Nodes predecessors(std::uint32_t node) const;

private:
    std::uint32_t add_copy(std::uint32_t value, Phase phase);
    Samples changes(std::uint32_t value) const;
    Samples holds(const Condition& condition) const;
    std::optional<Condition> control_of(const Instruction& instruction) const;
    bool is_controlled(const Instruction& user, const Condition& control, std::size_t position) const;
    void add_implied(Conditions& conditions, const Condition& condition) const;
    bool is_temporary(const Instruction& instruction) const;

    std::vector<bool> order_accesses();
    void find_needs(const std::vector<bool>& is_pinned);
    void find_load_conditions(const std::vector<bool>& is_pinned);
    void sort();
    void find_phases();
    void copy_old_values();

    Program program_;
    const Profile& profile_;
    std::vector<Node> nodes_;
    std::vector<std::uint32_t> order_;
    std::vector<std::size_t> counts_; ///< Of the samples in each of the profile's patterns.
    std::uint32_t stop_ = 0;
};

bool is_load(Code code);

/// Visits each of `root` and what leads to it that `enter` lets in, after the `inputs` of it.
template <typename Inputs, typename Enter, typename Visit>
void depth_first(std::uint32_t root, const Inputs& inputs, const Enter& enter, const Visit& visit) {
    for (std::vector<std::pair<std::uint32_t, bool>> path{{root, false}}; !path.empty();) {
        const auto [node, is_entered] = path.back();
        path.pop_back();
        if (is_entered) {
            visit(node);
        } else if (enter(node)) {
            path.emplace_back(node, true);
            const auto all = inputs(node);
            for (auto input = all.rbegin(); input != all.rend(); ++input) path.emplace_back(*input, false);
        }
    }
}

} // namespace replay::kernels::hot_cold
