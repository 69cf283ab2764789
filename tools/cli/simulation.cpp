#include "tools/cli/simulation.hpp"

#include "replay/run/ring_warnings.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/cli/live_links.hpp"
#include "tools/cli/source.hpp"
#include "tools/reports/sweep_text.hpp"

#include <algorithm>

namespace replay {
namespace {

class ConsoleHost : public RunHost {
public:
    explicit ConsoleHost(const HostedRun& run) : run_(run) {}

    void prepare(const Model& model) override {
        catch_interrupts();
        model_ = &model;
        text_ = &model.outputs();
        warnings_.emplace(*text_, run_.instances, console());
        links_.emplace(model.inputs().live_links);
    }

    void receive(const RingEntries& entries) override {
        std::string printed;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            const RingEntry entry = entries[i];
            const std::uint32_t ring = text_->ring_of(entry);
            if (text_->printed(ring)) printed += text_->text(entry);
            if (entry.instance == run_.first_instance && links_->replies_to(ring))
                links_->reply(ring, text_->text(entry));
            warnings_->check(entry);
        }
        links_->send();
        if (!printed.empty() && output_failure_.empty()) print(printed);
    }

    void note(const std::string& line) override { console().note(line); }
    void warn(const std::string& line) override { console().warn(line); }
    bool is_live() const override { return links_->is_open(); }
    std::vector<LiveEntry> poll() override {
        std::vector<LiveEntry> entries = links_->poll();
        had_live_input_ = had_live_input_ || !entries.empty();
        return entries;
    }
    bool had_live_input() const { return had_live_input_; }
    bool wants_stop() const override { return interrupted() || !output_failure_.empty(); }
    void chose_backend(const std::string& backend) override { console().chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override {
        has_started_ = true;
        console().progress(task, done, total);
    }
    bool has_started() const { return has_started_; }
    const Model& model() const { return *model_; }

    /// Returns whether all output was delivered.
    bool finish() {
        links_.reset();
        warnings_->finish();
        if (!output_failure_.empty()) console().error(output_failure_);
        return output_failure_.empty();
    }

private:
    void print(std::string_view bytes) {
        try {
            console().print_exactly(bytes);
            console().flush();
        } catch (const Error& error) {
            output_failure_ = error.what(); // The run must still reach a checkpoint.
        }
    }

    const HostedRun& run_;
    const Model* model_ = nullptr;
    const ModelOutputs* text_ = nullptr;
    std::optional<RingWarnings> warnings_;
    std::optional<LiveLinks> links_;
    std::string output_failure_;
    bool had_live_input_ = false;
    bool has_started_ = false;
};

void report_endings(const RunSummary& summary, const HostedRun& run, bool had_live_input) {
    const bool is_sweep = run.instances > 1 && !summary.endings.empty();
    if (is_sweep) console().note("instances " + count_by_status(run.instances, summary.endings));
    for (const EndGroup& group : summary.endings) {
        console().note(describe(group));
        if (!is_sweep) continue;
        console().note("  to reproduce: " + (run.file.empty() ? std::format("{} --instance {} --cycles {}", run.command,
                                                                            group.instance, group.cycle.value + 1)
                                                              : reproduce_from(run.file, run.first_cycle, group)));
    }
    if (is_sweep && had_live_input && run.file.empty())
        console().warn("with no -o, the live input was not recorded, so those commands may end otherwise");
}

void report_speed(const RunSummary& summary) {
    const std::string instances = summary.instances == 1 ? "" : std::format(" of {} instances", summary.instances);
    console().note(std::format("simulated {}{} in {:.3f} s, {}instance-cycles/s; now at cycle {}",
                               counted(summary.to - summary.from, "cycle"), instances, summary.seconds,
                               with_prefix(static_cast<double>(summary.instance_cycles) / summary.seconds),
                               summary.to.value));
}

void suggest_wave(const EndGroup& failure, const HostedRun& run) {
    if (run.file.empty()) return console().note("to see the cycles before a failure, record the run with -o run.ckpt");
    if (failure.cycle < run.first_cycle) return; // It had failed when the run was forked.
    console().note(std::format("to see the cycles before it: replay wave {} --from {} --to {}{} -o failure.vcd",
                               shell_word(run.file), lead_in(failure, run.first_cycle).value, failure.cycle.value + 1,
                               run.instances == 1 ? "" : std::format(" --instance {}", failure.instance)));
}

void suggest_resume(const RunSummary& summary, const std::string& file, const Model& model, Cycle stop) {
    if (file.empty()) return console().note("stopped early; with no -o, nothing was recorded");
    console().note(std::format("stopped early, with a checkpoint at cycle {}; to go on: replay resume {}{} --cycles {}",
                               summary.to.value, shell_word(file), model_words(model), stop.value));
}

RunSummary simulate_or_advise(const std::function<RunSummary(RunHost&)>& simulate, ConsoleHost& host,
                              const std::string& file) {
    try {
        return simulate(host);
    } catch (const KernelFault& fault) {
        if (file.empty() || !host.has_started()) throw;
        throw Error("{0}\n{1} is whole up to its last checkpoint, and `resume` goes on from there. Once the model is "
                    "corrected: replay fork {2} --design {3} -o fixed.ckpt",
                    fault.what(), file, shell_word(file), shell_word(host.model().user_kernels()->file()));
    }
}

} // namespace

std::vector<Option> with_simulation_options(const std::vector<Option>& others) {
    std::vector<Option> options{
        {.name = "--cycles", .value = "N", .help = "The cycle to stop at", .required = true},
        {.name = "--every", .value = "N", .help = "Take a checkpoint at each multiple of N cycles"},
        {.name = "--batch", .value = "N", .help = "Cycles in one batch; by default about 0.1 s of them"},
        {.name = "--max-size",
         .value = "SIZE",
         .help = "Thin out old checkpoints to keep the file within 500M, say; 0 for no limit"},
        {.name = "--require-scripts",
         .help = "Fail if a peripheral's script, file or schedule is unfinished at the end"},
        backend_option(),
        schedule_option(),
    };
    options.insert(options.end(), others.begin(), others.end());
    return options;
}

RunOptions run_options_of(const Arguments& arguments) {
    return {.stop = {arguments.number("--cycles").value_or(0)},
            .backend = backend_of(arguments),
            .schedule = schedule_of(arguments),
            .interval = arguments.number("--every", 1).value_or(0),
            .batch = static_cast<std::uint32_t>(arguments.number("--batch", 1, UINT32_MAX).value_or(0)),
            .max_size = arguments.size("--max-size")};
}

Exit host_simulation(const RunOptions& options, const HostedRun& run,
                     const std::function<RunSummary(RunHost&)>& simulate) {
    ConsoleHost host(run);
    const RunSummary summary = simulate_or_advise(simulate, host, run.file);
    const bool delivered = host.finish();
    report_speed(summary);
    report_endings(summary, run, host.had_live_input());
    for (const std::string& injection : summary.not_flipped)
        console().warn(std::format("the run has not reached the injection {}", injection));
    for (const Cycle cycle : summary.undone) {
        console().warn(std::format(
            "a flip at cycle {} had no effect: a clock, an active reset or an open latch holds that bit", cycle.value));
    }
    const auto report = run.requires_scripts ? &Console::error : &Console::warn;
    if (!summary.stopped_early)
        for (const std::string& line : summary.unfinished) (console().*report)(line);
    const bool failed = !summary.endings.empty() && summary.endings.front().status != Status::finished;
    if (failed) suggest_wave(summary.endings.front(), run);
    if (summary.stopped_early) suggest_resume(summary, run.file, host.model(), options.stop);
    if (!summary.engine_failure.empty()) {
        console().error(summary.engine_failure);
        console().note("`--backend interp` needs no compiler");
        return Exit::stopped;
    }
    if (!summary.size_failure.empty()) {
        console().error(summary.size_failure + "; the run is committed, and `resume` takes another --max-size");
        return Exit::stopped;
    }
    const bool unsettled = std::ranges::count(summary.endings, Status::unsettled, &EndGroup::status) != 0;
    if (summary.stopped_early || !delivered || unsettled) return Exit::stopped;
    return failed || (run.requires_scripts && !summary.unfinished.empty()) ? Exit::found : Exit::success;
}

} // namespace replay
