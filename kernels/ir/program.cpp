#include "kernels/ir/program.hpp"

#include <algorithm>
#include <cassert>

namespace replay::kernels {
namespace {

constexpr std::uint32_t nowhere = UINT32_MAX;

class Liveness {
public:
    explicit Liveness(const Program& program)
        : program_(program), live_(program.code.size()), loop_of_(program.code.size(), nowhere),
          repeat_of_(program.code.size(), nowhere), waiting_sets_(program.variables.size()) {
        std::vector<std::uint32_t> loops{nowhere};
        bool in_cycle = false;
        for (std::uint32_t i = 0; i < program.code.size(); ++i) {
            const Instruction& instruction = program.code[i];
            loop_of_[i] = loops.back();
            switch (instruction.code) {
            case Code::loop: loops.push_back(i); break;
            case Code::repeat:
                repeat_of_[loops.back()] = i;
                loops.pop_back();
                break;
            case Code::cycles:
            case Code::next_cycle: in_cycle = !in_cycle; [[fallthrough]];
            case Code::store:
            case Code::emit: mark(i); break;
            case Code::set:
                if (matters_unread(instruction.imm, in_cycle))
                    mark(i);
                else
                    waiting_sets_[instruction.imm].push_back(i);
                break;
            default: break;
            }
        }
        while (!work_.empty()) follow();
    }

    bool operator[](std::uint32_t index) const { return live_[index]; }

private:
    bool matters_unread(std::uint32_t variable, bool in_cycle) const {
        const Variable::Kind kind = program_.variables[variable].kind;
        return kind == Variable::Kind::image || (kind == Variable::Kind::derived && !in_cycle);
    }

    void mark(std::uint32_t index) {
        if (index == nowhere || live_[index]) return;
        live_[index] = true;
        work_.push_back(index);
    }

    void follow() {
        const std::uint32_t index = work_.back();
        work_.pop_back();
        const Instruction& instruction = program_.code[index];
        for (const Ref argument : instruction.args) mark(index_of(argument));
        if (instruction.code != Code::constant) mark(loop_of_[index]);
        mark(repeat_of_[index]);
        if (instruction.code != Code::get) return;
        for (const std::uint32_t set : waiting_sets_[instruction.imm]) mark(set);
    }

    const Program& program_;
    std::vector<bool> live_;
    std::vector<std::uint32_t> loop_of_;
    std::vector<std::uint32_t> repeat_of_;
    std::vector<std::vector<std::uint32_t>> waiting_sets_; ///< Live once their variable is read.
    std::vector<std::uint32_t> work_;
};

} // namespace

std::optional<Word> fold(Code code, Word a, Word b) {
    switch (code) {
    case Code::bit_and: return a & b;
    case Code::bit_or: return a | b;
    case Code::bit_xor: return a ^ b;
    case Code::add: return a + b;
    case Code::subtract: return a - b;
    case Code::multiply: return a * b;
    case Code::multiply_high: return static_cast<Word>(std::uint64_t{a} * b >> word_bits);
    case Code::divide: return b == 0 ? 0 : a / b;
    case Code::remainder: return b == 0 ? 0 : a % b;
    case Code::shift_left: return a << b % word_bits;
    case Code::shift_right: return a >> b % word_bits;
    case Code::signed_shift_right: return static_cast<Word>(static_cast<std::int32_t>(a) >> b % word_bits);
    case Code::equal: return Word{a == b};
    case Code::less: return Word{a < b};
    case Code::signed_less: return Word{static_cast<std::int32_t>(a) < static_cast<std::int32_t>(b)};
    default: return std::nullopt;
    }
}

std::size_t cycle_size(const Program& program) {
    const auto first = std::ranges::find(program.code, Code::cycles, &Instruction::code);
    const auto last = std::ranges::find(program.code, Code::next_cycle, &Instruction::code);
    return static_cast<std::size_t>(
        std::count_if(first, last, [](const Instruction& instruction) { return instruction.code != Code::constant; }));
}

void reorder(Program& program, std::span<const std::uint32_t> order) {
    std::vector<std::uint32_t> moved_to(program.code.size(), nowhere);
    std::vector<Instruction> code;
    code.reserve(order.size());
    for (const std::uint32_t from : order) {
        moved_to[from] = static_cast<std::uint32_t>(code.size());
        code.push_back(std::move(program.code[from]));
        for (Ref& argument : code.back().args) {
            assert(moved_to[index_of(argument)] != nowhere);
            argument = static_cast<Ref>(moved_to[index_of(argument)]);
        }
    }
    program.code = std::move(code);
}

void prune(Program& program) {
    const Liveness live(program);
    std::vector<std::uint32_t> order;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        if (live[i]) order.push_back(i);
    }
    reorder(program, order);
}

} // namespace replay::kernels
