#include "hosts/program/inspect.hpp"

#include "state/image/arrays.hpp"
#include "state/image/npy.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/text/json.hpp"
#include "support/text/numbers.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/commands/program/commands.hpp"

namespace replay::program {
namespace {

Json buffers_json(const Names& names) {
    Json list = Json::array();
    for (const auto& [key, buffer] : names.buffers()) {
        if (buffer.is_live)
            list.push_back({{"name", buffer.name},
                            {"bytes", buffer.region.size},
                            {"array", array_text(array_of("", buffer.type, buffer.region.size))}});
    }
    return list;
}

Exit describe_recording(const Arguments& arguments) {
    const Recording recording(File::open_to_read(arguments.text("RUN")));
    warn_of_torn_tail(recording.file());
    const Recording::Mark& last = recording.marks().back();
    std::vector<std::uint64_t> checkpoints;
    for (const Recording::Mark& mark : recording.marks())
        if (mark.has_memory) checkpoints.push_back(mark.directory.launches);
    const Stretch& stretch = recording.file().stretches().back();
    const std::string limit = printable(recording.limit());
    if (arguments.has("--json")) {
        console().print(json_line({{"kind", model_kind},
                                   {"cycle", recording.launches()},
                                   {"running", last.status == Status::running ? 1 : 0},
                                   {"status", last.status == Status::running ? Json() : Json(last.exit_status)},
                                   {"command", recording.command()},
                                   {"backend", stretch.backend},
                                   {"device", stretch.device},
                                   {"checkpoints", checkpoints},
                                   {"resumable", limit.empty()},
                                   {"limit", limit.empty() ? Json() : Json(limit)}}));
        return Exit::success;
    }
    const auto row = [](std::string_view label, const std::string& value) {
        console().print(std::format("{:13}{}\n", label, value));
    };
    row("program", shell_words(recording.command()));
    row("cycle", std::format("{}, in launches", recording.launches()));
    row("status", last.status == Status::running ? "not finished" : std::format("ended with {}", last.exit_status));
    row("device", printable(std::format("{} ({}), through {}", stretch.device, stretch.build, stretch.backend)));
    row("checkpoints", checkpoints.empty() ? "none"
                                           : std::format("{}, from launch {} to {}", checkpoints.size(), checkpoints[0],
                                                         checkpoints.back()));
    row("resume", !limit.empty()                    ? "not possible, as the program " + limit
                  : last.status == Status::finished ? "answers the program from the log"
                                                    : std::format("goes on from launch {}", recording.resumed_from()));
    return Exit::success;
}

Exit list_calls(const Arguments& arguments) {
    const Recording recording(File::open_to_read(arguments.text("RUN")));
    warn_of_torn_tail(recording.file());
    Recording::Reader reader(recording);
    Trace trace([&](Entry& entry) { return reader.next(entry); });
    while (const std::optional<Step> step = trace.next()) {
        if (!step->is_launch() && !arguments.has("--all")) continue;
        const std::string text = trace.names().describe(step->call);
        const std::uint64_t cycle = step->launches + (step->is_launch() ? 1 : 0);
        if (!arguments.has("--json")) {
            console().print(step->is_launch() ? std::format("{:<9} {}\n", cycle, text)
                                              : std::format("{:9} {}\n", "", text));
            continue;
        }
        Json json{{"cycle", cycle}, {"text", text}, {"name", nullptr}};
        if (step->is_launch()) json["name"] = trace.names().signature_of(step->call).name;
        console().print(json_line(json));
    }
    return Exit::success;
}

Exit show_buffer(const Arguments& arguments) {
    const Recording recording(File::open_to_read(arguments.text("RUN")));
    warn_of_torn_tail(recording.file());
    const bool can_run = arguments.has("PROGRAM") || !arguments.has("NAME");
    const std::uint64_t at = arguments.number("--at").value_or(
        can_run || recording.resumed_from() == 0 ? recording.launches() : recording.resumed_from());
    if (!arguments.has("NAME")) {
        if (arguments.has("-o"))
            throw Error("-o takes the name of one buffer; without either, `replay show` lists them");
        const Json buffers = buffers_json(names_at(recording, at));
        if (arguments.has("--json")) console().print(json_line({{"cycle", at}, {"buffers", buffers}}));
        for (const Json& one : arguments.has("--json") ? Json::array() : buffers)
            console().print(std::format("{} {}\n", one["name"].get<std::string>(), one["array"].get<std::string>()));
        return Exit::success;
    }
    const std::string output = arguments.text("-o");
    if (!output.empty() && arguments.has("--json")) throw Error("-o writes a .npy file, and no JSON");
    if (!output.empty()) require_replaceable(output, npy_file, arguments.has("--force"));
    const auto [array, words] =
        show(recording,
             {arguments.text("NAME"), at, type_of(arguments), arguments.number("--count", 1), arguments.all("PROGRAM")},
             console());
    if (!output.empty()) {
        write_file(output, npy_bytes(array, words));
        console().note(std::format("wrote {}: {} {} at cycle {}", output, array.name, array_text(array), at));
        return Exit::success;
    }
    constexpr std::uint64_t most_unasked = 16;
    const std::uint64_t count = arguments.has("--count") ? array.depth : std::min(array.depth, most_unasked);
    Json values = Json::array();
    for (std::uint64_t i = 0; i < count; ++i) {
        const std::string value = number_text(array.numeric, array.width, entry_bits(words, array.width, i));
        if (arguments.has("--json"))
            values.push_back(value);
        else
            console().print(std::format("{}[{}] = {}\n", array.name, i, value));
    }
    if (arguments.has("--json"))
        console().print(
            json_line({{"cycle", at}, {"name", array.name}, {"array", array_text(array)}, {"values", values}}));
    if (count < array.depth) console().note(std::format("{} more; --count or -o gives them", array.depth - count));
    return Exit::success;
}

Exit find_first_nonfinite(const Arguments& arguments) {
    const Recording recording(File::open_to_read(arguments.text("RUN")));
    warn_of_torn_tail(recording.file());
    if (arguments.text("WHAT", "nan") != "nan")
        throw Error("in a program, `find` looks only for nan, which takes in infinities");
    const std::uint64_t from = arguments.number("--from", 0, recording.launches()).value_or(0);
    const std::uint64_t to = arguments.number("--to", from, recording.launches()).value_or(recording.launches());
    const NonfiniteSearch search{command_of(arguments, recording), from, to, type_of(arguments)};
    const std::optional<Nonfinite> found = from < to ? find_nonfinite(recording, search, console()) : std::nullopt;
    if (arguments.has("--json")) {
        console().print(json_line(!found ? Json{{"cycle", nullptr}}
                                         : Json{{"cycle", found->launch},
                                                {"name", found->kernel},
                                                {"place", found->place},
                                                {"buffer", found->buffer},
                                                {"index", found->index},
                                                {"value", found->value}}));
    } else if (found) {
        console().print(std::format("cycle {}: {}[{}] = {}, written by {}{}\n", found->launch, found->buffer,
                                    found->index, found->value, found->kernel,
                                    found->place.empty() ? "" : " at " + found->place.text()));
    }
    if (!found) console().note(std::format("no launch from cycle {} to {} writes a NaN or an infinity", from, to));
    return found ? Exit::success : Exit::found;
}

} // namespace

Option type_option() {
    return {.name = "--type",
            .value = "TYPE",
            .help = "Read buffers as f32, f64, i32 or the like; by default as their kernels declare"};
}

NumberType type_of(const Arguments& arguments) {
    return arguments.has("--type") ? NumberType::parse(arguments.text("--type")) : NumberType();
}

Command info_command() {
    return {.name = "info",
            .summary = "Describe a recording: its program, launches and checkpoints",
            .examples = "  replay info program.ckpt",
            .options = {run_file_option(), json_option()},
            .run = describe_recording};
}

Command log_command() {
    return {.name = "log",
            .summary = "List a program's launches",
            .examples = "  replay log program.ckpt --all",
            .options = {run_file_option(),
                        {.name = "--all", .help = "List allocations, copies and fills too"},
                        {.name = "--json", .help = "Print one JSON object a line"}},
            .run = list_calls};
}

Command show_command() {
    return {.name = "show",
            .summary = "List a program's buffers, or give one as it is after any launch",
            .examples = "  replay show run.ckpt buffer3 --at 9059 -o x.npy -- python train.py",
            .options = {run_file_option(),
                        {.name = "NAME",
                         .value = "NAME",
                         .help = "A buffer or a variable, with +BYTES for a place inside it"},
                        {.name = "--at",
                         .value = "N",
                         .help = "After launch N; by default the last, or with no program the last checkpoint"},
                        type_option(),
                        {.name = "--count", .value = "N", .help = "So many elements"},
                        {.name = "-o,--output", .value = "FILE", .help = "Write it as a .npy file"},
                        {.name = "--force", .help = "Replace that .npy file even if another program wrote it"},
                        json_option()},
            .run = show_buffer};
}

Command find_command() {
    return {.name = "find",
            .summary = "Find the first launch that writes a NaN or an infinity",
            .examples = "  replay find run.ckpt nan -- python train.py",
            .options = {run_file_option(),
                        {.name = "WHAT", .value = "nan", .help = "nan, which is also the default"},
                        {.name = "--from", .value = "A", .help = "Search the launches after this cycle"},
                        {.name = "--to", .value = "B", .help = "And up to this one"},
                        type_option(),
                        json_option()},
            .run = find_first_nonfinite};
}

} // namespace replay::program
