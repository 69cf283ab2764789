#include "kernels/ir/split.hpp"

#include <algorithm>
#include <ranges>

namespace replay::kernels {
namespace {

constexpr std::uint32_t none = UINT32_MAX;

bool sets_image(const Program& program, const Instruction& instruction) {
    return instruction.code == Code::set && program.variables[instruction.imm].kind != Variable::Kind::temporary;
}

std::uint32_t add(Program& program, Instruction instruction) {
    program.code.push_back(std::move(instruction));
    return static_cast<std::uint32_t>(program.code.size() - 1);
}

/// Two variables may swap, so a set never takes its value straight from the image.
void copy_before_setting(Program& program) {
    std::vector<std::uint32_t> order;
    std::vector<std::uint32_t> sets;
    const auto count = static_cast<std::uint32_t>(program.code.size());
    for (std::uint32_t i = 0; i < count; ++i) {
        if (!sets_image(program, program.code[i])) {
            if (program.code[i].code == Code::next_cycle) order.insert(order.end(), sets.begin(), sets.end());
            if (program.code[i].code == Code::next_cycle) sets.clear();
            order.push_back(i);
            continue;
        }
        const Ref value = program.code[i].args[0];
        if (reads_image(program, program[value])) {
            if (program[value].imm == program.code[i].imm) continue;
            order.push_back(add(program, {.code = Code::copy, .flag = program[value].flag, .args = {value}}));
            program.code[i].args[0] = static_cast<Ref>(order.back());
        }
        sets.push_back(i);
    }
    order.insert(order.end(), sets.begin(), sets.end());
    reorder(program, order);
}

/// Each set stands at the end of its section, and goes back to the first place outside all guards and inner loops at
/// which its value is there and the old one is done with.
void hoist_sets(Program& program) {
    const auto count = static_cast<std::uint32_t>(program.code.size());
    std::vector<std::uint32_t> last_use(program.variables.size());
    std::vector<std::vector<std::uint32_t>> sets_after(count);
    std::vector<std::uint32_t> ready_at(count);
    std::uint32_t section = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
        const Instruction& instruction = program.code[i];
        if (instruction.code == Code::cycles || instruction.code == Code::next_cycle) section = i;
        for (const Ref argument : instruction.args) {
            if (reads_image(program, program[argument])) last_use[program[argument].imm] = i;
        }
        ready_at[instruction.code == Code::update ? index_of(instruction.args[0]) : i] = i;
        if (sets_image(program, instruction))
            sets_after[std::max({section, last_use[instruction.imm], ready_at[index_of(instruction.args[0])]})]
                .push_back(i);
    }
    std::vector<std::uint32_t> order;
    std::vector<std::uint32_t> ready;
    int depth = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
        const Code code = program.code[i].code;
        if (!sets_image(program, program.code[i])) order.push_back(i);
        if (code == Code::guard || code == Code::loop) ++depth;
        if (code == Code::guard_end || code == Code::repeat) --depth;
        ready.insert(ready.end(), sets_after[i].begin(), sets_after[i].end());
        if (depth != 0) continue;
        order.insert(order.end(), ready.begin(), ready.end());
        ready.clear();
    }
    reorder(program, order);
}

/// For each loop mark, whether its loop is too large to stay within a part.
std::vector<bool> find_large_loops(const Program& program, std::uint32_t size) {
    std::vector<bool> large(program.code.size());
    std::vector<std::uint32_t> open;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Code code = program.code[i].code;
        if (code == Code::loop || code == Code::cycles) open.push_back(i);
        if (code != Code::repeat && code != Code::next_cycle) continue;
        large[i] = large[open.back()] = code == Code::next_cycle || i - open.back() > size / 2;
        open.pop_back();
    }
    return large;
}

class Cutter {
public:
    Cutter(Program& program, std::uint32_t size) : program_(program), size_(size) {}

    std::vector<std::uint32_t> cut() {
        const std::vector<bool> large = find_large_loops(program_, size_);
        int small_loops = 0;
        for (std::uint32_t i = 0; i < large.size(); ++i) {
            const Instruction instruction = program_.code[i];
            const bool takes_place = instruction.code != Code::constant && !reads_image(program_, instruction);
            if (large[i]) {
                close();
            } else if (takes_place) {
                if (filled_ != none && filled_ >= size_ && small_loops == 0 && instruction.code != Code::guard_end)
                    close();
                if (filled_ == none) open();
                filled_ += 1 + static_cast<std::uint32_t>(instruction.args.size() / 4);
                if (instruction.code == Code::loop) ++small_loops;
                if (instruction.code == Code::repeat) --small_loops;
            }
            order_.push_back(i);
            if (instruction.code == Code::guard) guards_.push_back(instruction);
            if (instruction.code == Code::guard_end) guards_.pop_back();
        }
        close();
        return std::move(order_);
    }

private:
    void open() {
        order_.push_back(add(program_, {.code = Code::part}));
        for (const Instruction& guard : guards_) order_.push_back(add(program_, guard));
        filled_ = 0;
    }

    void close() {
        if (filled_ == none) return;
        for (const Instruction& guard : std::views::reverse(guards_))
            order_.push_back(add(program_, {.code = Code::guard_end, .imm = guard.imm, .args = guard.args}));
        order_.push_back(add(program_, {.code = Code::part_end}));
        filled_ = none;
    }

    Program& program_;
    std::uint32_t size_;
    std::uint32_t filled_ = none; ///< While a part is open.
    std::vector<Instruction> guards_;
    std::vector<std::uint32_t> order_;
};

} // namespace

void split(Program& program, std::uint32_t size) {
    copy_before_setting(program);
    hoist_sets(program);
    reorder(program, Cutter(program, size).cut());
}

} // namespace replay::kernels
