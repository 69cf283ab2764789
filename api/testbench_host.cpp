#include "api/testbench_host.hpp"

#include "replay/waveform/waveform.hpp"
#include "support/error.hpp"

namespace replay {

void TestbenchHost::receive(const RingEntries& entries) {
    const ModelOutputs& text = model_.outputs();
    std::string printed;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (text.printed(text.ring_of(entries[i]))) printed += text.text(entries[i]);
        warnings_.check(entries[i]);
    }
    if (!printed.empty()) observer_.output(printed);
}

std::uint64_t TestbenchHost::before_step(Engine& engine) {
    constexpr std::uint64_t cycles_between_stops = 1024;
    if (!wave_) return UINT64_MAX;
    before_ = engine.capture(lane_, 1);
    return cycles_between_stops;
}

void TestbenchHost::after_step(Cycle now) {
    if (!wave_) return;
    model_.probe()->trace((*before_)[0], live_, now, refs_,
                          [&](std::uint64_t ticks, std::span<const Bits> values, auto changed) {
                              wave_->sample(ticks, values, changed, (*before_)[0]);
                          });
}

void TestbenchHost::start_waveform(const std::filesystem::path& file, const std::vector<std::string>& names,
                                   Engine& engine, Lane lane, LiveInput live) {
    if (wave_) throw Error("a waveform is being written already; end it first");
    if (model_.sampling() == nullptr) throw Error("a model with its own kernels has no waveforms");
    const Probe& probe = *model_.probe();
    const std::vector<std::string> all{"*"};
    wave_.emplace(model_, select_signals(probe.signals(), names.empty() ? all : names, deepest_drawn_memory).selections,
                  file);
    refs_ = refs_of(wave_->signals());
    lane_ = lane;
    live_ = live;
    before_step(engine);
    after_step(Cycle{}); // Its first values, even if no step follows.
}

void TestbenchHost::end_waveform() {
    const std::shared_ptr<void> closes(nullptr, [&](void*) { wave_.reset(); });
    if (wave_) wave_->finish();
}

} // namespace replay
