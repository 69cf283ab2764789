#include "runtime/drivers/cuda/nvrtc.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

namespace replay {
namespace {

struct NvrtcApi : RtcApi {
    Call<int*> count_architectures = library["nvrtcGetNumSupportedArchs"];
    Call<int*> list_architectures = library["nvrtcGetSupportedArchs"];

    std::vector<std::string> architectures() const {
        int count = 0;
        check(count_architectures(&count));
        std::vector<int> numbers(static_cast<std::size_t>(count));
        check(list_architectures(numbers.data()));
        std::vector<std::string> names;
        for (const int number : numbers) names.push_back(std::format("sm_{}", number));
        return names;
    }
};

/// NVRTC loads its builtins by name when it first compiles, which finds them only on the library path, or among the
/// libraries that are loaded already.
void load_builtins(const NvrtcApi& api, const std::filesystem::path& folder) {
    int major = 0;
    int minor = 0;
    api.check(api.version(&major, &minor));
    const std::filesystem::path file = folder / std::format("libnvrtc-builtins.so.{}.{}", major, minor);
    if (std::error_code missing; exists(file, missing)) SharedLibrary(std::array{file.string()});
}

/// Throws Error with the loader's reason if this major version is not installed.
const NvrtcApi& load_api(int version) {
    static std::mutex mutex;
    static std::map<int, NvrtcApi> loaded;
    const std::scoped_lock lock(mutex);
    if (const auto found = loaded.find(version); found != loaded.end()) return found->second;
    const char* const chosen = std::getenv("CUDA_HOME");
    const std::filesystem::path home = chosen != nullptr ? chosen : "/usr/local/cuda";
    const std::string name = std::format("libnvrtc.so.{}", version);
    // NVIDIA's installer makes lib64, and conda and pip make lib.
    NvrtcApi api{
        {.library = SharedLibrary(std::vector<std::string>{name, home / "lib64" / name, home / "lib" / name})}};
    load_builtins(api, api.library.file_of("nvrtcVersion").parent_path());
    return loaded.emplace(version, std::move(api)).first->second;
}

/// Each major version drops old architectures and adds new ones: only 12 has a V100's.
const RtcApi& api_for(const std::string& architecture, int preferred_version) {
    std::string missing;
    std::string known;
    bool lacks_12 = false;
    for (const int version : preferred_version <= 12 ? std::array{12, 13} : std::array{13, 12}) {
        const NvrtcApi* api = nullptr;
        try {
            api = &load_api(version);
        } catch (const Error& error) {
            if (missing.empty()) missing = error.what();
            lacks_12 = lacks_12 || version == 12;
            continue;
        }
        const std::vector<std::string> names = api->architectures();
        if (std::ranges::count(names, architecture) > 0) return *api;
        if (!known.empty()) continue;
        for (const std::string& name : names) known += ' ' + name;
    }
    if (known.empty()) throw Error("NVRTC was not found ({}); install the CUDA toolkit or set CUDA_HOME", missing);
    const bool is_old = architecture.size() == 5 && architecture >= "sm_50" && architecture < "sm_75";
    throw Error("this NVRTC cannot compile for '{}'; it knows{}{}", architecture, known,
                is_old && lacks_12 ? "; install NVRTC 12, and set CUDA_HOME to it" : "");
}

} // namespace

Nvrtc::Nvrtc(std::string architecture, int preferred_version)
    : Rtc(api_for(architecture, preferred_version)), architecture_(std::move(architecture)) {
    api().check(api().version(&major_, &minor_));
}

std::string Nvrtc::description() const { return std::format("NVRTC {}.{} {}", major_, minor_, architecture_); }

std::vector<GpuSource> Nvrtc::sources_of(std::span<const std::string> units) const {
    std::vector<GpuSource> sources;
    for (const std::string& unit : units) {
        // NVRTC takes a generic lambda for host code otherwise.
        sources.push_back({.text = unit, .kernels = {}, .flags = {"--device-as-default-execution-space"}});
        // A split program waits for memory, which more threads hide better than more registers do.
        std::vector<std::string>& flags = sources.back().flags;
        if (units.size() > 1) flags.insert(flags.end(), {"--relocatable-device-code=true", "--maxrregcount=128"});
        // Its state streams through the second-level cache, and is marked to leave before its code does. Only a large
        // program has over two units.
        if (units.size() > 2) flags.insert(flags.end(), {"--ptxas-options=-dlcm=cs", "--ptxas-options=-dscm=cs"});
    }
    return sources;
}

GpuSource Nvrtc::completed(GpuSource source) const {
    source.flags.insert(source.flags.begin(), {"--gpu-architecture=" + architecture_, "--std=c++17", "-w",
                                               std::format("--fmad={}", source.fuses_floats)});
    return source;
}

std::unique_ptr<GpuCompiler> make_nvrtc(const std::string& architecture) {
    return std::make_unique<Nvrtc>(architecture);
}

} // namespace replay
