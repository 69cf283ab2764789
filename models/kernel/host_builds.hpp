// Compiles a model's kernels for the host. device/cpu_threads.inc says what the three builds are for.
#pragma once

#include "runtime/cpu/host_compiler.hpp"
#include "runtime/gpu/compiler.hpp"

namespace replay::kernel_model {

enum class HostBuild : std::uint8_t { plain, watched, lockstep };

/// The header of a GpuSource that has all that comes before the user's code and is needed to run threads.
inline constexpr const char* scheduler_header = "scheduler";

const HostCompiler& host_compiler();

/// A shared library. It exports `replay_symbols`, with an entry for each kernel and then the address of each variable,
/// and `replay_sizes`, with the size of each variable.
std::string compile_for_host(const GpuSource& source, HostBuild build = HostBuild::plain);

} // namespace replay::kernel_model
