#pragma once

#include "design/process/link/clock_generators.hpp"
#include "design/process/link/level_lists.hpp"

namespace replay::process {

/// Decides which threads the machine runs: those that cannot be logic, and those whose dealings with these logic would
/// get wrong. It leaves the hierarchy lowered for that.
class Roles {
public:
    /// `outside` is as for observed_delays(). A design that `may_run_dry` has nothing that makes events from outside.
    Roles(Hierarchy& hierarchy, std::uint64_t outside, bool may_run_dry, Diagnostics& diagnostics);

    /// For those that the compilation has failed to run at time zero.
    void give_to_machine(std::span<const Thread> threads);

    HabitTable habits;
    std::vector<ClockGenerator> clocks; ///< The fastest first.

    bool has_machine() const { return has_machine_; }
    bool runs_dry() const { return may_run_dry_ && clocks.empty(); }
    /// Whether the machine has any work after time zero.
    bool lasts() const { return lasts_; }
    /// Whether the design itself makes time pass.
    bool is_timed() const { return lasts_ || !clocks.empty(); }
    /// Whether the machine's writes to it are state that logic shares.
    bool is_shared(std::uint32_t variable) const { return has_machine_ && is_shared_[variable]; }
    /// Whether the machine has a copy of its own, as logic uses the variable for scratch.
    bool is_private(std::uint32_t variable) const { return private_.contains(variable); }
    Wakening wakening(const Thread& thread) { return wakening_of(hierarchy_, habits, *flow_, thread); }
    /// Whether it is a primitive whose output changes before the nonblocking assignments.
    bool is_early(const Thread& thread) const { return early_.contains(thread); }
    /// Whether the machine may assign it after a delay of zero, while flops are yet to read their data.
    bool is_late(std::uint32_t variable) const { return late_.contains(variable); }
    /// Whether any logic, or anything outside, can change the variable.
    bool is_changed_by_logic(std::uint32_t variable) const;

private:
    bool outlasts_time_zero(const Thread& thread);
    void decide();
    void move(const Thread& thread);
    bool needs_own_time(const Thread& thread);
    const Flow& flow();
    void hold_back_blocks();
    void keep_order_without_time();
    void apply_rules();
    bool has_latched_clock();
    void rule_out_sampled_memories();
    bool needs_order(const Thread& thread);
    bool is_read_by_others(const Thread& thread, const Span& own);
    void move_writers(std::uint32_t node, const std::function<bool(const Thread&)>& applies);
    void share(const Thread& thread, std::uint32_t variable);
    void keep_order_at_time_zero(const std::vector<bool>& is_awaited);
    bool is_all_combinational(std::uint32_t variable) const;

    Hierarchy& hierarchy_;
    std::uint64_t outside_;
    bool may_run_dry_;
    Diagnostics& diagnostics_;
    std::optional<Flow> flow_;
    std::vector<bool> is_shared_;
    std::set<std::uint32_t> private_;
    std::set<Thread> early_;
    std::set<std::uint32_t> late_;
    bool has_machine_ = false;
    bool lasts_ = false;
    bool has_moved_ = false;
};

} // namespace replay::process
