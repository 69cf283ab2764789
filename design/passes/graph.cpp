#include "design/passes/graph.hpp"

#include <algorithm>

namespace replay {

namespace {

/// Tarjan's algorithm, with the nodes of a component kept in the order in which the search left them.
class Sorter {
public:
    explicit Sorter(const Graph& graph) : graph_(graph), rank_(graph.size(), unseen), low_(graph.size()) {}

    GraphOrder run() && {
        for (std::uint32_t root = 0; root < graph_.size(); ++root) {
            if (rank_[root] == unseen) enter(root);
            while (!path_.empty()) step();
        }
        return std::move(order_);
    }

private:
    static constexpr std::uint32_t unseen = 0;
    static constexpr std::uint32_t placed = UINT32_MAX;

    struct Visit {
        std::uint32_t node;
        std::uint32_t next_edge;
        std::size_t first_left;
    };

    void enter(std::uint32_t node) {
        rank_[node] = low_[node] = ++entered_;
        path_.push_back({node, 0, left_.size()});
    }

    void step() {
        Visit& visit = path_.back();
        const auto edges = graph_.edges(visit.node);
        if (visit.next_edge == edges.size()) {
            leave();
            return;
        }
        const std::uint32_t target = edges[visit.next_edge++];
        if (rank_[target] == unseen)
            enter(target);
        else
            low_[visit.node] = std::min(low_[visit.node], rank_[target]);
    }

    void leave() {
        const Visit visit = path_.back();
        path_.pop_back();
        left_.push_back(visit.node);
        if (low_[visit.node] < rank_[visit.node]) {
            low_[path_.back().node] = std::min(low_[path_.back().node], low_[visit.node]);
            return;
        }
        const auto members = std::span(left_).subspan(visit.first_left);
        for (const std::uint32_t member : members) rank_[member] = placed;
        order_.nodes.insert(order_.nodes.end(), members.begin(), members.end());
        if (members.size() > 1 || std::ranges::count(graph_.edges(visit.node), visit.node) > 0)
            order_.cycles.emplace_back(members.begin(), members.end());
        left_.resize(visit.first_left);
    }

    const Graph& graph_;
    std::vector<std::uint32_t> rank_;
    std::vector<std::uint32_t> low_;
    std::uint32_t entered_ = 0;
    std::vector<Visit> path_;
    std::vector<std::uint32_t> left_;
    GraphOrder order_;
};

} // namespace

Graph Graph::of_cells(const Netlist& netlist) {
    Graph graph;
    for (const Cell& cell : netlist.cells) {
        graph.add_node();
        for (const NetId arg : cell.args) graph.add_edge(index_of(arg));
    }
    return graph;
}

GraphOrder sort_graph(const Graph& graph) { return Sorter(graph).run(); }

} // namespace replay
