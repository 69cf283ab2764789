#include "hosts/verilator/verilate.hpp"

#include "frontend/compile.hpp"
#include "hosts/include/verilator/verilated_config.h"
#include "hosts/verilator/cpp_text.hpp"
#include "hosts/verilator/model_files.hpp"
#include "models/rtl/design_model.hpp"
#include "replay/replay.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"
#include "support/parallel.hpp"
#include "support/setup_error.hpp"
#include "support/text/printable.hpp"
#include "support/text/stored_paths.hpp"

#include <cstring>
#include <set>
#include <unistd.h>

namespace replay::verilator {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view usage = R"(usage: replay-verilator VERILATOR-ARGUMENTS...

Builds a C++ harness as Verilator does, and leaves the same files in the same places. The program then simulates
with replay, and records its run if REPLAY_RECORD names a file.

  replay-verilator --cc --exe --build -j 0 top.sv main.cpp
  REPLAY_RECORD=run.ckpt obj_dir/Vtop
  make VERILATOR=replay-verilator
  PATH=$(replay-verilator --getenv VERILATOR_ROOT)/bin:$PATH make

Flags that change nothing for replay are accepted, and those that ask for what it lacks are refused.
)";

fs::path kit_root() { return own_binary().parent_path().parent_path() / "share/replay/verilator"; }

std::string answer(const std::vector<std::string>& question) {
    // Scripts take the second word for the version.
    const std::string version = std::format("{} {} {}\n", VERILATOR_PRODUCT, VERILATOR_VERSION, replay::version());
    if (question[0] == "--help") return std::string(usage);
    if (question[0] == "--version") return version;
    if (question[0] == "-V") return std::format("{}\n    VERILATOR_ROOT     = {}\n", version, kit_root().string());
    if (question[0] == "--get-supported") return question[1] == "COROUTINES" ? "1\n" : "\n";
    if (question[1] == "VERILATOR_ROOT") return kit_root().string() + '\n';
    const char* const value = std::getenv(question[1].c_str());
    return std::string(value != nullptr ? value : question[1] == "MAKE" ? "make" : "") + '\n';
}

/// Sources have no other way to say these.
void add_libraries(const Job& job, const fs::path& list, Sources& sources) {
    if (job.library_files.empty() && job.extensions.empty()) return;
    std::string text;
    for (const fs::path& file : job.library_files) text += std::format("-v \"{}\"\n", file.string());
    for (const std::string& extension : job.extensions) text += std::format("+libext+{}\n", extension);
    write_file(sources.file_lists.emplace_back(list), text);
}

Netlist compile(const Job& job, std::set<fs::path>& read) {
    const TemporaryFolder folder;
    Sources sources = job.sources;
    add_libraries(job, folder.path() / "libraries.f", sources);
    sources.on_read = [&](const fs::path& file) {
        if (is_regular_file(file) && file.parent_path() != folder.path()) read.insert(file);
    };
    const auto with_warnings = [](Netlist netlist) {
        for (std::string line : netlist.warnings) {
            constexpr std::string_view option = "`-o run.ckpt`";
            if (const std::size_t at = line.find(option); at != std::string::npos)
                line.replace(at, option.size(), "REPLAY_RECORD=run.ckpt");
            std::fprintf(stderr, "%%Warning: %s\n", line.c_str());
        }
        return netlist;
    };
    const Warn later = [](const std::string& /*line*/) {};
    // A testbench's own clocks are far quicker than a harness's time, where it has no inputs that need one.
    if (job.has_main) {
        try {
            sources.host.driver = HostDriver::none;
            return with_warnings(compile_design(sources, {}, later));
        } catch (const SetupError&) {
            sources.host.driver = HostDriver::harness;
        }
    }
    Netlist netlist = with_warnings(compile_design(sources, {}, later));
    if (netlist.scopes[0].module.empty() && job.goal != Job::Goal::lint)
        throw Error("several modules could be the top; name one with --top-module");
    return netlist;
}

fs::path without_dots(const fs::path& path) {
    fs::path plain;
    for (const fs::path& part : path)
        if (part != ".") plain /= part;
    return plain;
}

/// A design keeps no folder outside the current one, but its messages should have the names that the user gave.
std::vector<std::string> given_names(const Job& job, const Netlist& netlist, const std::set<fs::path>& read) {
    std::vector<fs::path> known = job.sources.files;
    for (const fs::path& file : read)
        for (const fs::path& folder : job.sources.library_dirs)
            if (std::error_code failure; equivalent(folder / file.filename(), file, failure))
                known.push_back(folder / file.filename());
    known.insert(known.end(), read.begin(), read.end());
    std::multimap<std::string, std::string> by_name;
    for (const fs::path& path : known) by_name.emplace(path.filename(), path);
    std::vector<std::string> names = netlist.files;
    for (std::string& name : names) {
        const auto [first, end] = by_name.equal_range(fs::path(name).filename());
        const auto found = std::find_if(first, end, [&](const auto& one) {
            return stored_path(one.second) == name || one.second.ends_with('/' + name);
        });
        name = without_dots(found != end ? found->second : name);
    }
    return names;
}

std::string dependencies(const Job& job, const Files& files, std::set<fs::path> read) {
    read.insert(job.lists.begin(), job.lists.end());
    read.insert(job.control_files.begin(), job.control_files.end());
    read.insert(own_binary());
    std::string text;
    for (const auto& [name, contents] : files) text += make_word(job.folder / name) + ' ';
    text += ':';
    for (const fs::path& file : read) text += ' ' + make_word(absolute(file));
    for (const fs::path& file : job.writes_phony_targets ? read : std::set<fs::path>())
        text += std::format("\n\n{}:", make_word(absolute(file)));
    return text + '\n';
}

void write_all(Job& job) {
    std::set<fs::path> read;
    Netlist netlist = compile(job, read);
    if (job.goal == Job::Goal::lint) return;
    Files files{{job.prefix + "__Dpi.h", write_dpi_header(job, netlist)}};
    if (job.goal == Job::Goal::model) {
        files = write_model(job, netlist, given_names(job, netlist, read));
        std::ranges::move(write_makefiles(job, kit_root()), std::back_inserter(files));
    }
    if (job.writes_dependencies) files.emplace_back(job.prefix + "__ver.d", dependencies(job, files, read));
    create_directories(job.folder);
    for (const auto& [name, contents] : files) write_file(job.folder / name, contents);
    // The program then finds its code in the cache. A testbench's depends on the files that its run reads.
    if (job.goal == Job::Goal::model && netlist.boundary->setup.driver == HostDriver::harness)
        make_design_model(std::move(netlist))->executor().precompile("cpu", Schedule::fastest, {});
}

/// As under Verilator, the shell splits $MAKE and the flags.
[[noreturn]] void run_make(const Job& job) {
    std::string command = std::format("${{MAKE:-make}} -C {} -f {}.mk", shell_word(job.folder), job.prefix);
    if (job.make_jobs) command += std::format(" -j {}", *job.make_jobs != 0 ? *job.make_jobs : int(usable_cores()));
    for (const std::string& flags : job.make_flags) command += ' ' + flags;
    std::fflush(nullptr);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    throw Error("cannot run make: {}", std::strerror(errno));
}

void carry_out(Job job) {
    if (!job.question.empty()) return void(std::fputs(answer(job.question).c_str(), stdout));
    if (job.prefix.empty() && job.sources.top.empty() && job.sources.files.empty())
        throw Error("nothing names the model; give --top-module or --prefix");
    if (job.prefix.empty())
        job.prefix = 'V' + cpp_path(job.sources.top.empty() ? job.sources.files[0].stem().string() : job.sources.top);
    if (job.prefix.starts_with("V__SYM__")) job.prefix.erase(1, std::strlen("__SYM__"));
    if (std::isdigit(job.prefix[0]) != 0 ||
        !std::ranges::all_of(job.prefix, [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; }))
        throw Error("--prefix needs the name of a C++ class, unlike '{}'", job.prefix);
    if (job.verilates) write_all(job);
    if (job.builds && job.goal == Job::Goal::model) run_make(job);
}

} // namespace

int verilate(int count, char** arguments) {
    try {
        carry_out(read_command_line({arguments + 1, arguments + count}));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%%Error: %s\n", error.what());
        return 1;
    }
}

} // namespace replay::verilator
