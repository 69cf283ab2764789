#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"
#include "state/image/signals.hpp"

namespace replay {

/// A glob leaves out memories of more entries.
inline constexpr std::uint64_t deepest_drawn_memory = 32;

struct WaveformRequest {
    Cycle from;
    Cycle to;
    std::uint64_t instance = 0;
    std::vector<Selection> signals;         ///< Among those of the run's probe.
    std::string backend{automatic_backend}; ///< For getting to `from`.
    /// If there is one, it takes the place of the re-executed image at its own cycle, which must be in the window.
    ConstImage image;
    bool force = false; ///< Whether it may replace a waveform that another program wrote.
};

/// One value of each signal for each cycle, some of whose bits may not be known.
struct SampledWaveform {
    struct Value {
        Bits bits;
        Bits unknown;
        bool operator==(const Value&) const = default;
    };
    Cycle from;
    std::vector<Selection> signals;
    std::vector<std::vector<std::size_t>> cycles; ///< As indices of `values`, since few change in a cycle.
    std::vector<Value> values;

    std::size_t add(Value value) {
        values.push_back(std::move(value));
        return values.size() - 1;
    }
};

/// The values as each cycle of the window has taken its inputs, and as the last one ends.
SampledWaveform sample_waveform(const Run& run, const WaveformRequest& request, Observer& observer);

/// Writes VCD or FST, as the file's extension says, by re-executing from the nearest checkpoint. The file appears
/// only once it is whole.
void write_waveform(const Run& run, const WaveformRequest& request, const std::filesystem::path& file,
                    Observer& observer);

/// Writes a VCD in the run's names and times, in which each value holds for its whole cycle.
void write_waveform(const Run& run, const SampledWaveform& samples, const std::filesystem::path& file);

} // namespace replay
