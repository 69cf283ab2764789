#include "hosts/program/record.hpp"

#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/interrupts.hpp"
#include "tools/commands/program/commands.hpp"

#include "support/text/printable.hpp"
#include <algorithm>

namespace replay::program {
namespace {

class Stoppable : public Observer {
public:
    Stoppable() { catch_interrupts(); }
    void note(const std::string& line) override { console().note(line); }
    void warn(const std::string& line) override { console().warn(line); }
    bool wants_stop() const override { return interrupted(); }
};

Option every_option() {
    return {
        .name = "--every", .value = "N", .help = "A checkpoint after every N launches, beside those every few seconds"};
}

Exit record_program(const Arguments& arguments) {
    if (!arguments.has("PROGRAM"))
        throw Error("give the program after --, as in `replay record -o run.ckpt -- ./program`");
    const RecordOptions options{arguments.all("PROGRAM"), arguments.number("--every", 1), arguments.number("--probe"),
                                arguments.has("--driver-addresses")};
    Stoppable observer;
    return static_cast<Exit>(record(File::create(arguments.text("-o"), arguments.has("--force")), options, observer));
}

Structs structs_of(const Arguments& arguments) {
    const std::string way = arguments.has("--structs") ? arguments.text("--structs") : "prove";
    if (way == "prove") return Structs::prove;
    if (way == "sample") return Structs::sample;
    if (way == "trust") return Structs::trust;
    throw Error("--structs is prove, sample or trust; not '{}'", printable(way));
}

Exit resume_program(const Arguments& arguments) {
    File file = File::open_to_write(arguments.text("RUN"));
    const Recording recording(file.duplicate());
    warn_of_torn_tail(recording.file());
    const RecordOptions options{.command = command_of(arguments, recording),
                                .every = arguments.number("--every", 1),
                                .structs = structs_of(arguments)};
    Stoppable observer;
    return static_cast<Exit>(resume(std::move(file), options, observer));
}

} // namespace

Command record_command() {
    return {
        .name = "record",
        .summary = "Run a CUDA or HIP program as it is, and record it",
        .examples = "  replay record -o run.ckpt -- ./lulesh -s 128\n"
                    "  replay record -o run.ckpt -- python train.py",
        .options = {{.name = "-o,--output", .value = "FILE", .help = "Record the run in this file", .required = true},
                    {.name = "--force", .help = "Replace that file if it is a run file"},
                    every_option(),
                    {.name = "--probe",
                     .value = "N",
                     .help = "Keep what each of the first N launches writes; by default for 0.25 s"},
                    {.name = "--driver-addresses",
                     .help = "Let the driver place allocations, as IPC needs; the run cannot be resumed"}},
        .run = record_program};
}

Command resume_command() {
    return {.name = "resume",
            .summary = "Run a program again without its GPU work up to the last checkpoint, and go on from there",
            .examples = "  replay resume run.ckpt -- ./lulesh -s 128",
            .options = {run_file_option(),
                        every_option(),
                        {.name = "--structs",
                         .value = "WAY",
                         .help = "Whether changed bytes of structs are padding: prove (default), sample or trust"}},
            .run = resume_program};
}

std::string shell_words(std::span<const std::string> words) {
    std::string text;
    for (const std::string& word : words) text += (text.empty() ? "" : " ") + shell_word(printable(word));
    return text;
}

const std::vector<std::string>& command_of(const Arguments& arguments, const Recording& recording) {
    if (arguments.has("PROGRAM")) return arguments.all("PROGRAM");
    throw Error("give the program after --; {} says that it was: {}", recording.name(),
                shell_words(recording.command()));
}

} // namespace replay::program

namespace replay {

std::vector<std::string> adapt_to_programs(std::vector<Command>& commands, int& argc, char** argv) {
    commands.insert(std::ranges::find(commands, "resume", &Command::name), program::record_command());
    const std::span<char*> words(argv, static_cast<std::size_t>(argc));
    const auto dashes = std::ranges::find(words, std::string_view("--"));
    const std::string_view name = argc > 1 ? argv[1] : "";
    bool is_about_program = name == "record";
    for (const Command& form :
         {program::resume_command(), program::bisect_command(), program::verify_command(), program::info_command(),
          program::log_command(), program::show_command(), program::find_command()}) {
        Command& usual = *std::ranges::find(commands, form.name, &Command::name);
        usual.examples +=
            std::format("\n  replay {} --help --        # its form for a recorded GPU program", form.name);
        if (form.name != name || dashes - words.begin() < 2) continue;
        const std::span<char*> given(words.begin() + 2, dashes);
        const bool wants_help = dashes != words.end() && std::ranges::count(given, std::string_view("--help")) > 0;
        if (!wants_help && std::ranges::none_of(given, program::is_recording)) continue;
        usual = form;
        is_about_program = true;
    }
    if (!is_about_program || dashes == words.end()) return {};
    argc = static_cast<int>(dashes - words.begin());
    return {dashes + 1, words.end()};
}

} // namespace replay
