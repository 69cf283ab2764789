#pragma once

#include "design/process/link/habits.hpp"

namespace replay::process {

/// Which threads read and write which variables, whole. Nets that ports join are one node, whichever bits they share.
class Flow {
public:
    Flow(const Hierarchy& hierarchy, HabitTable& habits);

    std::uint32_t node(std::uint32_t variable) const { return nodes_[variable]; }
    std::uint32_t node(const Thread& thread, std::uint32_t own) const {
        return node(hierarchy_.bound(thread.instance, own));
    }
    std::vector<std::uint32_t> nodes(const Thread& thread, const std::set<std::uint32_t>& own) const;
    std::vector<std::uint32_t> read_nodes(const Thread& thread) const { return nodes(thread, habits_[thread].read); }
    /// Those of a flop's clock, without its asynchronous controls. A thread of the machine has none, unless it is a
    /// primitive's.
    std::vector<std::uint32_t> clock_nodes(const Thread& thread) const;
    // Indices into Hierarchy::threads.
    std::span<const std::uint32_t> writers(std::uint32_t node) const { return writers_[node]; }
    std::span<const std::uint32_t> readers(std::uint32_t node) const { return readers_[node]; }

    /// Whether it is logic whose results follow its inputs at once.
    bool is_combinational(const Thread& thread) const;
    bool is_latch(const Thread& thread) const;
    /// The latch of a clock gate is closed at the edge that counts.
    enum class Latches : std::uint8_t { pass, stop };
    /// Marks the nodes from which such logic leads to these, and returns those that were not marked before.
    std::vector<std::uint32_t> mark_sources(std::vector<std::uint32_t> nodes, std::vector<bool>& marks,
                                            Latches latches = Latches::pass) const;
    /// Marks all from which logic makes a flop's clock.
    std::vector<bool> clock_sources() const;

private:
    const Hierarchy& hierarchy_;
    HabitTable& habits_;
    std::vector<std::uint32_t> nodes_;
    std::vector<std::vector<std::uint32_t>> writers_;
    std::vector<std::vector<std::uint32_t>> readers_;
};

} // namespace replay::process
