// Other makefiles include these, and count on the names that Verilator gives their variables.
#include "hosts/verilator/model_files.hpp"

#include "support/error.hpp"

#include <set>

namespace replay::verilator {
namespace {

constexpr std::string_view make_notice = "# Written by replay-verilator.\n";

std::string joined(std::span<const std::string> words) {
    std::string text;
    for (const std::string& word : words) text += " \\\n  " + word;
    return text;
}

std::string classes(const Job& job) {
    const bool has_vcd = job.traces_vcd && !job.traces_fst;
    return std::format(R"({}
VM_C11 = 1
VM_COVERAGE = 0
VM_PARALLEL_BUILDS = 0
VM_TIMING = {:d}
VM_TRACE = {:d}
VM_TRACE_FST = {:d}
VM_TRACE_SAIF = 0
VM_TRACE_VCD = {:d}
VM_VPI = 0

VM_CLASSES_FAST += {}
VM_CLASSES_SLOW += {}
VM_GLOBAL_FAST += verilated verilated_dpi
)",
                       make_notice, job.has_timing, has_vcd || job.traces_fst, job.traces_fst, has_vcd, job.prefix,
                       job.has_main ? job.prefix + "__main" : "");
}

std::string rules(const Job& job, const std::filesystem::path& root) {
    std::map<std::string, std::filesystem::path> objects;
    std::set<std::string> folders;
    std::vector<std::string> names;
    std::string compilations;
    for (const std::filesystem::path& file : job.cpp_files) {
        const auto [object, added] = objects.emplace(make_word(file.stem()), file);
        if (object->second != file)
            throw Error("{} and {} would have one object file; rename either", object->second.string(), file.string());
        if (!added) continue;
        names.push_back(object->first);
        if (file.has_parent_path()) folders.insert(make_word(file.parent_path()));
        compilations +=
            std::format("\n{}.o: {} {}.mk\n\t$(OBJCACHE) $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(OPT_FAST) -c -o $@ \"$<\"\n",
                        object->first, make_word(file), job.prefix);
    }
    const std::string executable = make_word(job.executable.empty() ? job.prefix : job.executable);
    std::vector<std::string> compiler_flags = job.compiler_flags;
    if (job.has_main) compiler_flags.emplace_back("-DVL_TIME_CONTEXT");
    std::string text = std::format(R"({0}
default: {1}

VERILATOR_ROOT = {2}
VM_PREFIX = {3}
VM_MODPREFIX = {3}
VM_SC = 0
VM_USER_CFLAGS ={4}
VM_USER_LDLIBS ={5}
VM_USER_CLASSES ={6}
VM_USER_DIR ={7}

include {3}_classes.mk
include $(VERILATOR_ROOT)/include/verilated.mk

VPATH += $(VM_USER_DIR)
{8})",
                                   make_notice, job.is_executable ? executable : "lib" + job.prefix, make_word(root),
                                   job.prefix, joined(compiler_flags), joined(job.linker_flags), joined(names),
                                   joined(std::vector(folders.begin(), folders.end())), compilations);
    if (!job.is_executable) return text;
    return text + std::format("\n{}: $(VK_USER_OBJS) $(VK_GLOBAL_OBJS) $(VM_PREFIX)__ALL.a\n"
                              "\t$(LINK) $(LDFLAGS) $^ $(LOADLIBES) $(LDLIBS) $(LIBS) -o \"$@\"\n",
                              executable);
}

} // namespace

std::string make_word(const std::filesystem::path& path) {
    std::string word;
    for (const char letter : path.native()) {
        if (std::string_view("\n\"`;").find(letter) != std::string_view::npos)
            throw Error("a makefile cannot name {}", path.string());
        if (letter == '$') word += '$';
        if (letter == ' ' || letter == '#' || letter == ':') word += '\\';
        word += letter;
    }
    return word;
}

Files write_makefiles(const Job& job, const std::filesystem::path& root) {
    return {{job.prefix + "_classes.mk", classes(job)}, {job.prefix + ".mk", rules(job, root)}};
}

} // namespace replay::verilator
