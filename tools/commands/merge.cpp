#include "replay/replay.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"

#include <format>

namespace replay {
namespace {

Exit merge_runs(const Arguments& arguments) {
    const std::vector<std::string>& shards = arguments.all("SHARD");
    const std::string output = arguments.text("-o");
    Interruptible observer("no file was written");
    merge({shards.begin(), shards.end()}, output, arguments.has("--force"), observer);
    const Recording merged(output);
    console().note(std::format("wrote {}: {} from {}, with {} up to cycle {}", output,
                               counted(merged.instances(), "instance"), counted(shards.size(), "shard"),
                               counted(merged.checkpoints().size(), "checkpoint"), merged.last_cycle()));
    return Exit::success;
}

} // namespace

Command merge_command() {
    return {.name = "merge",
            .summary = "Join the shards of a sweep into one run",
            .examples = "  replay merge shard-*.ckpt -o sweep.ckpt",
            .options = {{.name = "SHARD",
                         .value = "FILE",
                         .help = "Every run that --shard made, in any order",
                         .required = true,
                         .repeats = true},
                        {.name = "-o,--output", .value = "FILE", .help = "The new run file", .required = true},
                        {.name = "--force", .help = "Replace that run file if it exists"}},
            .run = merge_runs};
}

} // namespace replay
