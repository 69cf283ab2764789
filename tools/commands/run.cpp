#include "replay/injections.hpp"
#include "support/error.hpp"
#include "tools/console.hpp"
#include "tools/simulation.hpp"
#include "tools/source.hpp"

namespace replay {
namespace {

Init init_of(const Arguments& arguments) {
    const std::string name = arguments.text("--init", "zero");
    const auto* found = std::ranges::find(init_names, name);
    if (found == init_names.end()) throw Error("--init takes zero, ones or random, not '{}'", name);
    return static_cast<Init>(found - init_names.begin());
}

Exit run(const Arguments& arguments) {
    const RunOptions options = run_options_of(arguments);
    NewRun run{.file = arguments.text("-o"),
               .replace = arguments.has("--force"),
               .instances = static_cast<std::uint32_t>(arguments.number("--instances", 1, most_instances).value_or(1)),
               .seed = arguments.number("--seed", 0, UINT64_MAX).value_or(0),
               .init = init_of(arguments)};
    if (arguments.has("-o")) {
        require_not_source(arguments, run.file);
        File::require_creatable(run.file, run.replace); // Before a compilation that may take minutes.
    } else {
        for (const std::string flag : {"--every", "--max-size"}) {
            if (arguments.has(flag)) console().warn(flag + " does nothing without -o");
        }
    }

    const std::shared_ptr<const Model> model = load_source(arguments, run.file);
    for (const std::string& text : arguments.all("--inject")) run.injections.push_back(parse_injection(*model, text));
    return host_simulation(options, run.file, run.instances,
                           [&](RunHost& host) { return record(*model, run, options, host); });
}

} // namespace

Command run_command() {
    return {.name = "run",
            .summary = "Simulate a design from cycle 0, and with -o record the run",
            .examples = "  replay run sim.toml --cycles 1e9 -o run.ckpt\n"
                        "  replay run soc.design --cycles 1e6 --instances 65536 --init random\n"
                        "  replay run counter.v --top counter --clock clk --cycles 100 --inject 'count[3]@50'",
            .options = with_source_options(with_simulation_options({
                {.name = "-o,--output", .value = "FILE", .help = "Record the run in this file"},
                {.name = "--force", .help = "Replace that file if it exists"},
                {.name = "--instances", .value = "N", .help = "Simulate N instances side by side"},
                {.name = "--seed", .value = "S", .help = "The seed of all random values; 0 by default"},
                {.name = "--init", .value = "zero|ones|random", .help = "State that has no initial value"},
                {.name = "--inject",
                 .value = "NAME[BIT]@CYCLE",
                 .help = "Flip a bit of state in every instance; for a memory, NAME[ADDRESS][BIT]",
                 .repeats = true},
            })),
            .run = run};
}

} // namespace replay
