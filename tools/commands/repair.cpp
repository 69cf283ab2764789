#include "replay/edit/repair.hpp"

#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/cli/source.hpp"

namespace replay {
namespace {

void note_some(const std::vector<std::string>& lines, std::string_view label) {
    constexpr std::size_t most_listed = 20;
    for (std::size_t i = 0; i < std::min(lines.size(), most_listed); ++i)
        console().note(std::format("{}: {}", label, lines[i]));
    if (lines.size() > most_listed) console().note(std::format("{}: {} more", label, lines.size() - most_listed));
}

std::string describe(const Repair::Rebuilt& rebuilt) {
    if (rebuilt.from == rebuilt.to) return "the checkpoint at cycle 0, from the design and the seed";
    return std::format("{}, by re-executing cycles {} to {}", counted(rebuilt.checkpoints, "checkpoint"),
                       rebuilt.from.value, rebuilt.to.value);
}

Exit repair_run(const Arguments& arguments) {
    const GivenModels models(arguments);
    const RepairRequest request{.from = arguments.text("RUN"),
                                .to = arguments.text("-o"),
                                .replace = arguments.has("--force"),
                                .backend = backend_of(arguments),
                                .prepare = [&](Run& run) { models.attach_to(run, GivenModels::Need::perhaps); }};
    require_room_for_run(arguments);
    Interruptible observer("nothing was written");
    const Repair result = repair(request, observer);

    if (result.faults.empty() && result.rebuilt.empty() && result.losses.empty()) console().note("found no damage");
    note_some(result.faults, "found");
    std::vector<std::string> rebuilt;
    for (const Repair::Rebuilt& one : result.rebuilt) rebuilt.push_back(describe(one));
    note_some(rebuilt, "rebuilt");
    console().note(std::format("wrote {}: cycles {} to {}, with {}", request.to.string(), result.first.value,
                               result.last.value, counted(result.checkpoints, "checkpoint")));
    for (const std::string& doubt : result.doubts) console().warn(doubt);
    for (const std::string& loss : result.losses) console().error("cannot recover " + loss);
    return result.losses.empty() ? Exit::success : Exit::stopped;
}

} // namespace

Command repair_command() {
    return {.name = "repair",
            .summary = "Copy a damaged run to a new file, and rebuild what is damaged by re-executing it",
            .examples = "  replay repair run.ckpt -o repaired.ckpt",
            .options = {run_file_option(),
                        {.name = "-o,--output", .value = "FILE", .help = "The new run file", .required = true},
                        {.name = "--force", .help = "Replace that run file if it exists"},
                        backend_option(),
                        model_option()},
            .run = repair_run};
}

} // namespace replay
