#include "runtime/cuda/nvrtc.hpp"

#include "runtime/compile_cache.hpp"
#include "runtime/shared_library.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <cstdlib>

namespace replay {
namespace {

SharedLibrary find_library() {
    const char* home = std::getenv("CUDA_HOME");
    std::vector<std::string> candidates;
    for (const std::string& folder :
         {std::string(), std::format("{}/lib64/", home != nullptr ? home : "/usr/local/cuda")}) {
        for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) candidates.push_back(folder + name);
    }
    try {
        return SharedLibrary(candidates);
    } catch (const Error& error) {
        throw Error("NVRTC was not found ({}); install the CUDA toolkit or set CUDA_HOME", error.what());
    }
}

/// As nvrtc.h declares them. Each returns 0 for success.
struct Api {
    SharedLibrary library = find_library();
    template <typename... Args>
    using Call = int (*)(Args...);

    Call<int*, int*> version = library["nvrtcVersion"];
    Call<int*> count_architectures = library["nvrtcGetNumSupportedArchs"];
    Call<int*> list_architectures = library["nvrtcGetSupportedArchs"];
    Call<void**, const char*, const char*, int, const char* const*, const char* const*> create =
        library["nvrtcCreateProgram"];
    Call<void**> destroy = library["nvrtcDestroyProgram"];
    Call<void*, int, const char* const*> compile = library["nvrtcCompileProgram"];
    Call<void*, std::size_t*> log_size = library["nvrtcGetProgramLogSize"];
    Call<void*, char*> log = library["nvrtcGetProgramLog"];
    Call<void*, std::size_t*> cubin_size = library["nvrtcGetCUBINSize"];
    Call<void*, char*> cubin = library["nvrtcGetCUBIN"];
};

const Api& api() {
    static const Api loaded;
    return loaded;
}

void check(int result) {
    if (result != 0) throw Error("NVRTC failed with error {}", result);
}

std::string fetch(void* program, Api::Call<void*, std::size_t*> size_of, Api::Call<void*, char*> get) {
    std::size_t size = 0;
    check(size_of(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
}

} // namespace

Nvrtc::Nvrtc(std::string architecture) : architecture_(std::move(architecture)) {
    int count = 0;
    check(api().count_architectures(&count));
    std::vector<int> numbers(static_cast<std::size_t>(count));
    check(api().list_architectures(numbers.data()));
    std::string known;
    for (const int number : numbers) {
        if (architecture_ == std::format("sm_{}", number)) return;
        known += std::format(" sm_{}", number);
    }
    throw Error("this NVRTC cannot compile for '{}'; it knows{}", architecture_, known);
}

std::vector<std::string> Nvrtc::options(bool relocatable) const {
    std::vector<std::string> list{"--gpu-architecture=" + architecture_, "--std=c++17", "-w"};
    // A split program waits for memory, which more threads hide better than more registers do.
    if (relocatable) list.insert(list.end(), {"--relocatable-device-code=true", "--maxrregcount=128"});
    return list;
}

std::string Nvrtc::description() const {
    int major = 0;
    int minor = 0;
    check(api().version(&major, &minor));
    return std::format("NVRTC {}.{} {}", major, minor, architecture_);
}

std::string Nvrtc::recipe(const std::string& unit, bool relocatable) const {
    std::string text = description();
    for (const std::string& option : options(relocatable)) text += ' ' + option;
    return text + '\0' + unit;
}

bool Nvrtc::has_built(std::span<const std::string> units) const {
    return std::ranges::all_of(
        units, [&](const std::string& unit) { return compile_cache::has(recipe(unit, units.size() > 1)); });
}

std::vector<std::string> Nvrtc::build(std::span<const std::string> units) const {
    std::vector<std::string> cubins(units.size());
    const bool relocatable = units.size() > 1;
    parallel_for(units.size(), usable_cores(), [&](std::size_t i, unsigned) {
        cubins[i] = compile_cache::get(recipe(units[i], relocatable), [&] { return compile(units[i], relocatable); });
    });
    return cubins;
}

std::string Nvrtc::compile(const std::string& unit, bool relocatable) const {
    void* created = nullptr;
    check(api().create(&created, unit.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const std::shared_ptr<void> program(created, [](void* done) { api().destroy(&done); });
    const std::vector<std::string> list = options(relocatable);
    std::vector<const char*> arguments(list.size());
    std::ranges::transform(list, arguments.begin(), &std::string::c_str);
    if (api().compile(created, static_cast<int>(arguments.size()), arguments.data()) != 0) {
        constexpr std::size_t most_shown = 2000;
        throw Error("NVRTC could not compile the generated code:\n{}",
                    fetch(created, api().log_size, api().log).substr(0, most_shown));
    }
    return fetch(created, api().cubin_size, api().cubin);
}

} // namespace replay
