// What left a run, as `replay log` and Recording::log() give it.
#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"

namespace replay {

struct LogRequest {
    std::string name; ///< Of a ring, a table or a written file. Empty for the rings that the run printed.
    std::optional<std::uint64_t> instance;
    bool json = false; ///< One object a line, in place of text or CSV.
};

/// Hands the log to `print` piece by piece. Throws Error if the run has no such log or instance.
void write_log(const Run& run, const LogRequest& request, const std::function<void(std::string_view)>& print,
               Observer& observer);

} // namespace replay
