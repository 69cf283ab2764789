#include "kernels/ir/program.hpp"

#include <cassert>

namespace replay::kernels {
namespace {

constexpr std::uint32_t none = UINT32_MAX;

class Liveness {
public:
    explicit Liveness(const Program& program)
        : program_(program), live_(program.code.size()), loop_of_(program.code.size(), none),
          repeat_of_(program.code.size(), none), waiting_sets_(program.variables.size()) {
        std::vector<std::uint32_t> loops{none};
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
        if (index == none || live_[index]) return;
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

void reorder(Program& program, std::span<const std::uint32_t> order) {
    std::vector<std::uint32_t> moved_to(program.code.size(), none);
    std::vector<Instruction> code;
    code.reserve(order.size());
    for (const std::uint32_t from : order) {
        moved_to[from] = static_cast<std::uint32_t>(code.size());
        code.push_back(std::move(program.code[from]));
        for (Ref& argument : code.back().args) {
            assert(moved_to[index_of(argument)] != none);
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
