// What `run` and `resume` share.
#pragma once

#include "replay/record/recorder.hpp"
#include "tools/cli/command.hpp"

namespace replay {

/// The options that both have, followed by `others`.
std::vector<Option> with_simulation_options(const std::vector<Option>& others);
/// Throws the Errors that need no model, so that they do not wait for a compilation.
void check_simulation_options(const Arguments& arguments);

/// What the host needs to know of a run.
struct HostedRun {
    const Model& model;
    const Run* resumed = nullptr; ///< Its file must be open until the host has been prepared.
    std::string file;             ///< Empty if nothing is recorded.
    std::string command;          ///< If so, the command line that starts the run, without its instances and cycles.
    Cycle first_cycle;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
    HostCode* code = nullptr; ///< A testbench that drives the design. Without one, DPI code is loaded if need be.
};

using Simulate = std::function<RunSummary(const RunOptions&, RunHost&)>;

/// Calls `simulate` with the console as its host, and reports how the run ended.
Exit host_simulation(const Arguments& arguments, const HostedRun& run, const Simulate& simulate);

} // namespace replay
