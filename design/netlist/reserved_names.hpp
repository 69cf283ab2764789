// The names by which the rest of the program finds what it has added to a netlist. Design files store them.
#pragma once

#include <string_view>

namespace replay {

/// The input ring that holds a VCD's changes, and the register that counts those taken.
inline constexpr std::string_view dump_ring = "$stimulus";
inline constexpr std::string_view dump_position = "$stimulus.position";

/// Starts the name of the read-only memory that holds one column of a sweep's table, an entry for each instance.
inline constexpr std::string_view column_prefix = "$sweep.";

/// Starts the name of the register that holds what a testbench has set an input to.
inline constexpr std::string_view next_input_prefix = "$next.";

/// The ring of all that a design prints. A design has it only if some statement prints or ends the run.
inline constexpr std::string_view display_ring = "display";

/// The ring of what the simulator itself has to say: contention on a net, or a `unique` or `priority` violation.
inline constexpr std::string_view warning_ring = "warnings";

/// The ring of what a design writes to files.
inline constexpr std::string_view file_ring = "files";

/// The two memories of the process machine.
inline constexpr std::string_view machine_memory = "$machine";
inline constexpr std::string_view machine_heap = "$machine.heap";

/// The flag that a thread raises after a delay of zero. A design has it only if that can happen after time zero.
inline constexpr std::string_view inactive_flag = "$inactive";

/// The input rings that are streams: the inputs from a harness, and all that the process machine and host code have
/// told each other.
inline constexpr std::string_view inputs_stream = "$host.inputs";
inline constexpr std::string_view calls_stream = "$host.calls";
constexpr bool is_stream(std::string_view ring) { return ring == inputs_stream || ring == calls_stream; }

/// The register in which a harness finds its block of outputs.
inline constexpr std::string_view harness_outputs = "$host.outputs";

/// Whether this program made a name up, for a peripheral, a stimulus or a helper register.
constexpr bool is_generated_name(std::string_view name) { return name.starts_with('$'); }

} // namespace replay
