#include "runtime/design/design_backends.hpp"

#include "kernels/lower/lower.hpp"
#include "runtime/backends.hpp"
#include "runtime/compile_cache.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "runtime/cuda/cuda_driver.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "runtime/interp/interp_engine.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <cmath>
#include <unistd.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// Seconds, most of them for each unit of cycle_cost(). They need only be right to within a small factor.
namespace seconds {
constexpr double interp_cycle = 20e-9;
constexpr double generate = 10e-6;
constexpr double cpu_start = 0.2;
constexpr double cpu_compile = 0.4e-3;
constexpr double cpu_cycle = 0.1e-9;
constexpr double cpu_vector_cycle = 0.25e-9;
constexpr double gpu_start = 1.0;
constexpr double gpu_compile = 1e-3;
constexpr double gpu_cycle = 1.5e-9;
} // namespace seconds

/// The lanes that a large GPU runs in the time of one.
constexpr double gpu_lanes = 25'000;

/// The system may grant more memory than it has, and then kill this process or another.
void require_host_room(const Layout& layout, std::uint32_t lanes) {
    constexpr double gibibyte = 1 << 30;
    const double needed = static_cast<double>(layout.words() * sizeof(Word)) * lanes / gibibyte;
    const double present = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / gibibyte;
    if (needed > present)
        throw Error("{} instances need {:.1f} GiB of memory, and this machine has {:.1f} GiB", lanes, needed, present);
}

void emit_files(const fs::path& folder, std::span<const std::string> files, std::string_view extension) {
    if (folder.empty()) return;
    fs::create_directories(folder);
    for (std::size_t i = 0; i < files.size(); ++i)
        write_file(folder / std::format("kernel{}.{}", i, extension), files[i]);
}

} // namespace

std::uint64_t DesignBackends::cycle_cost() const {
    std::uint64_t cost = 1;
    for (const Cell& cell : design_->netlist.cells) cost += cell.op > Op::concat ? words_for(cell.width) : 0;
    return cost;
}

kernels::Kernel DesignBackends::generate(const kernels::Target& target, std::span<const std::uint32_t> tracked) const {
    if (!tracked.empty()) return kernels::generate(kernels::lower(*design_, tracked), target);
    std::call_once(lowered_, [&] { untracked_ = kernels::lower(*design_); });
    return kernels::generate(untracked_, target);
}

bool DesignBackends::is_built_for_cpu(std::uint32_t lanes) const {
    const HostIsa isa = host_isas().front();
    return HostCompiler(isa).has_built(generate(choose_cpu_target(isa, lanes, design_->map.layout->words())));
}

std::string DesignBackends::choose(const Workload& work) const {
    const auto cost = static_cast<double>(cycle_cost());
    const double lanes = work.lanes;
    const double steps = cost * static_cast<double>(work.cycles);
    std::string best;
    double least = INFINITY;
    // Finding out whether a backend is there takes time too, so that comes last.
    const auto wins = [&](const std::string& backend, double time) {
        return backend != work.other_than && time < least && find_backend(backend).available;
    };
    const auto offer = [&](const std::string& backend, double time) {
        if (!wins(backend, time)) return;
        best = backend;
        least = time;
    };
    offer("interp", steps * lanes * seconds::interp_cycle);

    const double group = choose_cpu_target(host_isas().front(), work.lanes, design_->map.layout->words()).group;
    const double cpu_turns = std::ceil(lanes / group / usable_cores());
    const double cpu_time =
        cost * seconds::generate + steps * cpu_turns * (group == 1 ? seconds::cpu_cycle : seconds::cpu_vector_cycle);
    if (wins("cpu", cpu_time))
        offer("cpu", cpu_time + (is_built_for_cpu(work.lanes) ? 0 : seconds::cpu_start + cost * seconds::cpu_compile));

    offer("cuda", seconds::gpu_start + cost * seconds::gpu_compile +
                      steps * std::max(1.0, lanes / gpu_lanes) * seconds::gpu_cycle);
    if (best.empty()) throw Error("no backend other than {} is available; see `replay backends`", work.other_than);
    return best;
}

std::unique_ptr<Engine> DesignBackends::make_engine(const EngineOptions& options) const {
    require_backend(options.backend);
    if (options.backend != "cuda") require_host_room(*design_->map.layout, options.lanes);
    if (options.backend == "interp") return make_interp_engine(design_, options);
    if (options.backend == "cpu") {
        const HostIsa isa = host_isas().front();
        const kernels::Target target = choose_cpu_target(isa, options.lanes, design_->map.layout->words());
        return make_cpu_engine(*design_, generate(target, options.tracked), HostCompiler(isa), options);
    }
    const std::shared_ptr<GpuDriver> driver = open_cuda();
    return make_gpu_engine(*design_, generate(driver->target(), options.tracked), driver, options);
}

void DesignBackends::precompile(const std::string& target, const fs::path& emit_folder) const {
    constexpr std::string_view cuda = "cuda:";
    if (target == "cpu") {
        const HostCompiler compiler(host_isas().front());
        const kernels::Kernel kernel = generate(kernels::cpu_target(1));
        emit_files(emit_folder, kernel.units, "cpp");
        emit_files(emit_folder, std::vector{compile_cache::read(compiler.build(kernel))}, "so");
    } else if (target.starts_with(cuda)) {
        const Nvrtc compiler(target.substr(cuda.size()));
        const kernels::Kernel kernel = generate(kernels::cuda_target());
        emit_files(emit_folder, kernel.units, "cu");
        emit_files(emit_folder, compiler.build(kernel.units), "cubin");
        compiler.build(std::vector{kernels::fixed_kernels(kernels::cuda_target())});
    } else {
        throw Error("cannot compile for '{}'; the targets are cpu and cuda:ARCHITECTURE, as in cuda:sm_90", target);
    }
}

} // namespace replay
