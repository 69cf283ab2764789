// What a process has assigned on one path through it.
//
// A branch copies that, and a join compares two copies, so both must cost no more than what changed. Variables are cut
// into chunks, and the chunks are the leaves of a tree whose nodes are shared until one side writes.
#pragma once

#include "design/process/execute/values.hpp"

#include <array>
#include <functional>
#include <memory>

namespace replay::process {

/// A variable, or the nonblocking assignments to one.
struct Region {
    /// What its bits are on a path that has not assigned them.
    enum class Unassigned : std::uint8_t {
        unused,  ///< Nothing: it is automatic, and such a path is out of its scope.
        held,    ///< Their old value, which is multiplexed in at each join. That makes a flop's data.
        latched, ///< Their old value, which is left out, and `written` says when. That makes a latch's data and enable.
    };
    std::uint32_t id = 0;
    std::uint32_t element_width = 0;
    Unassigned unassigned = Unassigned::unused;
    bool is_deferred = false;
};

/// Bits that were assigned together.
struct Segment {
    std::uint64_t offset = 0;
    Value value;
    Term written = always;

    std::uint64_t end() const { return offset + value.width(); }
};

class Assignments {
    struct Node;

public:
    /// Copies are cheap.
    class State {
        friend Assignments;
        std::shared_ptr<Node> root_;
        std::uint32_t height_ = 0;
    };
    /// Gives old values. `is_partial` means that some paths have assigned those bits.
    using Before = std::function<Value(const Region&, std::uint64_t offset, std::uint32_t width, bool is_partial)>;

    Assignments(Terms& terms, Before before) : terms_(terms), values_(terms), before_(std::move(before)) {}

    Value read(const State& state, const Region& region, std::uint64_t offset, std::uint32_t width);
    /// Whether every path here has assigned these bits.
    bool is_written(const State& state, const Region& region, std::uint64_t offset, std::uint32_t width);
    void write(State& state, const Region& region, std::uint64_t offset, const Value& value, const Term& enable);
    void forget(State& state, const Region& region);
    /// Makes `joined` agree with `arm` under `select`, where it agrees with `base` now.
    void join(State& joined, State base, State arm, const Term& select);
    /// In the order in which the chunks were first touched.
    void for_each(const State& state, const std::function<void(const Region&, const Segment&)>& visit) const;

private:
    static constexpr std::uint32_t digit_bits = 3;
    using Chunk = std::vector<Segment>; ///< In order, and disjoint.
    struct Node {
        std::array<std::shared_ptr<Node>, 1U << digit_bits> children;
        Chunk chunk; ///< Of a leaf.
    };

    /// Calls `visit(slot, offset, width)` for the part of a range that lies in each chunk.
    template <typename Visit>
    void for_chunks(const Region& region, std::uint64_t offset, std::uint32_t width, const Visit& visit);
    static const Chunk& find(const State& state, std::uint32_t slot);
    static Chunk& edit(State& state, std::uint32_t slot);
    static void grow(State& state, std::uint32_t height);
    static void differences(const Node* a, const Node* b, std::uint32_t height, std::uint32_t prefix,
                            std::vector<std::uint32_t>& slots);

    Segment part(const Segment& segment, std::uint64_t offset, std::uint64_t end) const;
    /// The segments within a range, with its gaps as segments that are never written and have only a width.
    Chunk cover(const Chunk& chunk, std::uint64_t offset, std::uint64_t end) const;
    /// Neighbours as one. Unless there is only one, the region must hold its old value.
    Segment united(const Region& region, const Chunk& parts);
    Segment choose(const Region& region, const Term& select, Segment if_zero, Segment if_one);
    void replace(Chunk& chunk, const Segment& segment) const;

    Terms& terms_;
    Values values_;
    Before before_;
    std::unordered_map<std::uint64_t, std::uint32_t> slots_; ///< By region and chunk.
    std::vector<Region> regions_;                            ///< By slot.
    std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> slots_of_locals_;
};

} // namespace replay::process
