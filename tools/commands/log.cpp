#include "api/logs.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"

namespace replay {
namespace {

Exit log(const Arguments& arguments) {
    const Run run(arguments.text("RUN"));
    warn_of_torn_tail(run.file());
    const LogRequest request{arguments.text("RING"), arguments.number("--instance"), arguments.has("--json")};
    const auto print = request.json ? &Console::print : &Console::print_exactly;
    write_log(run, request, [&](std::string_view text) { (console().*print)(text); }, console());
    return Exit::success;
}

} // namespace

Command log_command() {
    return {
        .name = "log",
        .summary =
            "Print what left a run: the design's text, a UART's bytes, a bus's CSV, a table of counts, or a file",
        .examples = "  replay log run.ckpt\n"
                    "  replay log run.ckpt apb --json\n"
                    "  replay log run.ckpt cover",
        .options = {run_file_option(),
                    {.name = "RING",
                     .value = "NAME",
                     .help =
                         "A ring, a trace, `cover` or a file that the design wrote; by default what the run printed"},
                    {.name = "--instance", .value = "I", .help = "One instance; by default all"},
                    {.name = "--json", .help = "Print one JSON object a line"}},
        .run = log};
}

} // namespace replay
