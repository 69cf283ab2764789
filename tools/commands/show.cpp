#include "replay/timeline.hpp"
#include "tools/common.hpp"
#include "tools/console.hpp"
#include "tools/json_reports.hpp"

#include <format>

namespace replay {
namespace {

constexpr std::uint64_t deepest_memory = 4096;

Exit show(const Arguments& arguments) {
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    const Cycle cycle{arguments.number("--at").value_or(run.file().last_cycle().value)};
    const std::uint64_t instance = arguments.number("--instance").value_or(run.first_instance());
    const std::vector<Selection> names = selection_of(arguments, run.probe(), deepest_memory);

    const Images images = seek(run, cycle, instance, 1, backend_of(arguments), console());
    if (cycle_of(images[0]) < cycle)
        console().note(
            std::format("instance {} has not changed since it ended, at {}", instance, cycle_of(images[0]).value));
    std::vector<Bits> values = run.probe().read(images[0], run.live_input(), refs_of(names));
    std::size_t width = 0;
    for (std::size_t i = 0; i < names.size(); ++i) {
        values[i] = names[i].of(values[i]);
        width = std::max(width, names[i].name.size());
    }

    if (arguments.has("--json")) {
        console().print(show_json(cycle, instance, names, values));
    } else {
        for (std::size_t i = 0; i < names.size(); ++i)
            console().print(std::format("{:{}} = {}\n", names[i].name, width, values[i].hex()));
    }
    return Exit::success;
}

} // namespace

Command show_command() {
    return {.name = "show",
            .summary = "Print the values of any signals at any cycle of a run",
            .examples = "  replay show run.ckpt --at 123456 cpu.pc 'ram.mem[12]' 'cpu.decode.*'",
            .options = {run_file_option(),
                        names_option(),
                        {.name = "--at", .value = "N", .help = "The cycle; by default the last"},
                        instance_option(),
                        backend_option(),
                        json_option()},
            .run = show};
}

} // namespace replay
