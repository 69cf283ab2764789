// From the process IR to a netlist.
//
//   1. Hierarchy  numbers the instances and their variables, and lowers each distinct module to logic, once. Roles
//                 picks the processes that the machine runs instead.
//   2. Drivers    joins the nets that ports connect, and finds who drives each bit.
//   3. Time zero  runs the initial blocks, which gives the initial values.
//   4. Stamper    builds the cells of each instance for its signals and messages, and State what those need to
//                 remember.
//   5. compile/   turns the machine's processes into bytecode, and connects that to the logic.
#pragma once

#include "design/process/link/linked.hpp"
#include "design/process/link/time_zero.hpp"

namespace replay::process {

struct LinkOptions {
    std::string prefix; ///< An instance path, which goes before every name.
    std::uint64_t tick_femtoseconds = 0;
    std::uint64_t clock_grid = 0; ///< The clocks from outside turn only at multiples of this many femtoseconds.
    FindFile find_file;
};

/// Throws Error with all that is wrong, including what `diagnostics` has already. The netlist does not get
/// the design's lines, which the caller can move there.
Linked link(const Design& design, const LinkOptions& options, Diagnostics& diagnostics);

} // namespace replay::process
