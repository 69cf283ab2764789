// What `run` and `resume` share.
#pragma once

#include "replay/recorder.hpp"
#include "tools/command.hpp"

namespace replay {

/// --cycles, --every, --batch, --max-size and --backend, followed by `others`.
std::vector<Option> with_simulation_options(const std::vector<Option>& others);
RunOptions run_options_of(const Arguments& arguments);

/// Calls `simulate` with the console as its host, and reports how the run ended. `file` is empty if it records nothing.
Exit host_simulation(const RunOptions& options, const std::string& file, std::uint32_t instances,
                     const std::function<RunSummary(RunHost&)>& simulate);

} // namespace replay
