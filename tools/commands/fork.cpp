#include "replay/edit/fork.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/cli/source.hpp"
#include "tools/reports/sweep_text.hpp"

namespace replay {
namespace {

/// The arguments with the value of --design as the first SOURCE. A shell's glob puts its other files there already.
Arguments with_design_as_source(Arguments arguments) {
    std::vector<std::string> sources = arguments.all("--design");
    if (sources.empty() && arguments.has("SOURCE"))
        throw Error("{} was not expected; a design to carry the state into follows --design", arguments.text("SOURCE"));
    sources.insert(sources.end(), arguments.all("SOURCE").begin(), arguments.all("SOURCE").end());
    arguments.set("SOURCE", std::move(sources));
    return arguments;
}

void report(const ForkRequest& request, const ForkSummary& summary) {
    for (const std::string& change : summary.changes) console().note(change);
    if (request.model && summary.changes.empty()) console().note("all state was carried over as it was");
    console().note(std::format("wrote {}: {}, forked from {}", request.file.string(),
                               counted(summary.setup.instances, "instance"), describe(summary.setup.forks.back())));
    if (summary.running == 0) console().warn("no instance is still running at that cycle");
}

Exit fork(const Arguments& given) {
    const Arguments arguments = with_design_as_source(given);
    ForkRequest request{.file = arguments.text("-o"),
                        .replace = arguments.has("--force"),
                        .instance = arguments.number("--instance"),
                        .instances = arguments.number("--instances", 1, most_instances),
                        .seed = arguments.number("--seed", 0, UINT64_MAX),
                        .backend = backend_of(arguments)};
    Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    GivenModels models(arguments);
    require_room_for_run(arguments);
    request.at = given_cycle(arguments, "--at", run.model(), Round::down).value_or(run.file().last_cycle());
    run.require_cycle(request.at);
    if (names_a_source(arguments)) request.model = load_source(arguments, &run);
    if (changes_start(arguments) && !request.model)
        throw Error("plusargs, --load and --table shape time zero, which a fork is past; start a new run with them");
    if (changes_start(arguments))
        console().warn("plusargs and loads act at time zero, so the state that is carried keeps the old ones");
    if (request.model) models.offer(request.model);
    models.attach_to(run, GivenModels::Need::perhaps);

    Interruptible observer("no fork was written");
    report(request, fork_run(run, request, observer));
    return Exit::success;
}

} // namespace

Command fork_command() {
    std::vector<Option> options = with_source_options({
        {.name = "--at", .value = "N", .help = "The cycle, or a time such as 1250ns; by default the last"},
        {.name = "-o,--output", .value = "FILE", .help = "The new run file", .required = true},
        {.name = "--force", .help = "Replace that run file if it exists"},
        {.name = "--instance", .value = "I", .help = "Take this instance alone; by default all"},
        {.name = "--instances", .value = "N", .help = "Fan that instance, or the first, out into N new ones"},
        {.name = "--seed", .value = "S", .help = "Draw random inputs from this seed; with --instances, 0 by default"},
        {.name = "--design",
         .value = "SOURCE",
         .help = "Carry the state by name into this sim.toml, model.toml, design file or HDL",
         .repeats = true},
        backend_option(),
        model_option(),
    });
    options.front().help = "More HDL files for --design";
    options.insert(options.begin(), run_file_option());
    return {.name = "fork",
            .summary = "Start a new run from any cycle of another: one instance, many, or an edited design",
            .examples = "  replay fork sweep.ckpt --at 9000 --instance 517 -o one.ckpt\n"
                        "  replay fork boot.ckpt --at 1e6 --instances 65536 --seed 1 -o sweep.ckpt\n"
                        "  replay fork run.ckpt --at 5e8 --design sim.toml -o fixed.ckpt",
            .options = std::move(options),
            .run = fork};
}

} // namespace replay
