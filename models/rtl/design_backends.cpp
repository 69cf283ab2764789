#include "models/rtl/design_backends.hpp"

#include "design/netlist/boundary.hpp"
#include "design/netlist/reserved_names.hpp"
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_probe.hpp"
#include "models/rtl/estimates.hpp"
#include "models/rtl/initial_images.hpp"
#include "models/rtl/tuned_kernels.hpp"
#include "runtime/backends.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "runtime/gpu/emitted_code.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "runtime/interp/interp_engine.hpp"
#include "runtime/paging/paged_engine.hpp"
#include "runtime/paging/room.hpp"
#include "state/image/pages.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include "runtime/machine/machine_engine.hpp"
#include <algorithm>
#include <cmath>

namespace replay {

namespace fs = std::filesystem;

std::uint64_t DesignBackends::cycle_cost() const {
    std::uint64_t cost = 1;
    for (const Cell& cell : design_->netlist.cells) cost += cell.op > Op::concat ? words_for(cell.width) : 0;
    return cost;
}

kernels::Target DesignBackends::adjusted(kernels::Target target) const {
    if (splits_) {
        target.most_whole = 0;
        target.part_size = 100;
        if (target.hot_cold) target.hot_cold = {.hot_part = 100, .cold_block = 20, .least_guarded = 2};
    }
    return target;
}

kernels::Kernel DesignBackends::generate(kernels::Target target, std::span<const std::uint32_t> tracked,
                                         bool keep_tables, const std::function<Images()>& moments) const {
    target = adjusted(std::move(target));
    if (design_->netlist.runs_processes() && target.language == kernels::Language::wgsl)
        throw Error("webgpu cannot run this design: its testbench processes need the machine, which is C++; use cpu, "
                    "cuda or hip");
    keep_tables = keep_tables && !design_->netlist.tables.empty();
    const TunedKernels tuned{design_, {tracked.begin(), tracked.end()}, keep_tables};
    const bool is_native = target.language == kernels::Language::x86;
    const bool is_tuned = is_native || target.hot_cold;
    const std::function<Images()>& trial = moments ? moments : start_;
    const auto tuned_kernel = [&] { return is_native ? tuned.first(trial) : tuned.source_for(target, trial); };
    if (!tracked.empty() || keep_tables) {
        if (is_tuned) return tuned_kernel();
        return kernels::generate(kernels::lower(*design_, tracked, keep_tables), target);
    }
    const std::scoped_lock lock(mutex_);
    for (const auto& [known, kernel] : kernels_) {
        if (known == target) return kernel;
    }
    if (is_tuned) return kernels_.emplace_back(target, tuned_kernel()).second;
    if (!untracked_) untracked_ = kernels::lower(*design_);
    return kernels_.emplace_back(target, kernels::generate(*untracked_, target)).second;
}

kernels::Target DesignBackends::cpu_target(std::uint32_t lanes, std::size_t lane_words) const {
    const bool has_harness = std::ranges::count(design_->netlist.input_rings, inputs_stream, &InputRing::name) != 0;
    if (design_->netlist.runs_processes() || (has_harness && lanes == 1)) return kernels::native_target();
    return choose_cpu_target(host_isas().front(), lanes, std::max(lane_words, design_->map.layout->words()),
                             cycle_cost());
}

std::string DesignBackends::choose_backend(const Workload& work) const {
    if (work.schedule == Schedule::intra) {
        if (design_->netlist.runs_processes()) throw Error("{}", DesignSpreader::no_processes);
        if (const std::optional<std::string> backend = spreader_.backend_within(work, INFINITY)) return *backend;
        throw Error("--schedule intra needs cuda or hip, and neither is available; see `replay backends`");
    }
    std::string best;
    double least = INFINITY;
    // Finding out whether a backend is there takes time too, and asking the cache more, so each is left until it
    // counts.
    const auto offer = [&](const std::string& backend, const Estimate& estimate,
                           const std::function<bool()>& is_built) {
        if (backend == work.other_than || estimate.run >= least || !find_backend(backend).available) return;
        const double time = estimate.run + (is_built() ? 0 : estimate.compile);
        if (time >= least) return;
        best = backend;
        least = time;
    };
    const std::uint64_t cost = cycle_cost();
    const bool keep_tables = work.keep_tables && !design_->netlist.tables.empty();
    const kernels::Target on_cpu = cpu_target(work.lanes);
    Estimate gpu = estimate_gpu(cost, work, usable_cores());
    const Netlist& netlist = design_->netlist;
    if (netlist.runs_processes() && (netlist.processes->is_busy || netlist.processes->runs_dry))
        gpu.run += gpu_machine_seconds(cost, work);
    const Estimate cpu = estimate_cpu(cost, work, on_cpu, usable_cores());
    const auto offer_gpu = [&] {
        const std::optional<AutomaticGpu> found = gpu.run < least ? automatic_gpu(work.other_than) : std::nullopt;
        if (!found || (found->backend == "webgpu" && design_->netlist.runs_processes())) return;
        offer(found->backend, {.run = gpu.run * found->slowdown, .compile = gpu.compile}, [&] {
            const std::shared_ptr<GpuDriver> driver = open_gpu(found->backend);
            const kernels::Target target = adjusted(driver->target());
            if (target.hot_cold && !TunedKernels{design_, {}, keep_tables}.has_source_for(target)) return false;
            return driver->has_built(generate(target, {}, keep_tables).units);
        });
    };
    offer("interp", estimate_interp(cost, work), [] { return true; });
    if (gpu.run < cpu.run) offer_gpu();
    offer("cpu", cpu, [&] {
        if (on_cpu == kernels::native_target()) return TunedKernels{design_, {}, keep_tables}.has_first();
        return HostCompiler(host_isas().front()).has_built(generate(on_cpu, {}, keep_tables));
    });
    if (gpu.run >= cpu.run) offer_gpu();
    best = spreader_.backend_within(work, least).value_or(best);
    if (best.empty()) throw Error("no backend other than {} is available; see `replay backends`", work.other_than);
    return best;
}

std::uint32_t DesignBackends::filling_lanes(const std::string& backend) const {
    const Layout& layout = *design_->map.layout;
    // A large GPU holds up to this many threads at once.
    if (traits_of(backend).is_gpu) return images_within(layout, std::size_t{2} << 30, 1U << 18);
    // Several vectors for each core even out their loads, and still fit its cache.
    // Single lanes need only be enough for that.
    const std::uint32_t lanes_per_core = cpu_target(256 * usable_cores()).group == 1 ? 4 : 256;
    return images_within(layout, std::size_t{512} << 20, std::uint64_t{lanes_per_core} * usable_cores());
}

LaneHome DesignBackends::cpu_home(const EngineOptions& options) const {
    // An engine may outlive this, and keeps its code so that it can grow.
    const auto backends = std::make_shared<const DesignBackends>(design_, splits_);
    const kernels::Target first = cpu_target(options.lanes);
    const auto kernel = [backends, options, first,
                         made = generate(adjusted(first), options.tracked, options.keep_tables, options.moments)](
                            std::size_t lane_words) {
        // A gather must also reach the scratch, and the slots that one more cycle may take.
        const kernels::Target target =
            backends->cpu_target(options.lanes, lane_words + made.lane_words + made.slots_per_cycle * page_words);
        return lane_words == 0 || target == first
                   ? made
                   : backends->generate(backends->adjusted(target), options.tracked, options.keep_tables);
    };
    const auto engine = [backends, options](kernels::Kernel code) {
        constexpr std::size_t most_copied_words = 16 << 20; // Retuning copies an image.
        const std::shared_ptr<const PlacedDesign>& design = backends->design_;
        // Code for re-execution has seen the run's own state, and is often needed only for moments. So it is tuned
        // later.
        constexpr double patience = 4;
        if (code.native && options.moments) code.native->shape.seconds *= patience;
        // A VPI testbench reads the image in mid-cycle, so it could see no team's registers. And tuning would find no
        // log.
        const bool is_watched = options.host != nullptr && design->netlist.boundary->setup.driver == HostDriver::vpi;
        std::unique_ptr<CpuCode> loaded;
        if (!code.native)
            loaded = load_compiled_code(code, HostCompiler(host_isas().front()));
        else if (is_watched || design->map.layout->words() > most_copied_words)
            loaded = load_native_code(code, {});
        else
            loaded = load_native_code(code, TunedKernels{design, options.tracked, options.keep_tables}.retuning(),
                                      options.lanes == 1 && options.schedule != Schedule::batch ? usable_cores() : 1);
        return make_cpu_engine(*design, std::move(code), std::move(loaded), options);
    };
    return {
        .kernel = kernel, .engine = engine, .free_bytes = free_host_memory, .name = "this machine", .is_lazy = true};
}

std::unique_ptr<Engine> DesignBackends::make_compiled(LaneHome home, const EngineOptions& options) const {
    if (design_->map.layout->sparse().empty()) return home.engine(home.kernel(0));
    std::unique_ptr<Engine> engine =
        make_sparse_engine(design_->map.layout, options.lanes, std::move(home), options.image_bytes);
    return design_->netlist.processes ? make_machine_engine(design_, std::move(engine), options) : std::move(engine);
}

std::unique_ptr<Engine> DesignBackends::make_engine(const EngineOptions& options) const {
    if (!options.taps.empty()) {
        EngineOptions untapped = options;
        untapped.taps.clear();
        return DesignBackends(DesignProbe(*design_).tapped(options)).make_engine(untapped);
    }
    require_backend(options.backend);
    const Layout& layout = *design_->map.layout;
    const std::shared_ptr<GpuDriver> driver = traits_of(options.backend).is_gpu ? open_gpu(options.backend) : nullptr;
    EngineOptions cohort = options;
    std::unique_ptr<Engine> engine;
    std::optional<kernels::Kernel> spread = spreader_.kernel_for(driver.get(), options);
    if (driver) {
        // No two lanes share a heap, and time zero may fill it with firmware.
        if (constexpr std::uint32_t few = 64; options.image_bytes == 0 && options.lanes > few &&
                                              design_->netlist.runs_processes() && !design_->netlist.boundary) {
            const Images first = InitialImages(*design_).make(0, Init::zero, 0, 1);
            const Element& heap = *design_->map.memories[design_->netlist.processes->heap];
            const auto pages = first.memories()[heap.sparse_index].pages();
            const std::uint64_t extent = pages->empty() ? 0 : pages->back().number + 1 - pages->front().number;
            cohort.image_bytes = layout.image_bytes() + extent * page_words * sizeof(Word);
        }
        const std::size_t image_bytes = std::max(cohort.image_bytes, layout.image_bytes());
        kernels::Kernel kernel =
            spread ? std::move(*spread)
                   : generate(driver->target(), options.tracked, options.keep_tables, options.moments);
        // A pool needs room to grow beside itself: to twice what is known to be in use, and to what is only guessed.
        const std::size_t known = image_bytes - layout.image_bytes();
        const std::size_t guessed = layout.image_bytes() - layout.words() * sizeof(Word);
        const std::uint64_t bytes =
            (kernel.lane_words + kernel.ring_words_per_cycle + kernel.slots_per_cycle * page_words) * sizeof(Word) +
            sizeof(Cycle) + (design_->netlist.runs_processes() ? heap_pool_factor : 3) * known + 2 * guessed;
        cohort.lanes = lanes_at_once(layout, options.lanes, bytes, driver->free_memory());
        engine = make_compiled(
            {.kernel = [kernel = std::move(kernel)](std::size_t) { return kernel; },
             .engine = [design = design_, driver, cohort](
                           kernels::Kernel code) { return make_gpu_engine(*design, std::move(code), driver, cohort); },
             .free_bytes = [driver] { return driver->free_memory(); },
             .name = driver->info().device},
            cohort);
    } else {
        // Parking takes only the words out of memory.
        cohort.lanes = lanes_at_once(layout, options.lanes, layout.words() * sizeof(Word), free_host_memory());
        engine =
            options.backend == "interp" ? make_interp_engine(design_, cohort) : make_compiled(cpu_home(cohort), cohort);
    }
    return cohort.lanes == options.lanes ? std::move(engine) : make_paged_engine(std::move(engine), options.lanes);
}

void DesignBackends::precompile(const std::string& target, Schedule schedule, const fs::path& emit_folder) const {
    const bool spreads = schedule == Schedule::intra;
    if (target == "cpu" && !spreads) {
        kernels::Target source = cpu_target(1);
        if (source == kernels::native_target()) {
            for (const bool keep_tables : {true, false}) generate(source, {}, keep_tables);
            if (emit_folder.empty()) return;
            // Native code has no source, but that for vectors of lanes does.
            if (design_->netlist.runs_processes())
                throw Error("there is no source to emit: cpu makes a testbench's machine code directly");
            source = kernels::cpu_target(host_isas().front().group);
        }
        const HostCompiler compiler(host_isas().front());
        const kernels::Kernel kernel = generate(source, {}, true);
        if (!kernel.tables.empty()) compiler.build(generate(source)); // For re-execution.
        emit_and_compile(emit_folder, {"cpp", "so"}, kernel.units, [&] { return std::vector{compiler.build(kernel)}; });
        return;
    }
    const auto generate_for_gpu = [&](bool keep_tables) {
        return spreads ? spreader_.kernel_for(target, keep_tables)
                       : generate(gpu_compiler(target)->target(), {}, keep_tables);
    };
    const kernels::Kernel kernel = generate_for_gpu(true);
    const std::unique_ptr<GpuCompiler> compiler = gpu_compiler(target);
    if (!kernel.tables.empty()) compiler->build(generate_for_gpu(false).units);
    emit_and_compile(emit_folder, compiler->extensions(), kernel.units, [&] { return compiler->build(kernel.units); });
    kernels::Target fixed = compiler->target();
    compiler->build(std::vector{kernels::fixed_kernels(fixed)});
    fixed.group = kernel.group;
    compiler->build(std::vector{kernels::fixed_kernels(fixed)});
}

} // namespace replay
