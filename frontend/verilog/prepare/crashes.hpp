#pragma once

#include "design/process/diagnostics.hpp"

namespace replay {

/// Ends the program with status 2, and with an error at the line that is being worked on. If the design has errors
/// already, they are the likely cause, and are given instead.
[[noreturn]] void end_with_fault(process::Diagnostics& diagnostics, std::string_view what);

/// From now on a fatal signal does that too, and so does running out of stack.
void report_crashes_to(process::Diagnostics& diagnostics);

} // namespace replay
