#pragma once

#include "api/autosave.hpp"
#include "replay/record/recorder.hpp"
#include "replay/run/ring_warnings.hpp"
#include "replay/waveform/wave_writer.hpp"

namespace replay {

/// The world outside a Simulator: its observer, and the waveform that it may be writing.
class TestbenchHost : public RunHost {
public:
    TestbenchHost(const Model& model, std::uint32_t instances, Observer& observer)
        : model_(model), observer_(observer), warnings_(model.outputs(), instances, observer) {}

    void note(const std::string& line) override { observer_.note(line); }
    void warn(const std::string& line) override { observer_.warn(line); }
    void chose_backend(const std::string& backend) override { observer_.chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override { observer_.progress(task, done, total); }
    void error_output(std::string_view bytes) override { observer_.error_output(bytes); }
    bool wants_stop() const override { return Autosave::is_terminating() || observer_.wants_stop(); }
    void receive(const RingEntries& entries) override;
    std::uint64_t before_step(Engine& engine) override;
    void after_step(Cycle now) override;

    void finish_warnings() { warnings_.finish(); }

    bool has_waveform() const { return wave_.has_value(); }
    void start_waveform(const std::filesystem::path& file, const std::vector<std::string>& names, Engine& engine,
                        Lane lane, LiveInput live);
    void end_waveform();

private:
    const Model& model_;
    Observer& observer_;
    RingWarnings warnings_;
    // A waveform has values within cycles, so the interpreter repeats each step for its one instance.
    std::optional<WaveWriter> wave_;
    std::vector<SignalRef> refs_;
    Lane lane_{};
    LiveInput live_;
    std::optional<Images> before_;
};

} // namespace replay
