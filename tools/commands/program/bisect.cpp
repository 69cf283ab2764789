#include "hosts/program/bisect/bisect.hpp"

#include "support/files.hpp"
#include "support/process.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/commands/program/commands.hpp"
#include "tools/reports/bisect_json.hpp"
#include "tools/reports/bisect_text.hpp"
#include "tools/reports/html/report.hpp"

namespace replay::program {
namespace {

Run run_of(const Recording& recording) {
    return Run(File::open_to_read(recording.name()), make_model(recording.file().stored_model()));
}

Exit print_trail(const Recording& recording, const Arguments& arguments) {
    if (arguments.has("OTHER") || arguments.has("--report"))
        throw Error("--trail takes one recording and its program, and makes no report");
    if (isatty(STDOUT_FILENO) != 0) throw Error("a trail is not text, so send it to a file with >");
    if (recording.launches() == 0) throw Error("{} holds no launch", recording.name());
    const std::uint64_t from = *arguments.number("--trail", 0, recording.launches() - 1);
    const std::uint64_t to = arguments.number("--to", from + 1, recording.launches()).value_or(recording.launches());
    console().print_exactly(Trail::make(recording, command_of(arguments, recording), from, to, console()));
    return Exit::success;
}

std::string way_to_narrow(const BisectRequest& request, const Bisection::Gap& gap) {
    const auto make = [&](const Recording& recording, std::size_t side) {
        return std::format("`replay bisect {} --trail {} --to {} -- ITS-PROGRAM > {}.trail`",
                           shell_word(recording.name()), gap.from[side], gap.to[side], "ab"[side]);
    };
    if (request.b == nullptr)
        return std::format(
            "to find the launch, run {} where a was recorded, and then this command again with a.trail before --",
            make(request.a, 0));
    return std::format(
        "to find the launch, run {} and {}, each where it was recorded, and then this command again with both trails",
        make(request.a, 0), make(*request.b, 1));
}

Exit status_of(const BisectReport& report, bool is_for_git) {
    if (report.divergence) return Exit::found;
    return report.doubt.empty() ? Exit::success : is_for_git ? Exit::skip_revision : Exit::stopped;
}

Exit bisect_programs(const Arguments& arguments) {
    const Recording a(File::open_to_read(arguments.text("RUN")));
    warn_of_torn_tail(a.file());
    if (arguments.has("--trail")) return print_trail(a, arguments);
    if (arguments.has("--to")) throw Error("--to goes with --trail");

    const NameFilter filter{.only = arguments.all("--only"), .ignore = arguments.all("--ignore")};
    BisectRequest request{.a = a,
                          .options = {.tolerance = tolerance_of(arguments),
                                      .type = type_of(arguments),
                                      .exhaustive = arguments.has("--exhaustive")}};
    if (!filter.empty()) request.options.takes = [&](const std::string& name) { return filter.takes(name); };
    std::optional<Recording> b;
    for (const std::string& other : arguments.all("OTHER")) {
        if (!is_run_file(start_of_file(other)))
            request.trails.emplace_back(other);
        else if (b || arguments.has("PROGRAM"))
            throw Error("{} is compared with one other recording, or with a program", a.name());
        else
            request.b = &b.emplace(File::open_to_read(other));
    }
    for (const Trail& trail : request.trails)
        if (!trail.is_of(a) && !(b && trail.is_of(*b)))
            throw Error("a trail was made of another recording than those compared");
    if (!b) request.command = command_of(arguments, a);
    if (!b && arguments.has("--git") && !find_program(request.command[0])) {
        console().error(std::format("{} is missing in this revision", request.command[0]));
        return Exit::skip_revision;
    }
    const auto require_room = [&] {
        std::vector<std::string> inputs = arguments.all("OTHER");
        inputs.push_back(a.name());
        require_room_for_report(arguments.text("--report"), inputs, arguments.has("--force"));
    };
    if (arguments.has("--report")) require_room();

    Bisection found;
    try {
        found = bisect(request, console());
    } catch (const UsedNoGpu& error) {
        if (!arguments.has("--git")) throw;
        console().error(error.what()); // As when a script's build has failed.
        return Exit::skip_revision;
    }
    if (found.gap) found.report.notes.push_back(way_to_narrow(request, *found.gap));
    console().print(arguments.has("--json") ? bisect_json(found.report) : report_text(found.report));
    if (arguments.has("--report")) {
        console().flush();
        require_room();
        const Run run = run_of(a);
        console().note("wrote " +
                       write_report({.report = found.report, .a = run}, arguments.text("--report"), console()).at(0));
    }
    return status_of(found.report, arguments.has("--git"));
}

Exit verify_program(const Arguments& arguments) {
    const Recording recording(File::open_to_read(arguments.text("RUN")));
    const std::vector<std::string>& command = command_of(arguments, recording);
    recording.file().check_records();
    if (const std::string tail = recording.file().torn_tail(); !tail.empty())
        throw Error("{}; `replay resume` drops the tail and goes on from there", tail);
    const BisectReport report = bisect({.a = recording, .command = command}, console()).report;
    if (arguments.has("--json"))
        console().print(bisect_json(report));
    else
        console().print(status_of(report, false) == Exit::success
                            ? std::format("verified: {}\n", report.program->compared)
                            : report_text(report));
    return status_of(report, false);
}

} // namespace

Command bisect_command() {
    return {
        .name = "bisect",
        .summary = "Find the first launch and buffer in which a program differs from a recording, and why",
        .examples = "  replay bisect run.ckpt -- ./lulesh-new -s 128\n"
                    "  replay bisect h100.ckpt mi300.ckpt --tolerance 1e-5\n"
                    "  git bisect run replay bisect ../good.ckpt --git -- sh -c 'make -s && exec ./solver'",
        .options = {run_file_option(),
                    {.name = "OTHER", .value = "FILE", .help = "A second recording, and any trails", .repeats = true},
                    {.name = "--exhaustive", .help = "Report the first difference, even if it never reaches the host"},
                    {.name = "--only", .value = "GLOB", .help = "Compare only such buffers", .repeats = true},
                    {.name = "--ignore", .value = "GLOB", .help = "Leave such buffers out", .repeats = true},
                    tolerance_option(),
                    type_option(),
                    {.name = "--git",
                     .help = "Exit as `git bisect run` expects: 125 if the program is missing or never uses the GPU"},
                    {.name = "--trail",
                     .value = "CYCLE",
                     .help = "Examine every launch from CYCLE on here, and print the result"},
                    {.name = "--to", .value = "CYCLE", .help = "Where the trail ends; by default with the recording"},
                    {.name = "--report", .value = "FILE", .help = "Write an HTML page"},
                    {.name = "--force", .help = "Let the report replace a file that an earlier one did not write"},
                    json_option()},
        .run = bisect_programs};
}

Command verify_command() {
    return {.name = "verify",
            .summary = "Check a recording's bytes, and that running its program again gives what it holds",
            .examples = "  replay verify run.ckpt -- ./lulesh -s 128",
            .options = {run_file_option(), json_option()},
            .run = verify_program};
}

} // namespace replay::program
