#pragma once

#include "models/program/trace.hpp"

#include <deque>
#include <list>

namespace replay::program {

/// Pairs the calls of two programs: launches by name, and buffers by the order of their allocations. After a call that
/// only one side makes, it finds step again by the fewest calls left out. Where the host's threads have taken
/// their turns in another order, b's calls are put in a's.
class Aligner {
public:
    /// Each gives nothing at its end.
    using Side = std::function<std::optional<Step>()>;
    Aligner(std::array<Side, 2> sides, const Names& a, const Names& b) : sides_(std::move(sides)), names_{&a, &b} {}

    /// One of the two is missing for a call that only one side makes, and both once either side has ended.
    struct Pair {
        std::optional<Step> a;
        std::optional<Step> b;
        bool is_lost = false; ///< Whether these two differ, and step is not found again.
    };
    Pair next();
    /// The first call that a side has left after the other has ended.
    const Step* left_over(std::size_t side) { return peek(side, 0); }

    /// The key in a of a region of b, or 0 if a has none like it.
    std::uint64_t in_a(std::uint64_t key) const;
    /// Whether an allocation has had another address than its partner, so that stored pointers differ.
    bool has_moved() const { return has_moved_; }

private:
    const Step* peek(std::size_t side, std::size_t ahead);
    bool is_alike(const Step& a, const Step& b) const;
    bool is_in_step(std::size_t skip_a, std::size_t skip_b);
    Step take(std::size_t side);
    bool read(std::size_t side);
    bool is_same_work(const Step& a, const Step& b) const;
    void follow_thread();

    struct Queued {
        Step step;
        std::uint64_t number = 0; ///< In its side's own order.
    };

    std::array<Side, 2> sides_;
    std::array<const Names*, 2> names_;
    std::array<std::list<Queued>, 2> ahead_;
    std::unordered_map<std::uint32_t, std::deque<std::list<Queued>::iterator>> threads_; ///< What b has ahead.
    std::uint64_t read_ = 0; ///< Of b's calls, as are the next three.
    std::uint64_t taken_ = 0;
    std::uint64_t reached_ = 0; ///< One after the last that is taken.
    std::size_t bytes_ahead_ = 0;
    std::array<bool, 2> has_ended_{};
    bool has_moved_ = false;
    std::array<std::size_t, 2> unpaired_{}; ///< How many of the next calls are.
    std::unordered_map<std::uint64_t, std::uint64_t> keys_;
};

} // namespace replay::program
