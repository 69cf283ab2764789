#pragma once

#include "design/netlist/netlist.hpp"

#include <span>

namespace replay {

/// A directed graph, built one node at a time. An edge leads from a node to one that it depends on.
class Graph {
public:
    /// One node for each cell, with its arguments as edges.
    static Graph of_cells(const Netlist& netlist);

    void add_node() { ends_.push_back(targets_.size()); }
    /// From the node added last.
    void add_edge(std::uint32_t target) {
        targets_.push_back(target);
        ++ends_.back();
    }

    std::uint32_t size() const { return static_cast<std::uint32_t>(ends_.size() - 1); }
    std::span<const std::uint32_t> edges(std::uint32_t node) const {
        return std::span(targets_).subspan(ends_[node], ends_[node + 1] - ends_[node]);
    }

private:
    std::vector<std::size_t> ends_{0};
    std::vector<std::uint32_t> targets_;
};

struct GraphOrder {
    /// Every node, each after those it depends on, as far as cycles allow. A sorted graph keeps its order.
    std::vector<std::uint32_t> nodes;
    /// The strongly connected components that hold a cycle, each in the order above.
    std::vector<std::vector<std::uint32_t>> cycles;
};

/// Takes linear time and no recursion.
GraphOrder sort_graph(const Graph& graph);

} // namespace replay
