#include "replay/rerun/run_tables.hpp"
#include "replay/run/injections.hpp"
#include "runtime/model/user_kernels.hpp"
#include "state/image/arrays.hpp"
#include "support/text/numbers.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/reports/json_reports.hpp"
#include "tools/reports/sweep_text.hpp"

#include "replay/run/written_files.hpp"
#include "runtime/model/explainer.hpp"
#include <format>
#include <ranges>

namespace replay {
namespace {

void print_row(std::string_view label, const std::string& value) {
    console().print(std::format("{:13}{}\n", label, value));
}

std::string checkpoint_list(const std::vector<Checkpoint>& checkpoints) {
    constexpr std::size_t at_each_end = 3;
    std::string list;
    for (std::size_t i = 0; i < checkpoints.size(); ++i) {
        if (i == at_each_end && checkpoints.size() > 2 * at_each_end + 1) {
            list += ", ...";
            i = checkpoints.size() - at_each_end;
        }
        list += std::format("{}{}", i == 0 ? "" : ", ", checkpoints[i].cycle.value);
    }
    return std::format("{}, at {}", checkpoints.size(), list);
}

void print_start(const Run& run) {
    const Invocation* invocation = run.model().inputs().invocation;
    if (invocation == nullptr) return;
    std::string plusargs;
    for (const std::string& plusarg : invocation->plusargs)
        plusargs += (plusargs.empty() ? "" : " ") + shell_word('+' + plusarg);
    if (!plusargs.empty()) print_row("plusargs", plusargs);
    for (const auto& [memory, given] : invocation->loads)
        print_row("load", memory + '=' + invocation->given[given].name);
    if (!invocation->tests.empty()) print_row("tests", std::to_string(invocation->tests.size()));
    for (const auto& [name, contents] : stored_files(run))
        print_row("file", std::format("{}, {}", name, contents ? counted(contents->size(), "byte") : "missing"));
}

void print_text(const Run& run, std::span<const EndGroup> endings) {
    const RunReader& file = run.file();
    const Checkpoint& last = file.checkpoints().back();
    print_row("cycle", std::to_string(last.cycle.value));
    const std::string time = run.model().traits().has_threads ? run.model().explainer()->time_of(last.cycle) : "";
    if (!time.empty()) print_row("time", time + ", of a Verilog testbench");
    print_row("instances", count_by_status(run.instances(), endings));
    if (run.first_instance() != 0) print_row("numbered", std::format("from {}", run.first_instance()));
    if (const RunSetup& setup = file.setup(); setup.shards > 0)
        print_row("shard",
                  std::format("{}/{} of {}", setup.shard, setup.shards, counted(setup.all_instances, "instance")));
    for (const EndGroup& group : endings) {
        print_row("ending", describe(group));
        if (run.instances() > 1) print_row("", reproduce_from(run.name(), file.first_cycle(), group));
    }
    for (const Fork& fork : file.setup().forks | std::views::reverse) print_row("forked from", describe(fork));
    print_row("checkpoints", checkpoint_list(file.checkpoints()));
    print_row("digest", last.digests.image.hex());
    print_row("history", last.digests.history.hex());
    print_row("fingerprint", file.setup().fingerprint.hex());
    print_row("logic", run.model().logic_digest().hex());
    print_row("image", std::format("{} bytes, {}", run.layout().words() * sizeof(Word),
                                   counted(run.layout().elements().size(), "state element")));
    const UserKernels* kernels = run.model().user_kernels();
    if (kernels != nullptr) {
        for (const Element& region : run.layout().elements())
            print_row("region", region.name + " " + array_text(region));
        print_row("float", kernels->flags().arithmetic);
        if (kernels->flags().poisons) print_row("scratch", "poisoned");
    }
    print_row("seed", std::to_string(file.setup().seed));
    print_row("init", file.setup().init);
    print_start(run);
    for (const std::string& ring : shown_rings(run.model())) print_row("ring", ring);
    for (const std::string& table : table_names(run.model())) print_row("table", table);
    for (const Injection& injection : file.inputs().injections)
        print_row("injection", describe(injection, run.layout()));
    if (run.received_entries() != 0) print_row("live input", counted(run.received_entries(), "byte"));
    if (!run.assignments().empty()) print_row("testbench", counted(run.assignments().size(), "assignment"));
    if (const std::uint64_t most = file.stretches().back().max_size; most > 0) print_row("max size", size_text(most));
    for (const std::string& warning : run.model().warnings()) print_row("warning", warning);
    for (const Stretch& stretch : file.stretches()) {
        print_row("stretch", std::format("from cycle {}, every {}, on {}{}", stretch.from.value, stretch.interval,
                                         stretch.backend, stretch.device.empty() ? "" : " (" + stretch.device + ")"));
        if (kernels != nullptr) print_row("", stretch.build);
    }
}

Exit info(const Arguments& arguments) {
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    const std::vector<EndGroup> endings = endings_of(run);
    if (arguments.has("--json"))
        console().print(info_json(run, endings));
    else
        print_text(run, endings);
    return Exit::success;
}

} // namespace

Command info_command() {
    return {.name = "info",
            .summary = "Describe a run: its last cycle, digests, checkpoints and inputs",
            .examples = "  replay info run.ckpt --json",
            .options = {run_file_option(), json_option()},
            .run = info};
}

} // namespace replay
