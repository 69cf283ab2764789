#include "models/kernel/host_builds.hpp"

#include "support/compile_cache.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

#include <sstream>

namespace replay {

std::string_view kernel_model_source(std::string_view file_name);

namespace kernel_model {
namespace {

using Words = std::vector<std::string>;

Words joined(Words first, const Words& more) {
    first.insert(first.end(), more.begin(), more.end());
    return first;
}

/// The warnings of functions with no return at all, as GCC and Clang word them. -Werror=return-type would also refuse
/// a switch that returns in each of its cases.
std::string missing_returns(const std::string& log) {
    std::string found;
    std::istringstream lines(log);
    for (std::string line; std::getline(lines, line);) {
        const std::size_t place_end = line.find(": warning: ");
        if (place_end != line.npos && (line.find("no return statement in function returning") != line.npos ||
                                       line.find("does not return a value [") != line.npos))
            found += line.substr(0, place_end) + ": error: this function is not void, and has no return\n";
    }
    return found;
}

Words common_command() {
    Words command = host_compiler().command();
    command.insert(command.begin() + 1, "-O2");
    // Sanitizers cannot follow the threads from stack to stack. CUDA code puns types freely.
    return joined(command,
                  {"-pipe", "-fvisibility=hidden", "-fno-sanitize=all", "-fno-strict-aliasing", "-fno-math-errno",
                   "-fno-threadsafe-statics", "-fno-stack-protector", "-fcf-protection=none"});
}

/// The compiler's thread sanitizer puts a call before each access to memory. We supply what it calls.
Words hook_flags(HostBuild build) {
    // GCC has no hook for a struct that a call returns into memory, so the watched build must inline its calls.
    if (build == HostBuild::watched) return {"-DREPLAY_HOOKED", "-fsanitize=thread", "-O2"};
    // Without optimisation, code lies in the order of its source, and every access that is written there happens.
    const Words flags{"-DREPLAY_HOOKED", "-fsanitize=thread", "-O0", "-fno-omit-frame-pointer"};
    if (host_compiler().is_gcc()) return joined(flags, {"-fsanitize-coverage=trace-pc"});
    return joined(flags, {"-fsanitize-coverage=bb,no-prune,trace-pc", "-mllvm", "-tsan-instrument-read-before-write"});
}

void run_compiler(Words command, const std::string& name) {
    ProcessResult result = run_process(command);
    std::string errors = missing_returns(result.output);
    if (result.status != 0 && result.output.find("warning: ") != std::string::npos) {
        command.emplace_back("-w"); // Warnings would crowd the errors out.
        result = run_process(command);
    }
    if (result.status == 0 && errors.empty()) return;
    constexpr std::size_t most_shown = 4000;
    const std::string log = errors.append(result.status != 0 ? result.output : "").substr(0, most_shown);
    throw Error("{} could not compile {} for cpu:\n{}", std::filesystem::path(command[0]).filename().string(), name,
                log.substr(0, log.rfind('\n')));
}

std::string recipe_of(const Words& command, const std::string& text) {
    std::string recipe = host_compiler().description();
    for (const std::string& word : std::span(command).subspan(1)) recipe += ' ' + word;
    return recipe + '\0' + text;
}

std::string object_of(const Words& command, const std::string& text, const std::string& name) {
    const TemporaryFolder folder;
    write_file(folder.path() / "model.cpp", text);
    run_compiler(joined(command, {folder.path() / "model.cpp", "-o", folder.path() / "model.out"}), name);
    return read_file(folder.path() / "model.out");
}

std::string with_symbols(const GpuSource& source) {
    std::string symbols;
    std::string sizes;
    for (const std::string& kernel : source.kernels)
        symbols += std::format("(void*)&replay_rt::replay_entry<{}>, ", kernel);
    for (const std::string& variable : source.variables) {
        symbols += std::format("(void*)&{}, ", variable);
        sizes += std::format("sizeof({}), ", variable);
    }
    return std::format("{}REPLAY_EXPORT void* const replay_symbols[] = {{{}}};\n"
                       "REPLAY_EXPORT const unsigned long replay_sizes[] = {{{}0}};\n",
                       source.text, symbols, sizes);
}

} // namespace

const HostCompiler& host_compiler() {
    static const HostCompiler compiler(host_isas().front());
    return compiler;
}

std::string compile_for_host(const GpuSource& source, HostBuild build) {
    const std::string text = with_symbols(source);
    const Words shared{"-shared", "-Wl,-z,defs"};
    Words command = common_command();
    // A function that ends with no value would run on into other code, where a GPU's returns.
    std::erase(command, "-w");
    command = joined(joined(command, {source.fuses_floats ? "-ffp-contract=fast" : "-ffp-contract=off", "-Wreturn-type",
                                      "-Wno-narrowing", "-fsanitize=return", "-fsanitize-undefined-trap-on-error"}),
                     source.flags);
    command = joined(command, build == HostBuild::plain ? shared : joined(hook_flags(build), {"-c"}));
    if (build == HostBuild::plain)
        return compile_cache::get(recipe_of(command, text), [&] { return object_of(command, text, source.name); });

    // The scheduler and the hooks are a unit of their own, which has no hooks, and is the same for most models.
    std::string hooks = "#define REPLAY_HOOKS\n" + source.headers.at(scheduler_header);
    hooks += kernel_model_source(build == HostBuild::watched ? "cpu_watch.inc" : "cpu_lockstep.inc");
    hooks += kernel_model_source("cpu_hooks.inc");
    return compile_cache::get(recipe_of(command, text + hooks), [&] {
        const Words for_hooks =
            joined(common_command(),
                   {"-O2", "-c", build == HostBuild::lockstep ? "-fno-omit-frame-pointer" : "-fomit-frame-pointer"});
        const TemporaryFolder folder;
        const auto file = [&](const char* name) { return (folder.path() / name).string(); };
        write_file(file("model.o"), object_of(command, text, source.name));
        write_file(file("hooks.o"), compile_cache::get(recipe_of(for_hooks, hooks),
                                                       [&] { return object_of(for_hooks, hooks, source.name); }));
        // In this order, the user's static memory comes just before the dynamic shared memory.
        run_compiler(joined(joined(common_command(), shared),
                            {"-Wl,-z,norelro", file("model.o"), file("hooks.o"), "-o", file("model.so")}),
                     source.name);
        return read_file(file("model.so"));
    });
}

} // namespace kernel_model
} // namespace replay
