#include "design/netlist/cones.hpp"

#include <algorithm>
#include <numeric>

namespace replay {

Cones::Cones(const Netlist& netlist)
    : netlist_(netlist), current_(netlist.cells.size()), first_users_(netlist.cells.size() + 1),
      register_readers_(netlist.registers.size()), memory_readers_(netlist.memories.size()) {
    for (std::uint32_t i = 0; i < netlist.cells.size(); ++i) {
        const Cell& cell = netlist.cells[i];
        const auto net = static_cast<NetId>(i);
        for (const NetId argument : cell.args) ++first_users_[index_of(argument)];
        if (cell.op == Op::state) register_readers_[cell.index].push_back(net);
        if (cell.op == Op::read) memory_readers_[cell.index].push_back(net);
        if (cell.op == Op::cycle || cell.op == Op::receive) cycle_readers_.push_back(net);
        if (cell.op == Op::time) time_readers_.push_back(net);
    }
    std::partial_sum(first_users_.begin(), first_users_.end(), first_users_.begin());
    users_.resize(first_users_.back());
    for (auto i = static_cast<std::uint32_t>(netlist.cells.size()); i-- > 0;)
        for (const NetId argument : netlist.cells[i].args) users_[--first_users_[index_of(argument)]] = NetId{i};
}

void Cones::follow_values() {
    pending_.resize(current_.size() / 64 + 1);
    change_all();
}

void Cones::change_all() {
    std::ranges::fill(current_, 0);
    if (pending_.empty()) return;
    std::ranges::fill(pending_, UINT64_MAX);
    pending_.back() = bit_of(static_cast<NetId>(current_.size())) - 1;
    first_pending_ = 0;
}

void Cones::spoil(const std::vector<NetId>& sources) {
    if (!pending_.empty()) {
        for (const NetId net : sources) {
            pending_[index_of(net) / 64] |= bit_of(net);
            first_pending_ = std::min<std::size_t>(first_pending_, index_of(net) / 64);
        }
        return;
    }
    const auto mark = [&](std::span<const NetId> nets) {
        for (const NetId net : nets) {
            if (!current(net)) continue;
            current_[index_of(net)] = 0;
            spoiled_.push_back(net);
        }
    };
    mark(sources);
    while (!spoiled_.empty()) {
        const NetId net = spoiled_.back();
        spoiled_.pop_back();
        mark(users_of(net));
    }
}

} // namespace replay
