#include "hosts/dpi/dpi_library.hpp"

#include "frontend/verilog/frontend.hpp"
#include "hosts/dpi/c_text.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "support/compile_cache.hpp"
#include "support/digest.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/process.hpp"
#include "support/setup_error.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <set>
#include <sys/mman.h>

namespace replay {
std::string_view dpi_source(std::string_view file_name);
}

namespace replay::dpi {
namespace {

namespace fs = std::filesystem;

bool is_shared(const fs::path& path) {
    return path.extension() == ".so" || path.filename().string().find(".so.") != std::string::npos;
}

class DpiBuild {
public:
    DpiBuild(const Netlist& netlist, const DpiFiles& given) : given_(given) {
        write_file(folder_.path() / "svdpi.h", dpi_source("svdpi.h"));
        if (netlist.top.find('/') == std::string::npos)
            write_file(folder_.path() / std::format("V{}__Dpi.h", netlist.top), declarations(*netlist.boundary));
        write_file(folder_.path() / "own.c", export_stubs(*netlist.boundary).append(dpi_source("wrappers.inc")));
    }

    /// The bytes of one shared library, which needs those that were given.
    std::string link() const {
        std::vector sources{folder_.path() / "own.c"};
        std::ranges::copy_if(given_.files, std::back_inserter(sources), is_c_source);
        std::vector<std::string> objects(sources.size());
        parallel_for(sources.size(), usable_cores(),
                     [&](std::size_t i, unsigned) { objects[i] = object_of(sources[i], i); });

        // Its own names come first, as they would in an executable.
        std::vector<std::string> words{"-shared", "-Wl,-Bsymbolic,-z,lazy,--no-as-needed,--wrap=exit,--wrap=free",
                                       "-Wl,--wrap=_ZdlPv,--wrap=_ZdlPvm,--wrap=_ZdaPv,--wrap=_ZdaPvm"};
        std::string recipe = "dpi library " + compiler_.description();
        for (std::size_t i = 0; i < objects.size(); ++i) {
            write_file(words.emplace_back(scratch(i, "o")), objects[i]);
            recipe += ' ' + Digest::of(objects[i]).hex();
        }
        for (const fs::path& file : given_.files) {
            if (is_c_source(file)) continue;
            const fs::path whole = absolute(file);
            recipe += std::format(" {} {}", whole.string(), Digest::of(read_file(file)).hex());
            if (is_shared(file))
                words.insert(words.end(), {whole, "-Xlinker", "-rpath", "-Xlinker", whole.parent_path()});
            else // Only the design calls what an archive has.
                words.insert(words.end(), {"-Wl,--whole-archive", whole, "-Wl,--no-whole-archive"});
        }
        const auto make = [&] { return output_of(words, scratch(0, "so"), "the DPI code does not link"); };
        // Flags may name libraries that change.
        return given_.flags.empty() ? compile_cache::get(recipe, make) : make();
    }

private:
    std::string scratch(std::size_t number, const char* extension) const {
        return folder_.path() / std::format("{}.{}", number, extension);
    }

    std::string output_of(std::vector<std::string> words, const std::string& output, const std::string& failure) const {
        words.insert(words.begin(), compiler_.command()[0]);
        words.insert(words.end(), given_.flags.begin(), given_.flags.end());
        words.insert(words.end(), {"-o", output});
        ProcessResult result = run_process(words);
        result.output.erase(result.output.find_last_not_of('\n') + 1);
        if (result.status != 0) throw Error("{}:\n{}", failure, result.output);
        return read_file(output);
    }

    std::string compiled(const fs::path& source, std::size_t number, const char* language) const {
        std::vector<std::string> words{"-x", language, "-O2", "-fPIC", "-w", "-I", folder_.path()};
        for (const fs::path& folder : given_.include_dirs) words.insert(words.end(), {"-I", folder});
        words.push_back(source.string().starts_with('-') ? "./" + source.string() : source.string());
        const std::string failure = source.string() + " does not compile";
        const auto with = [&](std::initializer_list<std::string> more) {
            std::vector<std::string> all = words;
            all.insert(all.end(), more);
            return all;
        };
        std::string recipe =
            std::format("dpi object {} {} {}", compiler_.description(), language,
                        Digest::of(output_of(with({"-E", "-P"}), scratch(number, "i"), failure)).hex());
        for (const std::string& flag : given_.flags) recipe += ' ' + flag;
        return compile_cache::get(recipe, [&] { return output_of(with({"-c"}), scratch(number, "o"), failure); });
    }

    /// Most simulators compile a .c file as C, and Verilator as C++, so files of both kinds have that name.
    std::string object_of(const fs::path& source, std::size_t number) const {
        if (source.extension() != ".c") return compiled(source, number, "c++");
        try {
            return compiled(source, number, "c");
        } catch (const Error& as_c) {
            try {
                return compiled(source, number, "c++");
            } catch (const Error&) {
                throw as_c;
            }
        }
    }

    const DpiFiles& given_;
    HostCompiler compiler_{{}};
    TemporaryFolder folder_;
};

void tell_of_ending(const char* how) {
    const char* const import = DpiCode::running_import();
    if (import == nullptr) return;
    std::fflush(stdout);
    for (const char* part :
         {"error: the DPI function '", import, "' ", how, "; a recording is whole up to its last checkpoint\n"})
        if (write(STDERR_FILENO, part, std::strlen(part)) < 0) return;
}

/// The user's code runs in this process, and may end it.
void watch_for_endings() {
    struct sigaction action{};
    action.sa_flags = SA_RESETHAND | SA_NODEFER;
    action.sa_handler = [](int signal) {
        tell_of_ending(signal == SIGABRT ? "has aborted" : "has crashed");
        std::raise(signal);
    };
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigaction(signal, &action, nullptr);
    // This comes after the code's own destructors, and before those that the threads of a run still need.
    on_exit(
        [](int status, void*) {
            if (DpiCode::running_import() == nullptr) return;
            tell_of_ending("has called exit()");
            std::fflush(nullptr);
            _exit(status);
        },
        nullptr);
}

bool is_plain_maths(const DpiRoutine& import) {
    static const std::set<std::string_view> names{
        "acos",  "acosh", "asin", "asinh", "atan",  "atan2", "atanh", "cbrt", "ceil", "cos",   "cosh",   "erf",
        "erfc",  "exp",   "exp2", "expm1", "fabs",  "floor", "fmax",  "fmin", "fmod", "hypot", "log",    "log10",
        "log1p", "log2",  "pow",  "rint",  "round", "sin",   "sinh",  "sqrt", "tan",  "tanh",  "tgamma", "trunc"};
    return names.contains(import.name);
}

} // namespace

bool is_dpi_file(const fs::path& path) {
    return is_c_source(path) || is_shared(path) || path.extension() == ".o" || path.extension() == ".a";
}

std::unique_ptr<DpiCode> load_dpi_code(const Netlist& netlist, const DpiFiles& given, bool is_trusted) {
    std::set<fs::path> own_files;
    for (const fs::path& file : given.files) {
        if (!is_regular_file(file)) throw SetupError("there is no file '{}'", file.string());
        own_files.insert(canonical(file));
    }
    std::string path = "libm.so.6";
    if (!given.files.empty()) {
        Descriptor file(memfd_create("replay-dpi", MFD_CLOEXEC));
        if (!file || !file.write_all(DpiBuild(netlist, given).link()))
            throw Error("cannot load the DPI code: {}", std::strerror(errno));
        path = file.path();
        file.release(); // The loader knows a library by its path.
    }
    // The code's constructors may ask for scopes already.
    const auto library = std::make_shared<void*>();
    const auto find = [=](const DpiRoutine& import) {
        void* const function = dlsym(*library, import.name.c_str());
        if (function == nullptr)
            throw Error("the design calls the DPI function '{}', which {}", import.name,
                        own_files.empty() ? "needs its C or C++ file; give that with --dpi FILE"
                                          : "none of the given files defines; in C++ it needs extern \"C\"");
        Dl_info place{};
        dladdr(function, &place);
        if (!is_trusted && !is_plain_maths(import) && (own_files.empty() || place.dli_fname != path) &&
            !own_files.contains(fs::canonical(place.dli_fname)))
            throw Error("the design calls '{}' of {}; a design file or a run file reaches only the code that is given, "
                        "so add --dpi {} if that is right",
                        import.name, place.dli_fname, place.dli_fname);
        return function;
    };
    auto code = std::make_unique<DpiCode>(netlist, DpiCode::Options{.find = find});
    watch_for_endings();
    // Code often has functions that the design never calls, and that need what is not here.
    *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL | RTLD_NODELETE);
    if (*library == nullptr) throw Error("cannot load the DPI code: {}", dlerror());
    return code;
}

} // namespace replay::dpi
