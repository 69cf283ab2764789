#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"

namespace replay {

struct ForkRequest {
    std::filesystem::path file;
    bool replace = false;
    Cycle at;
    /// The one to take. By default it is all, or the first if that is to be fanned out.
    std::optional<std::uint64_t> instance;
    /// Fans it out into this many, numbered from 0, whose seed is 0 by default.
    std::optional<std::uint32_t> instances;
    std::optional<std::uint64_t> seed;
    std::shared_ptr<const Model> model; ///< To carry the state into; null for the run's own.
    std::string backend{automatic_backend};
    /// Whether it keeps the later calls of DPI code too, to go on without that code.
    bool keeps_later_calls = false;
};

struct ForkSummary {
    RunSetup setup;
    Cycle cycle; ///< Of the one checkpoint. It is before the cycle asked for if all instances had ended by then.
    std::uint32_t running = 0;
    std::vector<std::string> changes; ///< A line for each thing that did not carry into the new model as it was.
};

/// Throws Error if the model takes its inputs from a table that lacks a row for any of these instances.
void require_rows(const Model& model, std::uint64_t first_instance, std::uint32_t instances);

/// Writes a new run whose first checkpoint is the state of `run` at any cycle, with all its logged inputs, also those
/// that are still to come. It holds few images at a time, and the file gets its name only once it is complete.
ForkSummary fork_run(const Run& run, const ForkRequest& request, Observer& observer);

} // namespace replay
