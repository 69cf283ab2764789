#include "replay/waveform.hpp"

#include "replay/injections.hpp"
#include "replay/timeline.hpp"
#include "replay/wave/wave_file.hpp"
#include "runtime/sampling.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <cerrno>
#include <cstring>
#include <strings.h>

namespace replay {

namespace fs = std::filesystem;

namespace {

struct Variable {
    std::vector<std::string> scopes;
    std::string name;
    const Selection* selection = nullptr;
};

std::string without_blanks(std::string name) {
    std::ranges::replace_if(name, [](unsigned char c) { return c <= ' '; }, '_');
    return name.empty() ? "_" : name;
}

Variable variable_of(const Probe& probe, const Selection& selection) {
    Variable variable{.scopes = {without_blanks(probe.top())}, .selection = &selection};
    std::size_t start = 0;
    for (std::size_t dot = 0; (dot = selection.name.find('.', start)) != std::string::npos; start = dot + 1)
        variable.scopes.push_back(without_blanks(selection.name.substr(start, dot - start)));
    variable.name = without_blanks(selection.name.substr(start));

    const Element& signal = probe.signals()[selection.ref.signal];
    if (selection.width == signal.width && signal.width > 1) {
        std::int64_t right = signal.numbering.lowest;
        std::int64_t left = right + signal.width - 1;
        if (signal.numbering.ascending) std::swap(left, right);
        variable.name += std::format(" [{}:{}]", left, right);
    }
    return variable;
}

/// Declares the signals scope by scope, and returns their indices in that order.
std::vector<std::size_t> declare(WaveFile& wave, const Probe& probe, const std::vector<Selection>& signals) {
    std::vector<Variable> variables;
    for (const Selection& selection : signals) variables.push_back(variable_of(probe, selection));
    std::ranges::stable_sort(variables, {}, &Variable::scopes);

    std::vector<std::size_t> declared;
    std::vector<std::string> open;
    for (const Variable& variable : variables) {
        const auto shared = static_cast<std::size_t>(std::ranges::mismatch(open, variable.scopes).in1 - open.begin());
        for (; open.size() > shared; open.pop_back()) wave.leave_scope();
        while (open.size() < variable.scopes.size()) wave.enter_scope(open.emplace_back(variable.scopes[open.size()]));
        wave.declare(variable.name, variable.selection->width);
        declared.push_back(static_cast<std::size_t>(variable.selection - signals.data()));
    }
    for (; !open.empty(); open.pop_back()) wave.leave_scope();
    return declared;
}

/// Turns samples into changes. It holds each back, since a later one of the same time replaces it.
class Changes {
public:
    Changes(WaveFile& wave, std::span<const Selection> signals) : wave_(wave), signals_(signals) {}

    void sample(std::uint64_t time, std::span<const Bits> values) {
        if (!held_.empty() && time != time_) release();
        time_ = time;
        held_.assign(values.begin(), values.end());
    }

    void release() {
        wave_.set_time(time_);
        for (std::size_t i = 0; i < held_.size(); ++i) {
            if (written_.empty() || written_[i] != held_[i]) wave_.change(i, signals_[i].of(held_[i]));
        }
        std::swap(written_, held_);
    }

private:
    WaveFile& wave_;
    std::span<const Selection> signals_;
    std::uint64_t time_ = 0;
    std::vector<Bits> held_;
    std::vector<Bits> written_;
};

/// Samples the window, and again after each change to the image from outside.
void trace(const Run& run, const WaveRequest& request, std::span<const Selection> signals, const Probe::Sample& sample,
           Observer& observer) {
    constexpr std::uint64_t cycles_between_reports = 4096;
    const std::vector<Injection>& injections = run.file().inputs().injections;
    const std::vector<SignalRef> refs = refs_of(signals);
    Images images = seek(run, request.from, request.instance, 1, request.backend, observer);
    const Image image = images[0];
    for (Cycle replacement = request.image.empty() ? never : cycle_of(request.image);;) {
        if (cycle_of(image) == replacement) {
            std::ranges::copy(request.image, image.begin());
            replacement = never;
        }
        const Cycle start = cycle_of(image);
        const Cycle injection = next_injection(injections, start);
        run.probe().trace(image, run.live_input(),
                          std::min({request.to, injection, replacement, start + cycles_between_reports}), refs, sample);
        if (cycle_of(image) == replacement) continue;
        if (status_of(image) != Status::running) return;
        if (cycle_of(image) == injection)
            inject(run.model(), injections, image);
        else if (cycle_of(image) == request.to)
            return;
        observer.progress("tracing", static_cast<double>(cycle_of(image) - request.from),
                          static_cast<double>(request.to - request.from));
    }
}

/// Calls `fill(wave, units_in_tick)` on a draft, which then gets the file's name.
template <typename Fill>
void write_whole(const Run& run, const fs::path& file, bool is_fst, const Fill& fill) {
    // Both formats count time in a power of ten.
    constexpr unsigned largest_exponent = 17;
    std::uint64_t units_in_tick = run.probe().tick_femtoseconds();
    unsigned exponent = 0;
    for (; units_in_tick % 10 == 0 && exponent < largest_exponent; units_in_tick /= 10) ++exponent;

    const TemporaryFolder folder(fs::absolute(file).parent_path());
    const fs::path draft = folder.path() / "draft";
    const std::unique_ptr<WaveFile> wave = (is_fst ? create_fst : create_vcd)(draft, exponent);
    fill(*wave, units_in_tick);
    if (!wave->close() || std::rename(draft.c_str(), file.c_str()) != 0)
        throw Error("cannot write {}: {}", file.string(), std::strerror(errno));
}

std::uint64_t period_ticks(const Run& run) {
    const Sampling* sampling = run.model().sampling();
    if (sampling == nullptr) throw Error("the model in {} has no clock to sample by", run.name());
    return sampling->period_ticks();
}

} // namespace

void write_waveform(const Run& run, const WaveRequest& request, const fs::path& file, Observer& observer) {
    const bool is_fst = strcasecmp(file.extension().c_str(), ".fst") == 0;
    if (!is_fst && strcasecmp(file.extension().c_str(), ".vcd") != 0)
        throw Error("the name of a waveform must end in .vcd or .fst, unlike {}", file.string());
    run.require_cycle(request.from);
    run.require_cycle(request.to);
    if (request.from > request.to)
        throw Error("the window would end at cycle {}, before its start at {}", request.to.value, request.from.value);
    write_whole(run, file, is_fst, [&](WaveFile& wave, std::uint64_t units_in_tick) {
        std::vector<Selection> signals;
        for (const std::size_t index : declare(wave, run.probe(), request.signals))
            signals.push_back(request.signals[index]);
        Changes changes(wave, signals);
        trace(
            run, request, signals,
            [&](std::uint64_t ticks, std::span<const Bits> values) { changes.sample(ticks * units_in_tick, values); },
            observer);
        changes.release();
    });
}

SampledWave sample_waveform(const Run& run, const WaveRequest& request, Observer& observer) {
    SampledWave samples{.from = request.from, .signals = request.signals};
    const std::uint64_t period = period_ticks(run);
    const auto keep = [&](std::uint64_t ticks, std::span<const Bits> values) {
        const std::uint64_t since = ticks - request.from.value * period;
        if (since % period != 0 || since / period > request.to - request.from) return;
        samples.cycles.resize(since / period + 1);
        samples.cycles.back().clear();
        for (std::size_t i = 0; i < values.size(); ++i)
            samples.cycles.back().push_back({samples.signals[i].of(values[i]), Bits(samples.signals[i].width)});
    };
    trace(run, request, samples.signals, keep, observer);
    return samples;
}

void write_waveform(const Run& run, const SampledWave& samples, const fs::path& file) {
    write_whole(run, file, false, [&](WaveFile& wave, std::uint64_t units_in_tick) {
        const std::vector<std::size_t> order = declare(wave, run.probe(), samples.signals);
        for (std::size_t row = 0; row <= samples.cycles.size(); ++row) {
            wave.set_time((samples.from.value + row) * period_ticks(run) * units_in_tick);
            for (std::size_t i = 0; row < samples.cycles.size() && i < order.size(); ++i) {
                const SampledWave::Value& value = samples.cycles[row][order[i]];
                if (row == 0 || value != samples.cycles[row - 1][order[i]])
                    wave.change_in_part(i, value.bits, value.unknown);
            }
        }
    });
}

bool is_our_waveform(std::string_view start) { return start.find(wave_writer_name) != start.npos; }

} // namespace replay
