#include "kernels/emit/storage.hpp"

#include "kernels/ir/split.hpp"

#include <algorithm>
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

/// Hands out scratch words, and the bits of words that hold flags. A word is used again once all of it is given back.
class Scratch {
public:
    explicit Scratch(std::uint32_t& lane_words) : lane_words_(lane_words) {}

    Home take(bool packed) {
        if (!packed) return {.word = take_word()};
        if (filling_.bit == word_bits) filling_ = {.word = take_word()};
        // Until it is full, a word counts as a user of its own.
        if (filling_.bit + 1 < word_bits) ++users_[filling_.word];
        return {.word = filling_.word, .bit = filling_.bit++};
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
    std::vector<std::uint32_t> spare_;
    std::unordered_map<std::uint32_t, std::uint32_t> users_;
    Home filling_{.bit = word_bits};
};

} // namespace

Storage::Storage(const Program& program, bool pack)
    : pack_(pack), lane_words_(program.image_words), variables_(program.variables.size()),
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

/// Flags that are set together share a word, so that one store serves them all.
void Storage::place_variables(const Program& program) {
    Scratch scratch(lane_words_);
    for (const Code code : {Code::set, Code::get}) {
        for (const Instruction& instruction : program.code) {
            if (instruction.code != code || variables_[instruction.imm]) continue;
            const Variable& variable = program.variables[instruction.imm];
            const bool packed = pack_ && variable.flag;
            if (packed || variable.kind == Variable::Kind::temporary)
                variables_[instruction.imm] = scratch.take(packed);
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
    std::vector<std::vector<std::pair<std::uint32_t, Home>>> freed_after(program.code.size());
    // A row of bit-sliced flags mixes the lanes, so one vector must not take it for words while another still reads it.
    Scratch words(lane_words_);
    Scratch flags(lane_words_);
    const auto is_packed = [&](std::uint32_t value) { return pack_ && program.code[value].flag; };
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (last_use[i] != none) {
            const Home home = is_packed(i) ? flags.take(true) : words.take(false);
            scratch_[i] = home;
            freed_after[last_use[i]].emplace_back(i, home);
        }
        for (const auto& [value, home] : freed_after[i]) (is_packed(value) ? flags : words).give_back(home);
    }
}

} // namespace replay::kernels
