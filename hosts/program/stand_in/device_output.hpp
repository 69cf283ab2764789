// What kernels print. The driver formats it on the host, and writes it to `stdout` in a later call, on any thread.
// The stand-in gives the driver another stream for that, so the text can be logged, and printed again by a resume.
#pragma once

#include <string>

namespace replay::program::device_output {

/// Points `stdout` elsewhere in the vendors' libraries that are loaded. The program's own stays as it is.
void divert();
/// Whether the text also goes straight on to the real `stdout`, as it does at first.
void set_passing(bool passes);
bool has_text();
/// All that the driver has written since the last call.
std::string take();

} // namespace replay::program::device_output
