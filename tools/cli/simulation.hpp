// What `run` and `resume` share.
#pragma once

#include "replay/record/recorder.hpp"
#include "tools/cli/command.hpp"

namespace replay {

/// --cycles, --every, --batch, --max-size and --backend, followed by `others`.
std::vector<Option> with_simulation_options(const std::vector<Option>& others);
RunOptions run_options_of(const Arguments& arguments);

/// What the summary needs to know of a run.
struct HostedRun {
    std::string file;    ///< Empty if nothing is recorded.
    std::string command; ///< If so, the command line that starts the run, without its instances and cycles.
    Cycle first_cycle;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
    bool requires_scripts = false;
};

/// Calls `simulate` with the console as its host, and reports how the run ended.
Exit host_simulation(const RunOptions& options, const HostedRun& run,
                     const std::function<RunSummary(RunHost&)>& simulate);

} // namespace replay
