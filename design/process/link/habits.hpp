#pragma once

#include "design/process/link/hierarchy.hpp"

namespace replay::process {

/// Calls `visit(index)` once for a function and for each that it calls, forks or strobes.
void for_each_reached(const Module& module, std::uint32_t function, const std::function<void(std::uint32_t)>& visit);

/// The variables that some instructions, and the functions that those call, may read.
std::set<std::uint32_t> variables_read(const Module& module, const Function& function, ValueId first, ValueId end);

/// The variables whose values from before a time step a module reads.
std::set<std::uint32_t> variables_sampled(const Module& module);

/// Whether a function, or one to which it lends it, may write a reference.
bool writes_reference(const Module& module, std::uint32_t index, std::uint32_t reference, int depth = 0);

inline ValueId start_of(const Function& function, BlockId block) {
    return block == 0 ? 0 : function.blocks[block - 1].end;
}

/// What a process does over time. Usage is enough for a design without time or a machine, and costs less.
struct Habits {
    /// `function` is the one that runs it.
    Habits(const Module& module, const Process& process, std::uint32_t function);

    std::set<std::uint32_t> read;
    std::set<std::uint32_t> written;
    std::set<std::uint32_t> deferred;
    std::set<std::uint32_t> written_at_once;    ///< Before it can have waited.
    std::set<std::uint32_t> written_indirectly; ///< By a builtin, or through a reference.
    /// Each variable with the levels that it may be given after time zero. A wide one has both.
    std::set<std::pair<std::uint32_t, bool>> later_levels;
    std::set<std::uint32_t> stored_later; ///< With `=`, when it may have waited.
    std::set<std::uint32_t> awaited;
    std::set<std::uint32_t> edges;      ///< Of those, the ones for whose edges it waits.
    std::set<std::uint32_t> lent;       ///< Passed by reference.
    std::set<std::uint32_t> overridden; ///< Forced or released.
    /// The longest delay of its nonblocking assignments to each variable, if that is not 0.
    std::map<std::uint32_t, std::uint64_t> delays;

    /// All its delays are multiples of this many femtoseconds: those of statements, and those of assignments.
    std::uint64_t grid = 0;
    std::uint64_t assignment_grid = 0;
    /// Whether leaving out the delays of assignments would change which of them is the last, or one is not constant.
    bool has_awkward_delays = false;
    bool lets_time_pass = false;       ///< Or may wait for anything, other than with `#0`.
    bool yields = false;               ///< Whether it may run late in a time step, after `#0` or in a strobe.
    bool has_later_zero_delay = false; ///< When it may have waited.
    bool awaits_references = false;
    bool loads_files = false;
    bool prints = false;
    bool prints_time = false;
    bool has_effects = false; ///< On more than variables.
    bool mentions_z = false;
};

/// The habits of a design's threads, each worked out when it is first asked for.
class HabitTable {
public:
    explicit HabitTable(const Hierarchy& hierarchy) : hierarchy_(hierarchy) {}

    /// The function that runs it, in its present role.
    std::uint32_t function(const Thread& thread) const {
        const Process& process = hierarchy_.process(thread);
        return hierarchy_.role(thread) == Role::machine ? process.timed.value_or(process.function) : process.function;
    }
    const Habits& operator[](const Thread& thread) {
        const Module& module = hierarchy_.module(thread);
        return known_
            .try_emplace(&module.functions[function(thread)], module, hierarchy_.process(thread), function(thread))
            .first->second;
    }

private:
    const Hierarchy& hierarchy_;
    std::unordered_map<const Function*, Habits> known_;
};

/// Whether the machine follows each z through the thread's assignments. Others only compare nets with it.
inline bool carries_z(const Hierarchy& hierarchy, HabitTable& habits, const Thread& thread) {
    return habits[thread].mentions_z || hierarchy.process(thread).kind == Process::Kind::continuous;
}

} // namespace replay::process
