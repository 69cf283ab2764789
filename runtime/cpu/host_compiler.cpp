#include "runtime/cpu/host_compiler.hpp"

#include "support/background.hpp"
#include "support/compile_cache.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/process.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace replay {
namespace {

namespace fs = std::filesystem;

std::string find_compiler() {
    if (const char* chosen = std::getenv("REPLAY_CXX")) {
        if (const auto path = find_program(chosen)) return path->string();
        throw Error("REPLAY_CXX names {}, which is not a program", chosen);
    }
    for (const char* name : {"c++", "g++", "clang++"}) {
        if (const auto path = find_program(name)) return path->string();
    }
    throw Error("no C++ compiler is on PATH; install g++ or set REPLAY_CXX");
}

constexpr int oldest_major = 10;

/// From the last word like "10.4.0" that is not in brackets. A compiler that gives none is taken to be new.
int major_version(const std::string& line) {
    int major = INT_MAX;
    std::istringstream words(line);
    for (std::string word; words >> word;) {
        int number = 0;
        const char* const end = std::from_chars(word.data(), word.data() + word.size(), number).ptr;
        if (*end == '.' && std::ranges::count(word, '.') >= 2 && !word.ends_with(')')) major = number;
    }
    return major;
}

} // namespace

std::vector<HostIsa> host_isas() {
    std::vector<HostIsa> isas;
#ifdef __x86_64__
    // Levels rather than -march=native, so that machines which share a cache can run each other's entries.
    if (__builtin_cpu_supports("x86-64-v4")) isas.push_back({.flag = "-march=x86-64-v4", .group = 16, .phased = true});
    if (__builtin_cpu_supports("x86-64-v3")) isas.push_back({.flag = "-march=x86-64-v3", .group = 8});
#endif
    isas.emplace_back();
    return isas;
}

std::string processor_name() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
    }
    return "host";
}

std::string host_compiler_status() {
    try {
        return HostCompiler(host_isas().front()).description();
    } catch (const Error& error) {
        return std::format("no vectors and no kernel models: {}", error.what());
    }
}

bool has_host_compiler() {
    try {
        return HostCompiler(host_isas().front()), true;
    } catch (const Error&) {
        return false;
    }
}

HostCompiler::HostCompiler(const HostIsa& isa)
    : program_(find_compiler()), flags_{"-std=c++17", "-fPIC", "-w", "-fno-exceptions"} {
    const ProcessResult version = run_process({program_, "--version"});
    if (version.status != 0) throw Error("{} does not run: {}", program_, version.output);
    version_ = version.output.substr(0, version.output.find('\n'));
    is_gcc_ = version.output.find("Free Software Foundation") != std::string::npos;
    const int major = major_version(version_);
    if (major < oldest_major)
        throw Error("{} is too old ({}); install GCC or Clang {} or later, or set REPLAY_CXX", program_, version_,
                    oldest_major);
    // The levels came with GCC 11 and Clang 12. Each of these processors has just about one level's instructions.
    if (!isa.flag.empty() && major < (is_gcc_ ? 11 : 12))
        flags_.emplace_back(isa.phased ? "-march=skylake-avx512" : "-march=haswell");
    else if (!isa.flag.empty())
        flags_.push_back(isa.flag);
    // GCC would build each constant vector from an integer register, which takes one of the two AVX-512 ports.
    if (isa.phased && is_gcc_) flags_.emplace_back("-mtune-ctrl=^inter_unit_moves_to_vec");
    const char* extra = std::getenv("REPLAY_CXXFLAGS");
    std::istringstream words(extra != nullptr ? extra : "");
    for (std::string word; words >> word;) flags_.push_back(word);
}

std::string HostCompiler::description() const {
    std::string text = version_;
    for (const std::string& flag : flags_) text += ' ' + flag;
    return text;
}

std::string HostCompiler::recipe(const kernels::Kernel& kernel) const {
    std::string text = description();
    for (const std::string& unit : kernel.units) text += '\0' + unit;
    return text;
}

bool HostCompiler::has_built(const kernels::Kernel& kernel) const { return compile_cache::has(recipe(kernel)); }

std::string HostCompiler::build(const kernels::Kernel& kernel) const {
    return compile_cache::get(recipe(kernel), [&] { return compile(kernel); });
}

std::string HostCompiler::compile(const kernels::Kernel& kernel) const {
    const std::vector<std::string>& units = kernel.units;
    const Background::Cleanup cleanup;
    const TemporaryFolder folder;
    std::vector<std::string> link{"-shared", "-o", "kernel.so"};
    for (std::size_t i = 0; i < units.size(); ++i) link.push_back(std::format("unit{}.o", i));
    parallel_for(units.size(), usable_cores(), [&](std::size_t i, unsigned) {
        const std::string source = std::format("unit{}.cpp", i);
        write_file(folder.path() / source, units[i]);
        // A large design gains little from -O2, and would take twice as long to compile.
        run({kernel.is_large ? "-O1" : "-O2", "-pipe", "-c", source}, folder.path());
    });
    run(link, folder.path());
    return read_file(folder.path() / "kernel.so");
}

void HostCompiler::run(std::vector<std::string> arguments, const fs::path& folder) const {
    arguments.insert(arguments.end(), flags_.begin(), flags_.end());
    arguments.insert(arguments.begin(), program_);
    const ProcessResult result = run_process(arguments, folder);
    constexpr std::size_t most_shown = 2000;
    if (result.status != 0) {
        throw Error("{} could not compile the generated code (status {}):\n{}", program_, result.status,
                    result.output.substr(0, most_shown));
    }
}

} // namespace replay
