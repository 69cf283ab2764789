#pragma once

#include "design/process/compile/bindings.hpp"

namespace replay::process {

/// Writes the bytecode of all the machine's threads into the bindings' Processes. `finishing` is as add_effects() gives
/// it.
void compile_processes(Bindings& bindings, const Term& finishing, Diagnostics& diagnostics);

} // namespace replay::process
