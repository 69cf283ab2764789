#include "models/kernel/executor.hpp"

#include "kernels/emit/kernel.hpp"
#include "models/kernel/engine.hpp"
#include "models/kernel/host_builds.hpp"
#include "models/kernel/workbench.hpp"
#include "runtime/backends.hpp"
#include "runtime/gpu/emitted_code.hpp"
#include "state/image/pages.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace replay::kernel_model {
namespace {

void require_own_launches(Schedule schedule) {
    if (schedule == Schedule::intra) throw Error("--schedule intra is for designs; a model's launches say how it runs");
}

} // namespace

const Description& runnable(const Description& description) {
    if (description.recipe) return description;
    throw Error("this has to run the model's kernels, and a run file does not hold their source; add --model {}",
                description.outline.parts[0].name);
}

std::string KernelExecutor::choose_backend(const Workload& work) const {
    runnable(description_);
    const auto is_there = [](const std::string& backend) {
        if (backend == reversed_backend) return find_backend("cpu").available;
        return (backend == "cpu" || backend == "cuda" || backend == "hip") && find_backend(backend).available;
    };
    if (work.recorded_on != work.other_than && is_there(work.recorded_on)) return work.recorded_on;
    for (const char* backend : {"cuda", "hip", "cpu"}) {
        if (backend == work.other_than || !is_there(backend)) continue;
        if (warn_ && !work.recorded_on.empty() && !is_there(work.recorded_on) && !has_warned_.exchange(true))
            warn_(std::format("{} recorded this and is not here, so {} runs the kernels; its bits may differ",
                              work.recorded_on, backend));
        return backend;
    }
    if (work.other_than == "cpu" && is_there("cpu")) return std::string(reversed_backend);
    // With no second backend, it is still worth knowing whether the first repeats itself.
    if (is_there(work.other_than)) return work.other_than;
    throw Error("none of cpu, cuda and hip is available; see `replay backends`");
}

std::uint32_t KernelExecutor::filling_lanes(const std::string& backend) const {
    return images_within(*layout_, std::size_t{512} << 20,
                         traits_of(backend).is_gpu || Spilling::is_on() ? 1 : usable_cores());
}

std::unique_ptr<Engine> KernelExecutor::make_engine(const EngineOptions& options) const {
    require_own_launches(options.schedule);
    return kernel_model::make_engine(runnable(description_), layout_, options);
}

void KernelExecutor::precompile(const std::string& target, Schedule schedule,
                                const std::filesystem::path& emit_folder) const {
    require_own_launches(schedule);
    const Platform platform = platform_of(target.substr(0, target.find(':')));
    const GpuSource program = program_for(runnable(description_), platform);
    const auto emit = [&](GpuCompiler::Extensions extensions, const std::string& object) {
        emit_and_compile(emit_folder, extensions, {&program.text, 1}, [&] { return std::vector{object}; });
    };
    if (target == "cpu") {
        const Workbench checks_arguments(description_, open_device(target));
        return emit({.source = "cpp", .object = "so"}, compile_for_host(program));
    }
    const std::unique_ptr<GpuCompiler> compiler = gpu_compiler(target);
    GpuObject object;
    explain_compilation(description_, platform, [&] { object = compiler->compile(program); });
    emit(compiler->extensions(), object.code);
    kernels::Target ungrouped = compiler->target();
    ungrouped.group = 1;
    if (layout_->words() > most_words_hashed_on_host) compiler->build(std::array{kernels::fixed_kernels(ungrouped)});
}

} // namespace replay::kernel_model
