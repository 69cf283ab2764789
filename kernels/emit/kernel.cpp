#include "kernels/emit/kernel.hpp"

#include "design/netlist/history.hpp"
#include "kernels/emit/emitter.hpp"
#include "kernels/emit/wgsl.hpp"
#include "kernels/hot_cold/hot_cold.hpp"
#include "kernels/ir/guards.hpp"
#include "kernels/ir/post_reset.hpp"
#include "kernels/ir/regroup.hpp"
#include "kernels/ir/split.hpp"

#include "kernels/machine/device_source.hpp"
#include "kernels/page_tables.hpp"
#include <algorithm>
#include <array>
#include <format>
#include <utility>

namespace replay {

std::string_view device_source(std::string_view file_name);
std::string_view machine_source(std::string_view file_name);

namespace kernels {
namespace {

/// The warps of a block keep in step through a large program, and so share the fetching of its instructions.
constexpr std::uint32_t large_block_factor = 8;

std::string define(const Target& target, std::string_view name, std::size_t value) {
    return target.language == Language::wgsl ? wgsl::constant(name, value)
                                             : std::format("#define {} {}u\n", name, value);
}

const Tuning& tuning_of(const Kernel& kernel, const Target& target) {
    return kernel.is_large ? target.large : target.small;
}

void add_text(Kernel& kernel, const Program& program, const Target& target, std::string_view name) {
    const Functions functions = emit_functions(program, target, tuning_of(kernel, target), name, kernel.rom);
    kernel.units[0] += functions.run;
    for (const std::string& parts : functions.parts) {
        if (target.language == Language::wgsl ? !target.staged : target.unit_size == one_unit)
            kernel.units[0] += parts;
        else
            kernel.units.push_back(prelude(kernel, target) + parts);
    }
    kernel.lane_words = std::max(kernel.lane_words, functions.lane_words);
}

void add_program(Kernel& kernel, Program program, const Target& target, std::string_view name) {
    const Tuning& tuning = tuning_of(kernel, target);
    add_guards(program, tuning.least_guarded);
    if (target.phased)
        split_in_phases(program, target.part_size);
    else if (kernel.is_large || target.resumable)
        split(program, target.part_size, target.resumable);
    add_text(kernel, program, target, name);
}

bool splits_hot_cold(const Program& program, const Target& target, const Profiler& profiler) {
    return profiler && target.hot_cold && cycle_size(program) > target.most_whole && can_split_hot_cold(program);
}

void add_hot_cold(Kernel& kernel, const Program& program, const Target& target, const Profiler& profiler,
                  std::string_view name) {
    Program regrouped = regroup_bits(program);
    const Profile profile = profiler(regrouped);
    add_text(kernel, split_hot_cold(std::move(regrouped), profile, *target.hot_cold), target, name);
}

void add_post_reset(Kernel& kernel, PostReset post_reset, const Target& target) {
    kernel.units[0] += define(target, "POST_RESET_CYCLE", post_reset.first_cycle) +
                       define(target, "POST_RESET_TABLE", kernel.rom.size()) +
                       define(target, "POST_RESET_COUNT", post_reset.fixed.size());
    for (const PostReset::Fixed& fixed : post_reset.fixed)
        kernel.rom.insert(kernel.rom.end(), {fixed.offset, fixed.value});
    add_program(kernel, std::move(post_reset.program), target, "post_reset");
}

/// Returns whether there is a post-reset program.
bool add_programs(Kernel& kernel, Program program, const Target& target) {
    bool has_post_reset = false;
    if (const std::uint32_t percent = tuning_of(kernel, target).post_reset_percent; percent != 0) {
        PostReset post_reset = specialise(program);
        has_post_reset = cycle_size(post_reset.program) * 100 <= cycle_size(program) * percent;
        if (has_post_reset) add_post_reset(kernel, std::move(post_reset), target);
    }
    add_program(kernel, std::move(program), target, "any");
    return has_post_reset;
}

void add_steps(Kernel& kernel, Program program, const Target& target, const Profiler& profiler) {
    const StepConstants constants = step_constants(program);
    const std::string shared = "#define MACHINE_ON_DEVICE\n" + std::string(machine_source("bytecode.hpp")) +
                               std::string(device_source("steps.hpp"));
    std::string& text = kernel.units[0];
    for (const auto& [name, value] : std::initializer_list<std::pair<std::string_view, std::size_t>>{
             {"MACHINE_MEMORY", constants.memory},
             {"MACHINE_TABLES", constants.tables},
             {"NEXT_FREE_WORD", constants.next_free},
             {"PAUSED_STATUS", PageTables::paused},
             {"KEPT_WORDS", constants.kept},
             {"KEPT_COUNT", constants.kept_words},
             {"CLOCK_TABLE", constants.clocks},
             {"CLOCK_COUNT", constants.clock_count},
             {"SKIPS_IDLE_CYCLES", constants.skips_idle_cycles},
             {"QUIET_PROGRAMS", program.quiet.size()}})
        text += define(target, name, value);
    text += std::format("#define CYCLE_TICKS {}ull\n", constants.cycle_ticks);
    if (program.quiet.empty()) text += "#define run_quiet(lane, cycles) 0\n";
    if (program.quiet.size() < 2) text += "#define run_check(lane, cycles) (void)0\n";
    text += shared + std::string(device_source("steps.inc"));

    const bool has_cold = !program.quiet.empty() && splits_hot_cold(program.quiet[0], target, profiler);
    if (has_cold) profiler(program); // Which takes the trial past the testbench's start.
    std::vector<Program> programs = std::exchange(program.quiet, {});
    programs.insert(programs.begin(), std::move(program));
    for (std::size_t i = 0; i < programs.size(); ++i) {
        const std::string_view name = std::array{"steps", "quiet", "check"}.at(i);
        kernel.is_large = cycle_size(programs[i]) > target.most_whole;
        if (has_cold && i == 1)
            add_hot_cold(kernel, programs[i], target, profiler, name);
        else
            add_program(kernel, std::move(programs[i]), target, name);
    }
    kernel.units[0] += device_source("steps_entry.inc");
    if (target.unit_size == one_unit)
        kernel.units[0] += machine::device_source();
    else
        kernel.units.push_back(prelude({.block = target.block}, target) + shared +
                               std::string(device_source("steps.inc")) + machine::device_source());
}

} // namespace

std::string prelude(const Kernel& kernel, const Target& target) {
    const bool in_wgsl = target.language == Language::wgsl;
    std::string text = in_wgsl ? wgsl::head("replay_batch", target.group, kernel.block)
                               : std::format("#define GROUP {}\n#define BLOCK {}\n", target.group, kernel.block);
    const std::initializer_list<std::pair<std::string_view, std::size_t>> constants{
        {"CYCLE_WORD", image_word::cycle},
        {"STATUS_WORD", image_word::status},
        {"HISTORY_STAMP_LOW", history::stamp_low},
        {"HISTORY_STAMP_HIGH", history::stamp_high},
        {"HISTORY_INDEX_STEP", history::index_step},
        {"HISTORY_COUNT_STEP", history::count_step},
        {"HISTORY_FIRST", history::first},
        {"HISTORY_SECOND", history::second},
        {"HISTORY_THIRD", history::third}};
    for (const auto& [name, value] : constants) text += define(target, name, value);
    if (!in_wgsl) text += device_source("launch.hpp");
    for (const std::string_view file : target.dialect) text += device_source(file);
    return text += device_source(in_wgsl ? "lane.wgsl" : "lane.inc");
}

std::string fixed_kernels(const Target& target, std::string_view name) {
    if (target.language == Language::wgsl) return name.empty() ? "" : wgsl::fixed_kernel(name, target.group);
    std::string text = std::format("#define GROUP {}\n", target.group);
    for (const std::string_view file :
         {"launch.hpp", "transpose.inc", "pages.hpp", "pages.inc", "tables.hpp", "tables.inc"})
        text += device_source(file);
    return text;
}

Kernel kernel_of(const Program& program, std::uint32_t group) {
    return {.rom = program.rom,
            .group = group,
            .ring_words_per_cycle = program.ring_words_per_cycle,
            .tables = program.tables,
            .kept_words = program.steps ? program.steps->kept_words : 0,
            .slots_per_cycle = program.slots_per_cycle};
}

Kernel generate(Program program, const Target& target, const Profiler& profiler) {
    const bool in_wgsl = target.language == Language::wgsl;
    Kernel kernel = kernel_of(program, target.group);
    kernel.is_large = cycle_size(program.quiet.empty() ? program : program.quiet[0]) > target.most_whole;
    kernel.block = kernel.is_large && !in_wgsl ? large_block_factor * target.block : target.block;
    kernel.units = {prelude(kernel, target)};
    if (program.steps) {
        add_steps(kernel, std::move(program), target, profiler);
    } else if (in_wgsl) {
        const wgsl::Plan plan = wgsl::plan(program, target);
        const bool has_post_reset = add_programs(kernel, std::move(program), plan.target);
        wgsl::finish(kernel, plan, has_post_reset);
    } else {
        if (splits_hot_cold(program, target, profiler))
            add_hot_cold(kernel, program, target, profiler, "any");
        else
            add_programs(kernel, std::move(program), target);
        kernel.units[0] += device_source("entry.inc");
    }
    return kernel;
}

} // namespace kernels
} // namespace replay
