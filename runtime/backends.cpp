#include "runtime/backends.hpp"

#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cuda/cuda_driver.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <array>

namespace replay {
namespace {

struct Backend {
    std::string_view name;
    std::string (*describe)(); ///< Throws Error with the reason if the backend is unavailable.
};

std::string not_built() { throw Error("this version of replay does not have it"); }

constexpr std::array<Backend, 5> backends{{
    {"interp", [] { return std::string("the reference interpreter"); }},
    {"cpu", [] { return processor_name() + "; " + HostCompiler(host_isas().front()).description(); }},
    {"cuda",
     [] {
         const EngineInfo info = open_cuda()->info();
         return info.device + "; " + info.build;
     }},
    {"hip", not_built},
    {"webgpu", not_built},
}};

BackendStatus status_of(const Backend& backend) {
    try {
        return {.name = std::string(backend.name), .available = true, .detail = backend.describe()};
    } catch (const Error& error) {
        return {.name = std::string(backend.name), .available = false, .detail = error.what()};
    }
}

} // namespace

std::vector<BackendStatus> list_backends() {
    std::vector<BackendStatus> list(backends.size());
    std::ranges::transform(backends, list.begin(), [](const Backend& backend) { return status_of(backend); });
    return list;
}

BackendStatus find_backend(const std::string& name) {
    const auto* const found = std::ranges::find(backends, name, &Backend::name);
    if (found == backends.end())
        throw Error("there is no backend '{}'; the choices are auto, interp, cpu, cuda, hip and webgpu", name);
    return status_of(*found);
}

void require_backend(const std::string& name) {
    const BackendStatus status = find_backend(name);
    if (!status.available) throw Error("the {} backend is not available: {}", name, status.detail);
}

} // namespace replay
