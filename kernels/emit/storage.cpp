#include "kernels/emit/storage.hpp"

#include "kernels/ir/split.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

constexpr std::uint32_t none = UINT32_MAX;

/// For each instruction that opens a block, where the block ends.
std::vector<std::uint32_t> find_ends(const Program& program, Code opening, Code closing) {
    std::vector<std::uint32_t> ends(program.code.size());
    std::vector<std::uint32_t> open;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (program.code[i].code == opening) open.push_back(i);
        if (program.code[i].code != closing) continue;
        ends[open.back()] = i;
        open.pop_back();
    }
    return ends;
}

} // namespace

Storage::Storage(const Program& program)
    : lane_words_(program.image_words), variable_offsets_(program.variables.size(), none),
      part_of_(program.code.size()), scratch_(program.code.size(), none), outliving_(program.code.size()),
      outlives_(program.code.size()) {
    std::uint32_t part = 0;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (program.code[i].code == Code::part) part = i + 1;
        part_of_[i] = part;
        is_split_ = is_split_ || part != 0;
        if (program.code[i].code == Code::part_end) part = 0;
    }
    for (const Instruction& instruction : program.code) {
        if (instruction.code != Code::get && instruction.code != Code::set) continue;
        const Variable& variable = program.variables[instruction.imm];
        std::uint32_t& offset = variable_offsets_[instruction.imm];
        if (variable.kind != Variable::Kind::temporary)
            offset = variable.offset;
        else if (is_split_ && offset == none)
            offset = lane_words_++;
    }
    find_outliving(program);
    if (is_split_) assign_scratch(program);
}

std::optional<std::uint32_t> Storage::scratch_of(std::uint32_t value) const {
    return scratch_[value] == none ? std::nullopt : std::optional(scratch_[value]);
}

void Storage::find_outliving(const Program& program) {
    std::vector<std::uint32_t> last_use(program.code.size());
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        for (const Ref argument : program.code[i].args) {
            if (is_local(argument, i)) last_use[index_of(argument)] = i;
        }
    }
    const std::vector<std::uint32_t> ends = find_ends(program, Code::guard, Code::guard_end);
    std::vector<std::uint32_t> open;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Code code = program.code[i].code;
        if (code == Code::guard) open.push_back(i);
        if (code == Code::guard_end) open.pop_back();
        const auto left = std::ranges::find_if(open, [&](std::uint32_t guard) { return ends[guard] < last_use[i]; });
        if (left == open.end() || code == Code::constant) continue;
        outliving_[*left].push_back(i);
        outlives_[i] = true;
    }
}

/// Scratch words are used again once their value is done with, to keep the lane in the cache.
void Storage::assign_scratch(const Program& program) {
    const std::vector<std::uint32_t> ends = find_ends(program, Code::loop, Code::repeat);
    std::vector<std::uint32_t> last_use(program.code.size(), none);
    std::vector<std::uint32_t> loops;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (program.code[i].code == Code::loop) loops.push_back(i);
        for (const Ref argument : program.code[i].args) {
            const Instruction& source = program[argument];
            if (is_local(argument, i) || source.code == Code::constant || reads_image(program, source)) continue;
            // A value from before a loop is needed in every turn of it.
            const auto entered = std::ranges::upper_bound(loops, index_of(argument));
            last_use[index_of(argument)] = entered == loops.end() ? i : ends[*entered];
        }
        if (program.code[i].code == Code::repeat) loops.pop_back();
    }
    std::vector<std::vector<std::uint32_t>> freed_after(program.code.size());
    std::vector<std::uint32_t> spare;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (last_use[i] != none) {
            if (spare.empty()) spare.push_back(lane_words_++);
            scratch_[i] = spare.back();
            spare.pop_back();
            freed_after[last_use[i]].push_back(scratch_[i]);
        }
        spare.insert(spare.end(), freed_after[i].begin(), freed_after[i].end());
    }
}

} // namespace replay::kernels
