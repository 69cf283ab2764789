#include "kernels/emit/storage.hpp"

#include "kernels/ir/split.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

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

/// Hands out scratch words, and the fields of words. A word is used again once all of it is given back.
class Scratch {
public:
    Scratch(std::uint32_t& lane_words, Packing packing) : lane_words_(lane_words), packing_(packing) {}

    /// The width is a power of two.
    Home take(std::uint32_t width) {
        Home& next = filling_[std::countr_zero(width)];
        if (next.bit == 0) next = {.word = take_word(), .width = width};
        Home home = next;
        // On a GPU, one shift serves the same bit of all four bytes.
        if (width == 1 && packing_ == Packing::fields) home.bit = next.bit % 4 * 8 + 7 - next.bit / 4;
        next.bit = (next.bit + width) % word_bits;
        // Until it is full, a word counts as a user of its own.
        if (next.bit != 0) ++users_[next.word];
        return home;
    }

    void give_back(const Home& home) {
        if (--users_[home.word] == 0) spare_.push_back(home.word);
    }

private:
    std::uint32_t take_word() {
        if (spare_.empty()) spare_.push_back(lane_words_++);
        const std::uint32_t word = spare_.back();
        spare_.pop_back();
        users_[word] = 1;
        return word;
    }

    std::uint32_t& lane_words_;
    Packing packing_;
    std::vector<std::uint32_t> spare_;
    std::unordered_map<std::uint32_t, std::uint32_t> users_;
    std::array<Home, 6> filling_; ///< By the logarithm of the width.
};

} // namespace

Storage::Storage(const Program& program, Packing packing)
    : packing_(packing), lane_words_(program.image_words), variables_(program.variables.size()),
      part_of_(program.code.size()), scratch_(program.code.size()), outliving_(program.code.size()),
      outlives_(program.code.size()), guarded_(program.code.size()) {
    std::vector<std::uint32_t> parts{0};
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (program.code[i].code == Code::part) parts.push_back(i + 1);
        part_of_[i] = parts.back();
        is_split_ = is_split_ || parts.size() > 1;
        if (program.code[i].code == Code::part_end) parts.pop_back();
    }
    find_outliving(program);
    if (!is_split_) return;
    place_variables(program);
    assign_scratch(program);
}

std::uint32_t Storage::width_of(bool flag, Word possible) const {
    if (flag) return packing_ == Packing::none ? word_bits : 1;
    return packing_ == Packing::fields ? std::bit_ceil<std::uint32_t>(std::max<int>(std::bit_width(possible), 8))
                                       : word_bits;
}

/// Variables that are set together share a word, so that one store serves them all. Those that are used outside all
/// guards come first, and share no word with the rest.
void Storage::place_variables(const Program& program) {
    for (const bool guarded_too : {packing_ != Packing::fields, true}) {
        Scratch scratch(lane_words_, packing_);
        for (const Code code : {Code::set, Code::get}) {
            for (std::uint32_t i = 0; i < program.code.size(); ++i) {
                const Instruction& instruction = program.code[i];
                if (instruction.code != code || variables_[instruction.imm] || (guarded_[i] && !guarded_too)) continue;
                const Variable& variable = program.variables[instruction.imm];
                const std::uint32_t width = width_of(variable.flag, variable.possible);
                // In the image, memories lie between them, and each such gap takes another entry of the TLB.
                const bool is_gathered = packing_ == Packing::fields && !guarded_too;
                if (width < word_bits || is_gathered || variable.kind == Variable::Kind::temporary)
                    variables_[instruction.imm] = scratch.take(width);
            }
        }
    }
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
        guarded_[i] = !open.empty();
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
    std::vector<std::vector<Home>> freed_after(program.code.size());
    // A row of bit-sliced flags mixes the lanes, so one vector must not take it for words while another still reads it.
    Scratch words(lane_words_, packing_);
    Scratch flags(lane_words_, packing_);
    const auto scratch_for = [&](std::uint32_t width) -> Scratch& { return width == 1 ? flags : words; };
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (last_use[i] != none) {
            const std::uint32_t width = width_of(program.code[i].flag, program.code[i].possible);
            scratch_[i] = freed_after[last_use[i]].emplace_back(scratch_for(width).take(width));
        }
        for (const Home& home : freed_after[i]) scratch_for(home.width).give_back(home);
    }
}

} // namespace replay::kernels
