#include "kernels/emit/kernel.hpp"

#include "design/history.hpp"
#include "kernels/emit/emitter.hpp"
#include "kernels/ir/guards.hpp"
#include "kernels/ir/split.hpp"
#include "kernels/ir/steady.hpp"

#include <algorithm>
#include <format>

namespace replay {

std::string_view device_source(std::string_view file_name);

namespace kernels {
namespace {

/// The warps of a block keep in step through a large program, and so share the fetching of its instructions.
constexpr std::uint32_t large_block_factor = 4;

std::string prelude(const Kernel& kernel, const Target& target) {
    std::string text = std::format("#define GROUP {}\n#define BLOCK {}\n", target.group, kernel.block);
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
    for (const auto& [name, value] : constants) text += std::format("#define {} {}u\n", name, value);
    text += device_source("launch.hpp");
    for (const std::string_view file : target.dialect) text += device_source(file);
    return text += device_source("lane.inc");
}

void add_program(Kernel& kernel, Program program, const Target& target, std::string_view name) {
    const Tuning& tuning = kernel.is_large ? target.large : target.small;
    add_guards(program, tuning.least_guarded, tuning.least_updates);
    if (target.phased)
        split_in_phases(program, target.part_size);
    else if (kernel.is_large)
        split(program, target.part_size);
    const Functions functions = emit_functions(program, target, tuning, name, kernel.rom);
    kernel.units[0] += functions.run;
    for (const std::string& parts : functions.parts) kernel.units.push_back(prelude(kernel, target) + parts);
    kernel.lane_words = std::max(kernel.lane_words, functions.lane_words);
}

void add_steady(Kernel& kernel, Steady steady, const Target& target) {
    kernel.units[0] += std::format("#define STEADY_CYCLE {}u\n#define STEADY_TABLE {}\n#define STEADY_COUNT {}\n",
                                   steady.first_cycle, kernel.rom.size(), steady.fixed.size());
    for (const Steady::Fixed& fixed : steady.fixed) kernel.rom.insert(kernel.rom.end(), {fixed.offset, fixed.value});
    add_program(kernel, std::move(steady.program), target, "steady");
}

} // namespace

std::string fixed_kernels(const Target& target) {
    std::string text = std::format("#define GROUP {}\n", target.group);
    for (const std::string_view file :
         {"launch.hpp", "transpose.inc", "pages.hpp", "pages.inc", "tables.hpp", "tables.inc"})
        text += device_source(file);
    return text;
}

Kernel generate(Program program, const Target& target) {
    const std::size_t size = cycle_size(program);
    const bool is_large = size > target.most_whole;
    Kernel kernel{.rom = std::move(program.rom),
                  .group = target.group,
                  .ring_words_per_cycle = program.ring_words_per_cycle,
                  .tables = program.tables,
                  .is_large = is_large,
                  .block = is_large ? large_block_factor * target.block : target.block};
    kernel.units = {prelude(kernel, target)};
    if (const std::uint32_t percent = (kernel.is_large ? target.large : target.small).steady_percent; percent != 0) {
        Steady steady = specialise(program);
        if (cycle_size(steady.program) * 100 <= size * percent) add_steady(kernel, std::move(steady), target);
    }
    add_program(kernel, std::move(program), target, "any");
    kernel.units[0] += device_source("entry.inc");
    return kernel;
}

} // namespace kernels
} // namespace replay
