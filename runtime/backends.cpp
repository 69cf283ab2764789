#include "runtime/backends.hpp"

#include "runtime/cpu/host_compiler.hpp"
#include "runtime/drivers/cuda/cuda_driver.hpp"
#include "runtime/drivers/cuda/nvrtc.hpp"
#include "runtime/drivers/hip/hip_driver.hpp"
#include "runtime/drivers/hip/hiprtc.hpp"
#include "runtime/drivers/webgpu/webgpu_driver.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace replay {
namespace {

/// Each call throws Error with the reason if something is missing.
struct GpuBackend {
    std::string_view name;
    std::vector<GpuDevice> (*devices)(); ///< The best first.
    std::shared_ptr<GpuDriver> (*open)(unsigned device) = nullptr;
    /// It gets what follows the colon in a target, which may be nothing.
    std::unique_ptr<GpuCompiler> (*compiler)(const std::string& architecture) = nullptr;
    std::string_view example_target{};
    double slowdown = 1;
};

/// In the order in which `auto` prefers them.
constexpr std::array gpu_backends{
    GpuBackend{.name = "cuda",
               .devices = cuda_devices,
               .open = open_cuda,
               .compiler = make_nvrtc,
               .example_target = "cuda:sm_90"},

    GpuBackend{.name = "hip",
               .devices = hip_devices,
               .open = open_hip,
               .compiler = make_hiprtc,
               .example_target = "hip:gfx942"},

    GpuBackend{.name = "webgpu",
               .devices = webgpu_devices,
               .open = open_webgpu,
               .compiler = make_wgsl_compiler,
               .example_target = "webgpu",
               .slowdown = 2},
};

std::atomic<unsigned> chosen_device = 0;

const GpuBackend* find_gpu(std::string_view name) {
    const auto* const found = std::ranges::find(gpu_backends, name, &GpuBackend::name);
    return found == gpu_backends.end() ? nullptr : found;
}

std::shared_ptr<GpuDriver> open_among(const GpuBackend& backend, std::span<const GpuDevice> devices, unsigned number) {
    if (devices.empty()) throw Error("it found no device");
    if (number < devices.size()) return backend.open(number);
    std::string known;
    for (std::size_t i = 0; i < devices.size(); ++i)
        known += std::format("{}{} ({})", i == 0 ? "" : ", ", i, devices[i].name);
    throw Error("it has no device {}, only {}", number, known);
}

Error unavailable(std::string_view name, std::string_view reason) {
    return Error("the {} backend is not available: {}", name, reason);
}

} // namespace

GpuObject GpuCompiler::compile(const GpuSource& /*source*/) const {
    throw Error("only cuda and hip can compile C++ for a GPU");
}

std::vector<GpuDriver::Handle> GpuDriver::load_source(const GpuSource& /*source*/) {
    throw Error("the {} backend cannot run C++; use cuda or hip", info().backend);
}

std::unique_ptr<MovableMemory> GpuDriver::allocate_movable(std::span<const MovableMemory::Piece> /*pieces*/) {
    throw Error("the {} backend cannot choose the addresses of its memory", info().backend);
}

std::vector<BackendStatus> list_backends() {
    std::vector list{find_backend("interp"), find_backend("cpu")};
    for (const GpuBackend& backend : gpu_backends) list.push_back(find_backend(std::string(backend.name)));
    return list;
}

BackendStatus find_backend(const std::string& name) {
    const GpuBackend* const gpu = find_gpu(name);
    if (gpu == nullptr && name != "interp" && name != "cpu")
        throw Error("there is no backend '{}'; the choices are auto, interp, cpu, cuda, hip and webgpu", name);
    BackendStatus status{.name = name, .detail = "the reference interpreter"};
    try {
        if (gpu != nullptr) {
            status.devices = gpu->devices();
            const EngineInfo info = open_among(*gpu, status.devices, chosen_device)->info();
            status.detail = info.device + "; " + info.build;
        } else if (name == "cpu") {
            status.detail = processor_name() + "; " + host_compiler_status();
        }
        status.available = true;
    } catch (const Error& error) {
        status.detail = error.what();
    }
    return status;
}

void require_backend(const std::string& name) {
    if (name == "cpu") return; // Its status asks the compiler for its version, which a short run would notice.
    const BackendStatus status = find_backend(name);
    if (!status.available) throw unavailable(name, status.detail);
}

BackendTraits traits_of(std::string_view backend) {
    const bool interprets = backend == reference_backend;
    return {.compiles = !interprets, .batches_lanes = !interprets, .is_gpu = find_gpu(backend) != nullptr};
}

void use_device(unsigned number) { chosen_device = number; }

unsigned device_in_use() { return chosen_device; }

std::shared_ptr<GpuDriver> open_gpu(const std::string& backend, unsigned device) {
    const GpuBackend* const gpu = find_gpu(backend);
    if (gpu == nullptr) throw Error("'{}' is not a GPU backend", backend);
    try {
        return open_among(*gpu, gpu->devices(), device);
    } catch (const Error& error) {
        throw unavailable(backend, error.what());
    }
}

std::optional<AutomaticGpu> automatic_gpu(std::string_view other_than) {
    for (const GpuBackend& backend : gpu_backends) {
        if (backend.name == other_than) continue;
        const BackendStatus status = find_backend(std::string(backend.name));
        if (status.available && !status.devices[chosen_device].is_software)
            return AutomaticGpu{.backend = status.name, .slowdown = backend.slowdown};
    }
    return std::nullopt;
}

std::unique_ptr<GpuCompiler> gpu_compiler(const std::string& target) {
    const std::size_t colon = target.find(':');
    const GpuBackend* const gpu = find_gpu(std::string_view(target).substr(0, colon));
    if (gpu != nullptr && gpu->compiler != nullptr)
        return gpu->compiler(colon == std::string::npos ? "" : target.substr(colon + 1));
    std::string examples = "cpu";
    for (const GpuBackend& backend : gpu_backends) {
        if (backend.compiler != nullptr) examples += std::format(", {}", backend.example_target);
    }
    throw Error("cannot compile for '{}'; targets look like these: {}", target, examples);
}

} // namespace replay
