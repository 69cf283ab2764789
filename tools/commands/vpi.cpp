#include "api/start.hpp"
#include "hosts/vpi/testbench.hpp"
#include "replay/record/ongoing_run.hpp"
#include "support/setup_error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/cli/simulation.hpp"
#include "tools/cli/source.hpp"

namespace replay {
namespace {

/// Passes all on, but for what the design prints for a second time.
class VpiHost final : public RunHost {
public:
    VpiHost(RunHost& other, const vpi::Testbench& testbench) : other_(other), testbench_(testbench) {}

    void prepare(const Model& model) override { other_.prepare(model); }
    void receive(const RingEntries& entries) override {
        if (!testbench_.is_catching_up()) other_.receive(entries);
    }
    /// Python has a buffer of its own.
    void receive_early(const RingEntries& entries) override { receive(entries); }
    void warn(const std::string& line) override { other_.warn(line); }
    void error_output(std::string_view bytes) override {
        if (!testbench_.is_catching_up()) other_.error_output(bytes);
    }
    bool wants_stop() const override { return other_.wants_stop(); }

private:
    RunHost& other_;
    const vpi::Testbench& testbench_;
};

class QuietObserver final : public PostponedInterrupts {
    void warn(const std::string& /*line*/) override {}
};

std::shared_ptr<const Model> compile_for_vpi(const Arguments& arguments, std::vector<VpiSlot> reach,
                                             std::shared_ptr<VpiHierarchy> hierarchy, Observer&& observer) {
    const HostSetup host{
        .driver = HostDriver::vpi, .reach = std::move(reach), .timescale = arguments.text("--timescale")};
    return load_for_host(arguments, host, std::move(hierarchy), observer);
}

Exit run_under(vpi::Testbench& testbench, const Arguments& arguments, const Model& model, const NewRun& run) {
    const HostedRun hosted{.model = model, .file = run.file, .code = &testbench};
    return host_simulation(arguments, hosted, [&](const RunOptions& options, RunHost& console_host) {
        VpiHost host(console_host, testbench);
        OngoingRun ongoing(model, run, options, host);
        ongoing.run_to(std::min(options.stop, never - 1));
        const std::optional<Images> last =
            testbench.awaits_end() ? std::optional(ongoing.engine().capture()) : std::nullopt;
        RunSummary summary = ongoing.finish();
        if (last) testbench.end((*last)[0]);
        return summary;
    });
}

Exit run_vpi(const Arguments& arguments) {
    check_simulation_options(arguments);
    NewRun run{.file = arguments.text("-o"),
               .replace = arguments.has("--force"),
               .seed = arguments.number("--seed", 0, UINT64_MAX).value_or(0),
               .init = init_named(arguments.text("--init", "zero"), "--init")};
    if (arguments.has("-o")) require_room_for_run(arguments);
    const auto hierarchy = std::make_shared<VpiHierarchy>();
    std::shared_ptr<const Model> model = arguments.has("--quiet")
                                             ? compile_for_vpi(arguments, {}, hierarchy, QuietObserver())
                                             : compile_for_vpi(arguments, {}, hierarchy, PostponedInterrupts());
    std::vector<std::string> words{"replay"};
    std::ranges::copy(arguments.all("PLUSARG"), std::back_inserter(words));
    vpi::Testbench testbench(model, std::move(*hierarchy), std::move(words));
    if (!arguments.has("-m")) return Exit::success;
    for (const std::string& library : arguments.all("-m")) testbench.load(library);
    try {
        for (;; run.replace = true) {
            try {
                return run_under(testbench, arguments, *model, run);
            } catch (const vpi::BeyondReach&) {
                model = compile_for_vpi(arguments, testbench.reach(), hierarchy, QuietObserver());
                testbench.start_again(model, *hierarchy);
            }
        }
    } catch (const Error&) {
        testbench.end({}); // So that the testbench reports on the tests so far.
        throw;
    }
}

} // namespace

Command vpi_command() {
    std::vector<Option> options = with_source_options(with_simulation_options({
        {.name = "-m,--module",
         .value = "LIBRARY",
         .help = "The VPI module of the testbench; without one, the design is only compiled",
         .repeats = true},
        {.name = "--timescale", .value = "UNIT/PRECISION", .help = "Of sources that have none; 1ns/1ps by default"},
        {.name = "--quiet", .help = "Leave out the warnings of the compilation"},
        {.name = "-o,--output", .value = "FILE", .help = "Record the run in this file"},
        {.name = "--force", .help = "Replace that run file"},
        {.name = "--seed", .value = "S", .help = "The seed of the design's random values; 0 by default"},
        {.name = "--init", .value = "zero|ones|random", .help = "State that has no initial value"},
    }));
    options[0].help = "HDL files, and any +PLUSARG";
    for (Option& option : options)
        for (const char* name :
             {"--clock", "--table", "--junit", "--logs", "--require-scripts", "--schedule", "--dpi", "--dpi-flags"})
            option.is_left_out |= option.name == name;
    return {.name = "vpi",
            .summary = "Simulate a design under a VPI testbench, as the runner and the Makefile for cocotb do",
            .examples = "  replay vpi fifo.sv --top fifo -m \"$(cocotb-config --lib-entry vpi icarus)\" -o run.ckpt",
            .options = std::move(options),
            .run = run_vpi};
}

} // namespace replay
