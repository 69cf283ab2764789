// Compares a run with a value change dump from another simulator, in every cycle that both hold.
#pragma once

#include "replay/bisect/report.hpp"
#include "replay/observer.hpp"
#include "replay/run/run.hpp"
#include "replay/waveform/waveform.hpp"

namespace replay {

struct DumpRequest {
    std::filesystem::path file;
    std::vector<std::string> scopes; ///< "DUMP_SCOPE" or "DUMP_SCOPE=INSTANCE". Empty to look for the top module.
    std::string align;               ///< "TIME=CYCLE". Empty to work it out.
    std::optional<Cycle> to;
    std::optional<std::uint64_t> instance;
    NameFilter filter;
    std::string backend{automatic_backend};
};

/// Both sides of all compared signals, for some cycles.
struct Excerpt {
    SampledWaveform a;
    SampledWaveform b;
    std::vector<std::uint32_t> slots; ///< Where the comparison holds each signal.
};

struct DumpReport {
    BisectReport report;
    /// Round the divergence, and round the first observable difference.
    std::optional<Excerpt> divergence;
    std::optional<Excerpt> observable;
};

/// Throws Error, rather than report no divergence, if nothing was compared or the dump ends before the run does.
DumpReport bisect_dump(const Run& run, const DumpRequest& request, Observer& observer);

} // namespace replay
