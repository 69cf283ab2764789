#include "runtime/drivers/cuda/nvrtc.hpp"

#include "support/error.hpp"

#include <cstdlib>

namespace replay {
namespace {

SharedLibrary find_library(int preferred_version) {
    const char* home = std::getenv("CUDA_HOME");
    const std::string folder = std::format("{}/lib64/", home != nullptr ? home : "/usr/local/cuda");
    std::vector<std::string> candidates;
    for (const int version : preferred_version <= 12 ? std::vector{12, 13} : std::vector{13, 12}) {
        const std::string name = std::format("libnvrtc.so.{}", version);
        candidates.insert(candidates.end(), {name, folder + name});
    }
    try {
        return SharedLibrary(candidates);
    } catch (const Error& error) {
        throw Error("NVRTC was not found ({}); install the CUDA toolkit or set CUDA_HOME", error.what());
    }
}

struct NvrtcApi : RtcApi {
    Call<int*> count_architectures = library["nvrtcGetNumSupportedArchs"];
    Call<int*> list_architectures = library["nvrtcGetSupportedArchs"];
};

const NvrtcApi& load_api(int preferred_version) {
    static const NvrtcApi loaded{{.library = find_library(preferred_version)}};
    return loaded;
}

} // namespace

Nvrtc::Nvrtc(std::string architecture, int preferred_version)
    : Rtc(load_api(preferred_version)), architecture_(std::move(architecture)) {
    const NvrtcApi& api = load_api(preferred_version);
    api.check(api.version(&major_, &minor_));
    int count = 0;
    api.check(api.count_architectures(&count));
    std::vector<int> numbers(static_cast<std::size_t>(count));
    api.check(api.list_architectures(numbers.data()));
    std::string known;
    for (const int number : numbers) {
        if (architecture_ == std::format("sm_{}", number)) return;
        known += std::format(" sm_{}", number);
    }
    throw Error("this NVRTC cannot compile for '{}'; it knows{}", architecture_, known);
}

std::string Nvrtc::description() const { return std::format("NVRTC {}.{} {}", major_, minor_, architecture_); }

std::vector<GpuSource> Nvrtc::sources_of(std::span<const std::string> units) const {
    std::vector<GpuSource> sources;
    for (const std::string& unit : units) {
        sources.push_back({.text = unit, .kernels = {}});
        // A split program waits for memory, which more threads hide better than more registers do.
        if (units.size() > 1) sources.back().flags = {"--relocatable-device-code=true", "--maxrregcount=128"};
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
