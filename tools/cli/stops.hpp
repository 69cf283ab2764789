// Where `run` and `resume` stop: --cycles, --until and --timeout.
#pragma once

#include "replay/record/recorder.hpp"
#include "tools/cli/command.hpp"

namespace replay {

struct Stops {
    Cycle asked = never; ///< By --cycles or --until.
    Cycle timeout = never;

    Cycle first() const { return std::min(asked, timeout); }
    /// The flags that say the same, each after a space.
    std::string words() const;
};

/// Throws the Errors that need no model, so that they do not wait for a compilation.
void check_stops(const Arguments& arguments);

/// `resumed` is null for a new run. Throws Error for a stop that has passed, or if nothing would ever stop the run.
Stops stops_of(const Arguments& arguments, const Model& model, const Run* resumed);

/// If the run has reached the timeout, adds the instances that still run to its endings. It needs their identities.
void add_timeouts(RunSummary& summary, const Model& model, Cycle timeout);

} // namespace replay
