#pragma once

#include "design/netlist/netlist.hpp"

#include <bit>
#include <optional>

namespace replay {

/// Tracks which cells of a finished netlist have a current value, so that one is computed only when it is needed and
/// something before it has changed. The values themselves are the caller's.
class Cones {
public:
    explicit Cones(const Netlist& netlist);

    /// Calls `compute(net)` for every stale cell that `root` needs, arguments first. `choice(net)` gives the value of a
    /// mux's select if it is known, and then the other arm is left stale.
    template <typename Compute, typename Choice>
    void refresh(NetId root, const Compute& compute, const Choice& choice) {
        if (current(root)) return;
        path_.push_back({.net = root, .next = 0});
        while (!path_.empty()) {
            Visit& visit = path_.back();
            const Cell& cell = netlist_.cell(visit.net);
            if (visit.next >= cell.args.size()) {
                compute(visit.net);
                current_[index_of(visit.net)] = 1;
                path_.pop_back();
                continue;
            }
            NetId argument = cell.args[visit.next++];
            if (cell.op == Op::mux && visit.next == 2) {
                if (const std::optional<bool> known = choice(cell.args[0])) {
                    argument = cell.args[*known ? 2 : 1];
                    visit.next = 3;
                }
            }
            if (!current(argument)) path_.push_back({.net = argument, .next = 0});
        }
    }

    /// From here on, refresh_changed() takes the place of refresh(). That is faster if most nets are wanted.
    void follow_values();
    /// Calls `compute(net)` for every cell that has a new argument, in order. It returns whether the value is new.
    template <typename Compute>
    void refresh_changed(const Compute& compute) {
        for (; first_pending_ < pending_.size(); ++first_pending_) {
            for (std::uint64_t& word = pending_[first_pending_]; word != 0; word &= word - 1) {
                const auto net = static_cast<std::uint32_t>(64 * first_pending_ + std::countr_zero(word));
                if (!compute(NetId{net})) continue;
                for (const NetId user : users_of(NetId{net})) pending_[index_of(user) / 64] |= bit_of(user);
            }
        }
    }

    std::span<const NetId> readers_of(std::uint32_t reg) const { return register_readers_[reg]; }
    void change_register(std::uint32_t reg) { spoil(register_readers_[reg]); }
    void change_memory(std::uint32_t memory) { spoil(memory_readers_[memory]); }
    void change_cycle() { spoil(cycle_readers_); }
    void change_time() { spoil(time_readers_); }
    void change_all();

private:
    struct Visit {
        NetId net;
        std::uint32_t next;
    };
    static std::uint64_t bit_of(NetId net) { return std::uint64_t{1} << index_of(net) % 64; }
    bool current(NetId net) const { return current_[index_of(net)] != 0; }
    std::span<const NetId> users_of(NetId net) const {
        return {users_.data() + first_users_[index_of(net)], users_.data() + first_users_[index_of(net) + 1]};
    }
    void spoil(const std::vector<NetId>& sources);

    const Netlist& netlist_;
    std::vector<std::uint8_t> current_;
    std::vector<NetId> users_;
    std::vector<std::size_t> first_users_; ///< By cell, and one more.
    std::vector<std::vector<NetId>> register_readers_;
    std::vector<std::vector<NetId>> memory_readers_;
    std::vector<NetId> cycle_readers_;
    std::vector<NetId> time_readers_;
    std::vector<Visit> path_;
    std::vector<NetId> spoiled_;
    std::vector<std::uint64_t> pending_; ///< A bit for each cell, if it follows values.
    std::size_t first_pending_ = 0;
};

} // namespace replay
