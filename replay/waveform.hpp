#pragma once

#include "replay/observer.hpp"
#include "replay/run.hpp"
#include "replay/signals.hpp"

namespace replay {

struct WaveRequest {
    Cycle from;
    Cycle to;
    std::uint64_t instance = 0;
    std::vector<Selection> signals; ///< Among those of the run's probe.
    std::string backend = "auto";   ///< For getting to `from`.
};

/// Writes VCD or FST, as the file's extension says, by re-executing from the nearest checkpoint. The file appears
/// only once it is whole.
void write_waveform(const Run& run, const WaveRequest& request, const std::filesystem::path& file, Observer& observer);

/// Whether the first 256 bytes of a file say that write_waveform() made it.
bool is_our_waveform(std::string_view start);

} // namespace replay
