#include "frontend/verilog/frontend.hpp"
#include "replay/edit/fork.hpp"
#include "replay/rerun/run_tables.hpp"
#include "replay/run/injections.hpp"
#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/host_code.hpp"
#include "tools/cli/simulation.hpp"
#include "tools/cli/source.hpp"

namespace replay {
namespace {

/// All that decides how an instance behaves.
std::string command_of(const Arguments& arguments) {
    std::string command = "replay run" + source_words(arguments);
    for (const char* name : {"--seed", "--init", "--inject", "--dpi"}) {
        for (const std::string& value : arguments.all(name)) command += std::format(" {} {}", name, shell_word(value));
    }
    return command;
}

void note_uncounted_tables(const Model& model) {
    std::string names;
    for (const std::string& name : table_names(model)) names += (names.empty() ? "" : ", ") + name;
    if (!names.empty()) console().note("without -o, these tables are not counted: " + names);
}

Exit run(const Arguments& arguments) {
    check_simulation_options(arguments);
    const std::optional<std::uint64_t> total = arguments.number("--instances", 1, most_instances);
    const std::optional<std::uint64_t> alone = arguments.number("--instance", 0, UINT64_MAX - most_instances);
    if (alone && total && *alone >= *total)
        throw Error("there is no instance {} among {}, which are numbered from 0", *alone, *total);
    const std::optional<Shard> shard = shard_of(arguments);
    if (alone && shard) throw Error("give either --instance or --shard");
    NewRun run{.file = arguments.text("-o"),
               .replace = arguments.has("--force"),
               .first_instance = alone.value_or(0),
               .seed = arguments.number("--seed", 0, UINT64_MAX).value_or(0),
               .init = init_named(arguments.text("--init", "zero"), "--init")};
    if (arguments.has("-o")) {
        require_room_for_run(arguments);
    } else {
        for (const std::string flag : {"--every", "--max-size"}) {
            if (arguments.has(flag)) console().warn(flag + " does nothing without -o");
        }
    }

    std::vector<std::filesystem::path> listed;
    std::shared_ptr<const Model> model = load_source(arguments, nullptr, [&](const std::filesystem::path& file) {
        if (is_c_source(file)) listed.push_back(file);
    });
    if (arguments.has("--poison")) model = kernels_for(*model, "--poison").poisoning();
    if (!alone) run.instances = static_cast<std::uint32_t>(total.value_or(default_instances(*model)));
    require_rows(*model, run.first_instance, run.instances);
    if (shard) run.narrow_to(*shard);
    for (const std::string& text : arguments.all("--inject"))
        run.injections.push_back(parse_injection(*model, text, console()));
    if (run.file.empty()) note_uncounted_tables(*model);
    const HostedRun hosted{.model = *model,
                           .file = run.file,
                           .command = command_of(arguments),
                           .first_instance = run.first_instance,
                           .instances = run.instances};
    return host_simulation(with_dpi_files(arguments, listed), hosted, [&](const RunOptions& options, RunHost& host) {
        return record(*model, run, options, host);
    });
}

} // namespace

Command run_command() {
    return {.name = "run",
            .summary = "Simulate a design or a model from cycle 0, and with -o record the run",
            .examples = "  replay run tb.sv cpu.sv +firmware=sort.hex -o run.ckpt\n"
                        "  replay run -f rtl.f --table tests.csv --timeout 20ms --logs logs\n"
                        "  replay run sim.toml --cycles 1e9 -o run.ckpt\n"
                        "  replay run sim.toml --timeout 20ms --junit results.xml --logs logs\n"
                        "  replay run soc.design --cycles 1e6 --instances 65536 --init random\n"
                        "  replay run soc.design --cycles 1e6 --instances 1e6 --shard 3/8 --device 3 -o shard-3.ckpt\n"
                        "  replay run counter.v --top counter --clock clk --cycles 100 --inject 'count[3]@50'",
            .options = with_source_options(with_simulation_options({
                {.name = "-o,--output", .value = "FILE", .help = "Record the run in this file"},
                {.name = "--force", .help = "Replace that run file, or another program's report or logs"},
                {.name = "--instances",
                 .value = "N",
                 .help = "Simulate N instances side by side; by default 1, or one for each row of the table"},
                {.name = "--instance", .value = "I", .help = "Simulate that instance of the sweep alone"},
                shard_option("instances"),
                {.name = "--seed", .value = "S", .help = "The seed of all random values; 0 by default"},
                {.name = "--init", .value = "zero|ones|random", .help = "State that has no initial value"},
                {.name = "--inject",
                 .value = "NAME[BIT]@CYCLE",
                 .help = "Flip a bit of state in every instance; for a memory, NAME[ADDRESS][BIT]",
                 .repeats = true},
                poison_option(),
            })),
            .run = run};
}

} // namespace replay
