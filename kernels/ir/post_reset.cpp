#include "kernels/ir/post_reset.hpp"

#include "kernels/ir/in_context.hpp"
#include "state/image/layout.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

/// A later event in the stimulus is not worth waiting for.
constexpr Word latest_first_cycle = 1U << 16;
/// How long a reset may take to spread, and its end likewise.
constexpr Word spreading_cycles = 24;

struct Range {
    Word least = 0;
    Word most = 0;
    bool is_fixed() const { return least == most; }
    bool operator==(const Range&) const = default;
};

Range exactly(Word value) { return {.least = value, .most = value}; }

std::optional<Range> range_of(Code code, const Range& a, const Range& b, Word possible) {
    if (a.is_fixed() && b.is_fixed()) {
        const std::optional<Word> value = fold(code, a.least, b.least);
        return value ? std::optional(exactly(*value)) : std::nullopt;
    }
    const bool apart = a.most < b.least || b.most < a.least;
    switch (code) {
    case Code::bit_and: return Range{.most = std::min(a.most, b.most)};
    case Code::bit_or: return Range{.least = std::max(a.least, b.least), .most = possible};
    case Code::add:
    case Code::subtract: {
        const Word step = code == Code::add ? b.least : 0 - b.least;
        const Range moved{.least = a.least + step, .most = a.most + step};
        return b.is_fixed() && moved.least <= moved.most ? std::optional(moved) : std::nullopt;
    }
    case Code::equal: return apart ? std::optional(exactly(0)) : std::nullopt;
    case Code::less:
        return a.most < b.least || a.least >= b.most ? std::optional(exactly(Word{a.most < b.least})) : std::nullopt;
    default: return std::nullopt;
    }
}

/// Runs cycles on what little is known of the image.
class Knowledge {
public:
    explicit Knowledge(const Program& program) : program_(program), values_(program.code.size()) {
        for (std::uint32_t i = 0; i < program.variables.size(); ++i) {
            variables_.push_back(unknown(i));
            const Variable& variable = program.variables[i];
            if (variable.kind != Variable::Kind::image) continue;
            if (variable.offset == image_word::cycle) cycle_ = i;
            if (variable.offset == image_word::cycle + 1) cycle_high_ = i;
        }
        for (std::uint32_t i = 0; i < program.code.size(); ++i) {
            const Instruction& instruction = program.code[i];
            values_[i] =
                instruction.code == Code::constant ? exactly(instruction.imm) : Range{.most = instruction.possible};
            if (instruction.code == Code::cycles) first_ = i;
            if (instruction.code == Code::next_cycle) end_ = i;
        }
    }

    /// The cycle after which the stimulus no longer looks at the cycle's number, as far as can be seen.
    Word end_of_start() const {
        Word first = 1;
        for (const Instruction& instruction : program_.code) {
            if (instruction.code != Code::less && instruction.code != Code::equal) continue;
            for (std::size_t i = 0; i < 2; ++i) {
                const Instruction& bound = program_[instruction.args[1 - i]];
                if (is_near_cycle(instruction.args[i]) && bound.code == Code::constant &&
                    bound.imm < latest_first_cycle)
                    first = std::max(first, bound.imm + 2);
            }
        }
        return first;
    }

    void run_cycle(Word cycle) { variables_ = step(exactly(cycle), exactly(0)); }

    /// Forgets all that some later cycle could make untrue.
    void keep_lasting(Word first_cycle) {
        for (bool changed = true; changed;) {
            const std::vector<Range> next = step({.least = first_cycle, .most = ~Word{0} - 1}, unknown(cycle_high_));
            changed = false;
            for (std::uint32_t i = 0; i < next.size(); ++i) {
                if (!variables_[i].is_fixed() || variables_[i] == next[i]) continue;
                variables_[i] = unknown(i);
                changed = true;
            }
        }
    }

    std::optional<Word> value(std::uint32_t instruction) const { return fixed(values_[instruction]); }
    std::optional<Word> variable(std::uint32_t variable) const { return fixed(variables_[variable]); }

private:
    static std::optional<Word> fixed(const Range& range) {
        return range.is_fixed() ? std::optional(range.least) : std::nullopt;
    }

    Range unknown(std::uint32_t variable) const { return {.most = program_.variables[variable].possible}; }

    /// The cycle, or the one before, which logic sees until the inputs change.
    bool is_near_cycle(Ref ref) const {
        const Instruction& instruction = program_[ref];
        if (instruction.code == Code::subtract) return is_near_cycle(instruction.args[0]);
        return instruction.code == Code::get && instruction.imm == cycle_;
    }

    std::vector<Range> step(const Range& cycle, const Range& cycle_high) {
        variables_[cycle_] = cycle;
        variables_[cycle_high_] = cycle_high;
        std::vector<Range> next = variables_;
        for (std::uint32_t i = first_; i < end_; ++i) {
            const Instruction& instruction = program_.code[i];
            if (has_value(instruction.code)) values_[i] = evaluate(instruction);
            if (instruction.code != Code::set || program_.variables[instruction.imm].kind != Variable::Kind::image)
                continue;
            const Range& value = values_[index_of(instruction.args[0])];
            next[instruction.imm] = value.is_fixed() ? value : unknown(instruction.imm);
        }
        return next;
    }

    Range evaluate(const Instruction& instruction) const {
        const auto argument = [&](std::size_t i) -> const Range& { return values_[index_of(instruction.args[i])]; };
        const Range any{.most = instruction.possible};
        if (instruction.code == Code::constant) return exactly(instruction.imm);
        if (instruction.code == Code::get) return variables_[instruction.imm];
        if (instruction.code == Code::select) {
            if (argument(0).is_fixed()) return argument(argument(0).least != 0 ? 1 : 2);
            return {.least = std::min(argument(1).least, argument(2).least),
                    .most = std::max(argument(1).most, argument(2).most)};
        }
        if (instruction.args.size() != 2) return any;
        return range_of(instruction.code, argument(0), argument(1), instruction.possible).value_or(any);
    }

    const Program& program_;
    std::vector<Range> variables_;
    std::vector<Range> values_;
    std::uint32_t cycle_ = 0;
    std::uint32_t cycle_high_ = 0;
    std::uint32_t first_ = 0;
    std::uint32_t end_ = 0;
};

Program fold_known(const Program& program, const Knowledge& knowledge) {
    Program result = program;
    result.code.clear();
    Assembler as(result);
    std::vector<Ref> moved_to(program.code.size());
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Instruction& instruction = program.code[i];
        if (instruction.code == Code::set && knowledge.variable(instruction.imm)) continue;
        std::optional<Word> known = has_value(instruction.code) ? knowledge.value(i) : std::nullopt;
        if (instruction.code == Code::get) known = knowledge.variable(instruction.imm);
        if (known) {
            moved_to[i] = instruction.flag ? as.flag(*known != 0) : as.word(*known);
            continue;
        }
        Args args = instruction.args;
        for (Ref& argument : args) argument = moved_to[index_of(argument)];
        const bool never = !has_value(instruction.code) && instruction.code != Code::set &&
                           !is_loop_mark(instruction.code) && as.possible(args[0]) == 0;
        if (!never) moved_to[i] = rewrite(as, instruction, std::move(args));
    }
    prune(result);
    return result;
}

} // namespace

PostReset specialise(const Program& program) {
    Knowledge knowledge(program);
    PostReset post_reset{.first_cycle = knowledge.end_of_start()};
    for (Word cycle = 0; cycle < post_reset.first_cycle + spreading_cycles; ++cycle) {
        if (cycle == spreading_cycles) cycle = std::max(cycle, post_reset.first_cycle - 1);
        knowledge.run_cycle(cycle);
    }
    knowledge.keep_lasting(post_reset.first_cycle);
    for (std::uint32_t i = 0; i < program.variables.size(); ++i) {
        const std::optional<Word> value = knowledge.variable(i);
        if (value && program.variables[i].kind == Variable::Kind::image)
            post_reset.fixed.push_back({.offset = program.variables[i].offset, .value = *value});
    }
    post_reset.program = simplify_in_context(fold_known(program, knowledge));
    return post_reset;
}

} // namespace replay::kernels
