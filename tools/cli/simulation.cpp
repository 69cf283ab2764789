#include "tools/cli/simulation.hpp"

#include "replay/record/run_host_code.hpp"
#include "replay/run/ring_warnings.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/host_code.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/cli/live_links.hpp"
#include "tools/cli/source.hpp"
#include "tools/cli/stops.hpp"
#include "tools/reports/junit.hpp"
#include "tools/reports/sweep_text.hpp"

#include <algorithm>
#include <cstring>

namespace replay {
namespace {

class ConsoleHost : public RunHost {
public:
    ConsoleHost(const Arguments& arguments, const HostedRun& run) : arguments_(arguments), run_(run) {}

    void prepare(const Model& model) override {
        text_ = &model.outputs();
        open_outputs();
        catch_interrupts();
        warnings_.emplace(*text_, run_.instances, console());
        links_.emplace(model.inputs().live_links);
    }

    void receive(const RingEntries& entries) override {
        const std::string printed = take(entries);
        std::fflush(stdout);
        if (printed.empty()) return;
        deliver([&] {
            console().print_exactly(printed);
            console().flush();
        });
    }

    /// Host code prints through the same buffer.
    void receive_early(const RingEntries& entries) override {
        const std::string printed = take(entries);
        std::fwrite(printed.data(), 1, printed.size(), stdout);
    }

    /// Returns what is to be printed.
    std::string take(const RingEntries& entries) {
        std::string printed;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            const RingEntry entry = entries[i];
            const std::uint32_t ring = text_->ring_of(entry);
            if (text_->printed(ring)) {
                const std::string text = text_->text(entry);
                if (!by_instance_.logs) printed += text;
                if (by_instance_.is_wanted()) deliver([&] { by_instance_.add(entry.instance, text); });
            }
            if (entry.instance == run_.first_instance && links_->replies_to(ring))
                links_->reply(ring, text_->text(entry));
            warnings_->check(entry);
        }
        links_->send();
        return printed;
    }

    void note(const std::string& line) override { console().note(line); }
    void warn(const std::string& line) override { console().warn(line); }
    void error_output(std::string_view bytes) override { console().error_output(bytes); }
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
        deliver([&] {
            if (std::fflush(stdout) != 0) throw Error("cannot write to standard output: {}", std::strerror(errno));
            by_instance_.flush_if_due();
        });
        console().progress(task, done, total);
    }
    bool has_started() const { return has_started_; }

    /// Returns whether all output was delivered.
    bool finish(const RunSummary& summary) {
        links_.reset();
        warnings_->finish();
        deliver([&] {
            by_instance_.flush();
            if (by_instance_.spool)
                write_junit(arguments_.text("--junit"), run_.model, summary, arguments_.has("--require-scripts"),
                            *by_instance_.spool);
        });
        if (!output_failure_.empty()) console().error(output_failure_);
        return output_failure_.empty();
    }

private:
    /// A resumed run starts them again from what its file holds, as a kill leaves logs ahead of that or behind it.
    void open_outputs() {
        const bool force = arguments_.has("--force");
        if (arguments_.has("--junit")) {
            make_room_for_junit(arguments_.text("--junit"), force);
            by_instance_.spool.emplace(run_.first_instance, run_.instances);
        }
        if (arguments_.has("--logs"))
            by_instance_.logs.emplace(arguments_.text("--logs"), run_.model.inputs().invocation, run_.first_instance,
                                      run_.instances, force);
        if (run_.resumed == nullptr || !by_instance_.is_wanted()) return;
        const RunReader& file = run_.resumed->file();
        file.for_each_checkpoint([&](const Checkpoint& checkpoint) {
            file.for_each_entry(checkpoint, [&](const RingEntry& entry) {
                if (entry.instance - run_.first_instance >= run_.instances)
                    file.report_damage("it has output of an instance that it lacks");
                if (text_->printed(text_->ring_of(entry))) by_instance_.add(entry.instance, text_->text(entry));
            });
        });
    }

    template <class Write>
    void deliver(const Write& write) {
        try {
            if (output_failure_.empty()) write();
        } catch (const Error& error) {
            output_failure_ = error.what(); // The run must still reach a checkpoint.
        }
    }

    const Arguments& arguments_;
    const HostedRun& run_;
    InstanceOutput by_instance_;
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
        const Invocation* invocation = run.model.inputs().invocation;
        const Invocation::Test* test = invocation != nullptr ? invocation->test_of(group.instance) : nullptr;
        console().note((test != nullptr && !test->name.empty() ? test->name + ": " : "") + describe(group));
        if (!is_sweep) continue;
        console().note("  to reproduce: " + (run.file.empty() ? std::format("{} --instance {} {}", run.command,
                                                                            group.instance, stop_flag(group))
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
                               shell_word(run.file), lead_in(failure, run.first_cycle).value, failure.reached().value,
                               run.instances == 1 ? "" : std::format(" --instance {}", failure.instance)));
}

void suggest_resume(const RunSummary& summary, const Arguments& arguments, const HostedRun& run, const Stops& stops) {
    if (run.file.empty()) return console().note("stopped early; with no -o, nothing was recorded");
    if (run.code != nullptr) return console().note(std::format("stopped early; {} has the run so far", run.file));
    std::string words = shell_word(run.file) + model_words(run.model) + dpi_words(arguments) + stops.words();
    for (const char* name : {"--junit", "--logs"}) {
        if (arguments.has(name)) words += std::format(" {} {}", name, shell_word(arguments.text(name)));
    }
    for (const std::string& path : arguments.all("--allow")) words += " --allow " + shell_word(path);
    for (const std::filesystem::path& path : summary.outside)
        if (std::ranges::count(arguments.all("--allow"), path.string()) == 0) words += " --allow " + shell_word(path);
    if (arguments.has("--require-scripts")) words += " --require-scripts";
    console().note(std::format("stopped early, with a checkpoint at cycle {}; to go on: replay resume {}",
                               summary.to.value, words));
}

/// A length in cycles, or 0 if it is not given.
std::uint64_t given_length(const Arguments& arguments, const char* name, const Model& model, std::uint64_t most) {
    const std::optional<Cycle> length = given_cycle(arguments, name, model, Round::up);
    if (!length) return 0;
    if (length->value == 0) throw Error("{} must be at least 1 cycle, not {}", name, arguments.text(name));
    if (length->value > most) throw Error("{} must be at most {} cycles, not {}", name, most, arguments.text(name));
    return length->value;
}

RunOptions run_options_of(const Arguments& arguments, const Model& model, const Stops& stops) {
    return {.stop = stops.first(),
            .lists_instances = arguments.has("--junit") || stops.timeout != never,
            .backend = backend_of(arguments),
            .schedule = schedule_of(arguments),
            .interval = given_length(arguments, "--every", model, UINT64_MAX),
            .batch = static_cast<std::uint32_t>(given_length(arguments, "--batch", model, UINT32_MAX)),
            .max_size = arguments.size("--max-size"),
            .writes_files = true,
            .sweep_folder = arguments.text("--logs"),
            .allowed = {arguments.all("--allow").begin(), arguments.all("--allow").end()}};
}

RunSummary simulate_or_advise(const Simulate& simulate, const RunOptions& options, ConsoleHost& host,
                              const HostedRun& run) {
    try {
        return simulate(options, host);
    } catch (const KernelFault& fault) {
        if (run.file.empty() || !host.has_started()) throw;
        throw Error("{0}\n{1} is whole up to its last checkpoint, and `resume` goes on from there. Once the model is "
                    "corrected: replay fork {2} --design {3} -o fixed.ckpt",
                    fault.what(), run.file, shell_word(run.file), shell_word(run.model.user_kernels()->file()));
    }
}

} // namespace

std::vector<Option> with_simulation_options(const std::vector<Option>& others) {
    std::vector<Option> options{
        {.name = "--cycles", .value = "N", .help = "The cycle to stop at; by default, go on until all instances end"},
        {.name = "--until", .value = "TIME", .help = "The time to stop at, such as 1250ns"},
        {.name = "--timeout", .value = "TIME", .help = "Fail the instances that are unfinished at this time or cycle"},
        {.name = "--junit", .value = "FILE", .help = "Write a JUnit report, with a test case for each instance"},
        {.name = "--logs",
         .value = "DIR",
         .help = "Write what each instance prints to a file there, not to standard output"},
        {.name = "--every", .value = "N", .help = "Take a checkpoint at each multiple of N cycles, or of a time"},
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
    return with_dpi_options(std::move(options));
}

void check_simulation_options(const Arguments& arguments) {
    check_stops(arguments);
    for (const char* name : {"--every", "--batch"}) {
        if (arguments.has(name)) require_cycle_or_time(name, arguments.text(name));
    }
    backend_of(arguments);
    schedule_of(arguments);
    arguments.size("--max-size");
    if (!arguments.has("--junit") || !arguments.takes("-o") || !arguments.has("-o")) return;
    const auto place_of = [&](const char* name) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.text(name)));
    };
    if (place_of("--junit") == place_of("-o")) throw Error("--junit and -o both name {}", arguments.text("-o"));
}

Exit host_simulation(const Arguments& arguments, const HostedRun& run, const Simulate& simulate) {
    const Stops stops = stops_of(arguments, run.model, run.resumed);
    const bool requires_scripts = arguments.has("--require-scripts");
    ConsoleHost host(arguments, run);
    require_one_instance(run.model, run.instances);
    const std::unique_ptr<HostCode> code =
        run.code != nullptr ? nullptr : load_host_code(arguments, run.model, run.resumed);
    RunOptions options = run_options_of(arguments, run.model, stops);
    options.host_code = run.code != nullptr ? run.code : code.get();
    if (run.resumed != nullptr) options.stop = std::min(options.stop, end_of_stimulus(*run.resumed));
    RunSummary summary = simulate_or_advise(simulate, options, host, run);
    add_timeouts(summary, run.model, stops.timeout);
    const bool delivered = host.finish(summary);
    report_speed(summary);
    report_endings(summary, run, host.had_live_input());
    for (const std::string& injection : summary.not_flipped)
        console().warn(std::format("the run has not reached the injection {}", injection));
    for (const Cycle cycle : summary.undone) {
        console().warn(std::format(
            "a flip at cycle {} had no effect: a clock, an active reset or an open latch holds that bit", cycle.value));
    }
    const auto report = requires_scripts ? &Console::error : &Console::warn;
    if (!summary.stopped_early)
        for (const std::string& line : summary.unfinished) (console().*report)(line);
    const bool failed = !summary.endings.empty() && summary.endings.front().status != Status::finished;
    if (failed) suggest_wave(summary.endings.front(), run);
    if (summary.stopped_early) suggest_resume(summary, arguments, run, stops);
    if (!summary.engine_failure.empty()) {
        console().error(summary.engine_failure);
        console().note("`--backend interp` needs no compiler");
        return Exit::stopped;
    }
    if (!summary.size_failure.empty()) {
        console().error(summary.size_failure + "; the run is committed, and `resume` takes another --max-size");
        return Exit::stopped;
    }
    if (!summary.file_failure.empty()) {
        console().error(summary.file_failure);
        if (!run.file.empty())
            console().note(
                "the run is committed with all that the design wrote; `resume` writes it, and `log` prints it");
        return Exit::stopped;
    }
    const bool unsettled = std::ranges::count(summary.endings, Status::unsettled, &EndGroup::status) != 0;
    if (summary.stopped_early || !delivered || unsettled) return Exit::stopped;
    return failed || (requires_scripts && !summary.unfinished.empty()) ? Exit::found : Exit::success;
}

} // namespace replay
