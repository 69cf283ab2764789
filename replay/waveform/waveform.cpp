#include "replay/waveform/waveform.hpp"

#include "replay/rerun/timeline.hpp"
#include "replay/waveform/wave_writer.hpp"
#include "runtime/model/sampling.hpp"
#include "support/error.hpp"

#include <unordered_set>

namespace replay {

namespace fs = std::filesystem;

namespace {

/// Samples the window, and again after each change to the image from outside.
void trace(
    const Run& run, const WaveformRequest& request, std::span<const Selection> signals,
    const std::function<void(std::uint64_t, std::span<const Bits>, std::span<const std::uint32_t>, ConstImage)>& sample,
    Observer& observer) {
    constexpr std::uint64_t cycles_between_reports = 4096;
    const std::vector<SignalRef> refs = refs_of(signals);
    Images images = seek(run, request.from, request.instance, 1, request.backend, observer);
    const Image image = images[0];
    for (Cycle replacement = request.image.empty() ? never : cycle_of(request.image);;) {
        if (cycle_of(image) == replacement) {
            copy_image(request.image, image);
            replacement = never;
        }
        bool was_running = true; // Before any flip, whose values are still to be sampled.
        const Cycle limit = std::min({request.to, replacement, cycle_of(image) + cycles_between_reports});
        const InputPlayer::Arrival arrival = run.player().play(image, limit, [&](Cycle stop) {
            run.probe().trace(image, run.live_input(), stop, refs,
                              [&](std::uint64_t ticks, std::span<const Bits> values, auto changed) {
                                  sample(ticks, values, changed, image);
                              });
            was_running = status_of(image) == Status::running;
        });
        if (cycle_of(image) == replacement) continue;
        if (!was_running || (!arrival.flipped && cycle_of(image) == request.to)) return;
        observer.progress("tracing", static_cast<double>(cycle_of(image) - request.from),
                          static_cast<double>(request.to - request.from));
    }
}

/// Viewers show the members of a struct as a scope of its name.
std::vector<Selection> with_members(const std::vector<Selection>& signals) {
    std::vector<Selection> all = signals;
    std::unordered_set<std::string> names;
    for (const Selection& signal : signals) names.insert(signal.name);
    for (const Selection& signal : signals)
        for (Selection& member : members_of(signal))
            if (names.insert(member.name).second) all.push_back(std::move(member));
    return all;
}

std::uint64_t period_ticks(const Run& run) {
    const Sampling* sampling = run.model().sampling();
    if (sampling == nullptr) throw Error("the model in {} has no clock to sample by", run.name());
    return sampling->period_ticks();
}

} // namespace

void write_waveform(const Run& run, const WaveformRequest& request, const fs::path& file, Observer& observer) {
    run.require_cycle(request.from);
    run.require_cycle(request.to);
    if (request.from > request.to)
        throw Error("the window would end at cycle {}, before its start at {}", request.to.value, request.from.value);
    WaveWriter writer(run.model(), with_members(request.signals), file, request.force);
    trace(run, request, writer.signals(), std::bind_front(&WaveWriter::sample, &writer), observer);
    writer.finish();
}

SampledWaveform sample_waveform(const Run& run, const WaveformRequest& request, Observer& observer) {
    SampledWaveform samples{.from = request.from, .signals = request.signals};
    const std::uint64_t period = period_ticks(run);
    std::erase_if(samples.signals, [](const Selection& signal) { return has_handles(signal.type); });
    constexpr std::size_t stale = SIZE_MAX;
    std::vector<std::size_t> row(samples.signals.size(), stale);
    const auto keep = [&](std::uint64_t ticks, std::span<const Bits> values, auto changed, ConstImage /*image*/) {
        for (const std::uint32_t i : changed) row[i] = stale;
        const std::uint64_t since = ticks - request.from.value * period;
        if (since % period != 0 || since / period > request.to - request.from) return;
        for (std::size_t i = 0; i < row.size(); ++i)
            if (row[i] == stale)
                row[i] = samples.add({samples.signals[i].of(values[i]), Bits(samples.signals[i].width)});
        samples.cycles.resize(since / period + 1);
        samples.cycles.back() = row;
    };
    trace(run, request, samples.signals, keep, observer);
    return samples;
}

void write_waveform(const Run& run, const SampledWaveform& samples, const fs::path& file) {
    WaveWriter writer(run.model(), samples.signals, file, false, /*shares=*/false);
    const std::vector<std::size_t>& order = writer.order();
    for (std::size_t row = 0; row <= samples.cycles.size(); ++row) {
        WaveFile& wave = writer.at((samples.from.value + row) * period_ticks(run));
        for (std::size_t i = 0; row < samples.cycles.size() && i < order.size(); ++i) {
            const SampledWaveform::Value& value = samples.values[samples.cycles[row][order[i]]];
            if (row == 0 || value != samples.values[samples.cycles[row - 1][order[i]]])
                wave.change_in_part(i, value.bits, value.unknown);
        }
    }
    writer.finish();
}

} // namespace replay
