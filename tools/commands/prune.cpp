#include "state/write/prune.hpp"

#include "support/text/numbers.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"

namespace replay {
namespace {

Exit prune_run(const Arguments& arguments) {
    const std::uint64_t max_size = arguments.size("--max-size").value_or(0);
    const std::string path = arguments.text("RUN");
    const bool in_place = !arguments.has("-o");
    if (!in_place) require_room_for_run(arguments);
    const File file = in_place ? File::open_to_write(path) : File::open_to_read(path);
    const Run run(file.duplicate());
    run.file().require_droppable_tail();
    warn_of_torn_tail(run.file());
    const std::uint64_t size = file.size();
    if (in_place && size <= max_size) {
        console().note(std::format("{} takes {}, so it stays as it is", path, size_text(size)));
        return Exit::success;
    }

    const std::string output = arguments.text("-o", path);
    Interruptible observer(path + " is as it was");
    Pruned pruned = prune(
        run.file(), run.model().layout(),
        {.max_size = max_size,
         .make_draft =
             [&] { return in_place ? File::create_replacement(file) : File::create(output, arguments.has("--force")); },
         .progress = [&](double done, double total) { observer.progress("pruning", done, total); }});
    pruned.draft.publish();
    console().note(std::format("wrote {}: {} of {}, at most {} apart, in {} instead of {}", output, pruned.checkpoints,
                               counted(pruned.checkpoints_before, "checkpoint"),
                               counted(pruned.longest_interval, "cycle"), size_text(pruned.draft.size()),
                               size_text(size)));
    return Exit::success;
}

} // namespace

Command prune_command() {
    return {.name = "prune",
            .summary = "Thin out a run's old checkpoints until its file fits a size; every cycle stays reachable",
            .examples = "  replay prune run.ckpt --max-size 10G\n"
                        "  replay prune run.ckpt --max-size 50M -o /archive/run.ckpt",
            .options = {run_file_option(),
                        {.name = "--max-size", .value = "SIZE", .help = "Such as 500M or 1.5G", .required = true},
                        {.name = "-o,--output", .value = "FILE", .help = "Write this file, and leave the run as it is"},
                        {.name = "--force", .help = "Replace that run file if it exists"}},
            .run = prune_run};
}

} // namespace replay
