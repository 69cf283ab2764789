#pragma once

#include "design/process/ir.hpp"

#include <set>

namespace replay::process {

/// What a process and the functions that it calls do with the variables of its module, wherever they could go.
struct Usage {
    Usage(const Module& module, const Process& process);

    /// Whether it starts by waiting for an edge.
    bool is_clocked = false;
    /// Whether it has a wait or an instruction that is neither for logic nor for the time zero of a compilation.
    bool needs_machine = false;
    bool has_delay = false; ///< In an assignment.
    /// Whether it could store a z that it spells out itself.
    bool spells_z = false;
    std::set<std::uint32_t> blocking; ///< What it assigns with `=`.
    std::set<std::uint32_t> deferred; ///< And with `<=`.
    /// The arrays that it uses as no plain RAM could be used: as a whole, by reading back what it has just assigned, or
    /// by assigning them in a subroutine.
    std::set<std::uint32_t> unlike_ram;
    /// The arrays to which it assigns a z that it spells out.
    std::set<std::uint32_t> floating;
};

/// Nothing unless the value is a constant.
std::optional<std::uint64_t> fixed_delay(const Module& module, const Function& function, ValueId delay);

} // namespace replay::process
