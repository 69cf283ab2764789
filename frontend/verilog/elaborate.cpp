#include "frontend/verilog/elaborate.hpp"

#include "support/files.hpp"
#include "support/installation.hpp"
#include "support/process.hpp"
#include "support/setup_error.hpp"

#include <algorithm>
#include <set>
#include <sstream>

namespace replay {
namespace {

/// Part of one of Yosys's messages, and what to say in its place.
constexpr std::pair<std::string_view, std::string_view> rewordings[] = {
    {"unroll limit", "this loop has no constant bound; loop to a constant and test the condition inside"},
    {"reading net state during design initialization",
     "an initial block cannot read a net; do this in a clocked block, in the first cycle"},
    {"does not resolve to a constant in design initialization",
     "an initial value must be constant; assign it in a clocked block, under reset"},
    {"assignment to variable", "this mix of = and <= on one variable cannot be simulated; use one of them"},
    {"with dynamic size", "strings, queues and dynamic arrays cannot be simulated; use a vector or a fixed array"},
};

std::string trimmed(std::string text) {
    text.erase(text.find_last_not_of(" \n") + 1);
    return text;
}

std::string reworded(const std::string& message) {
    for (const auto& [part, replacement] : rewordings)
        if (message.find(part) != std::string::npos) return std::string(replacement);
    return message + "; rewrite this in synthesizable style, or leave it out with `ifdef";
}

/// Yosys's first complaint, at the line of the user's file that it is about.
Error yosys_error(const ProcessResult& result, const Notes& notes) {
    const std::string file = std::string(rewritten_file) + ":";
    std::istringstream log(result.output);
    std::string summary = std::format("it ended with status {}, which can mean that memory ran out", result.status);
    for (std::string line; std::getline(log, line);) {
        const std::size_t error = line.find("error: ");
        const std::size_t fatal = line.find("ERROR: ");
        if (fatal != std::string::npos) summary = line.substr(fatal + 7);
        if (error == 0) summary = line.substr(7);
        const std::size_t position = line.find(file);
        if (position == std::string::npos || (error == std::string::npos && fatal == std::string::npos)) continue;
        const std::size_t number = std::strtoul(line.c_str() + position + file.size(), nullptr, 10);
        if (number == 0 || number > notes.lines.size()) continue;
        const std::string message = error == std::string::npos ? "Yosys cannot read this" : line.substr(error + 7);
        return Error("{}: {}", notes.lines[number - 1].text(), reworded(message));
    }
    return Error("Yosys could not elaborate the design: {}", summary);
}

Notes prepare(const Sources& sources, const std::filesystem::path& folder) {
    const auto program = helper_program("replay-prepare");
    if (!exists(program)) throw SetupError("compiling Verilog needs {}, which is missing", program.string());
    write_sources(folder, sources);
    const ProcessResult result = run_process({program.string(), folder.string()});
    if (result.status == 2) throw Error("{}", trimmed(result.output));
    if (result.status != 0)
        throw Error("replay-prepare ended with status {}: {}", result.status, trimmed(result.output));
    return read_notes(folder);
}

Elaboration run_both(const Sources& sources, const std::filesystem::path& yosys, const std::filesystem::path& folder) {
    Elaboration result{.notes = prepare(sources, folder)};
    if (sources.on_read) std::ranges::for_each(result.notes.files_read, sources.on_read);
    // The script holds none of the user's text. No pass optimises, as that would merge, rename and remove registers.
    const std::string script =
        std::format("read_slang --no-proc --unroll-limit {} -f {} {}; "
                    "proc_clean; proc_mux; proc_clean; flatten -noscopeinfo; write_rtlil design.il",
                    result.notes.unroll_limit, options_file, rewritten_file);
    const ProcessResult run = run_process({absolute(yosys).string(), "-Q", "-T", "-p", script}, folder);
    if (run.status != 0) throw yosys_error(run, result.notes);
    result.text = std::make_unique<const std::string>(read_file(folder / "design.il"));
    result.module = rtlil::parse(*result.text);
    return result;
}

/// Yosys decides which arrays are memories, and only those can take a Load.
bool loads_fit(const Elaboration& elaboration) {
    std::set<std::string_view> memories;
    for (const auto& [key, memory] : elaboration.module.memories) memories.insert(memory.name);
    return std::ranges::all_of(elaboration.notes.sites, [&](const Site& site) {
        return site.kind != SiteKind::load || memories.contains(site.load.memory);
    });
}

} // namespace

Elaboration elaborate(const Sources& sources) {
    const auto yosys = find_program("yosys");
    if (!yosys) throw SetupError("compiling Verilog needs yosys 0.69 or later on PATH; a .design file runs without it");
    const TemporaryFolder folder;
    if (Elaboration first = run_both(sources, *yosys, folder.path()); loads_fit(first)) return first;
    write_file(folder.path() / no_loads_file, "");
    return run_both(sources, *yosys, folder.path());
}

} // namespace replay
