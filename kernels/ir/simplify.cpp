// The identities that the assembler applies. Operands arrive in canonical order, a constant last.
#include "kernels/ir/assembler.hpp"

#include "kernels/ir/facts.hpp"

#include <algorithm>
#include <bit>

namespace replay::kernels {
namespace {

/// Every bit that a value no larger than `bound` may have.
Word up_to(std::uint64_t bound) { return low_mask(std::bit_width(bound)); }

} // namespace

Word Assembler::possible_result(Code code, Ref a, Ref b) const {
    const std::uint64_t x = possible(a);
    const std::uint64_t y = possible(b);
    const bool fixed = constant_of(b).has_value();
    switch (code) {
    case Code::bit_and: return static_cast<Word>(x & y);
    case Code::bit_or:
    case Code::bit_xor: return static_cast<Word>(x | y);
    case Code::add: return up_to(x + y) & ~low_mask(std::countr_zero(x | y));
    case Code::multiply: return up_to(x * y);
    case Code::multiply_high: return up_to(x * y >> word_bits);
    case Code::divide:
    case Code::remainder: return up_to(x);
    case Code::shift_left: return fixed ? static_cast<Word>(x << y) : up_to(x << std::min<std::uint64_t>(y, 31));
    case Code::shift_right: return fixed ? static_cast<Word>(x >> y) : up_to(x);
    default: return ~Word{0};
    }
}

std::optional<Ref> Assembler::inverted(Ref condition) const {
    const Instruction& instruction = program_[condition];
    if (instruction.flag && instruction.code == Code::bit_xor && constant_of(instruction.args[1]))
        return instruction.args[0];
    return std::nullopt;
}

Ref Assembler::assuming(Ref condition, bool value, Ref ref) {
    if (constant_of(ref) || (!is_flag(ref) && program_[ref].code != Code::select)) return ref;
    const Facts facts(program_, std::array{Condition{.flag = condition, .value = value}});
    while (true) {
        if (const std::optional<bool> known = is_flag(ref) ? facts.decide(ref) : std::nullopt) return flag(*known);
        const std::optional<Ref> passed = facts.passed_on(ref);
        if (!passed) return ref;
        ref = *passed;
    }
}

std::optional<Ref> Assembler::simplify_flags(Code code, Ref a, Ref b) {
    const std::optional<Word> known = constant_of(b);
    if (code == Code::bit_xor) {
        if (known) return *known == 0 ? a : inverted(a);
        if (a == b) return flag(false);
        if (const std::optional<Ref> plain = inverted(a)) return invert(op(code, *plain, b));
        if (const std::optional<Ref> plain = inverted(b)) return invert(op(code, a, *plain));
        return std::nullopt;
    }
    const bool neutral = code == Code::bit_and;
    if (known) return (*known != 0) == neutral ? a : b;
    if (const Ref other = assuming(a, neutral, b); other != b) return op(code, a, other);
    if (const Ref other = assuming(b, neutral, a); other != a) return op(code, other, b);
    const std::optional<Ref> not_a = inverted(a);
    const std::optional<Ref> not_b = inverted(b);
    if (not_a && not_b) return invert(op(neutral ? Code::bit_or : Code::bit_and, *not_a, *not_b));
    return std::nullopt;
}

std::optional<Ref> Assembler::simplify_mask(Ref a, Word mask) {
    if ((possible(a) & ~mask) == 0) return a;
    // A loop, since a chain of terms that the mask hides may be longer than the stack is deep.
    Ref shown = a;
    while ((program_[shown].code == Code::bit_or || program_[shown].code == Code::bit_xor) &&
           (possible(shown) & ~mask) != 0) {
        const Args& terms = program_[shown].args;
        const bool hides_first = (possible(terms[0]) & mask) == 0;
        if (!hides_first && (possible(terms[1]) & mask) != 0) break;
        shown = terms[hides_first ? 1 : 0];
    }
    if (shown != a) return op(Code::bit_and, shown, mask);
    if ((mask & ~possible(a)) != 0) return op(Code::bit_and, a, mask & possible(a));
    return std::nullopt;
}

std::optional<Ref> Assembler::simplify_with_constant(Code code, Ref a, Word b) {
    const Instruction source = program_[a];
    if (source.code == Code::select && constant_of(source.args[1]) && constant_of(source.args[2]))
        return select(source.args[0], op(code, source.args[1], b), op(code, source.args[2], b));
    const std::optional<Word> inner = source.args.size() == 2 ? constant_of(source.args[1]) : std::nullopt;
    if (inner && source.code == code && code <= Code::add) return op(code, source.args[0], op(code, word(*inner), b));

    switch (code) {
    case Code::bit_and: return simplify_mask(a, b);
    case Code::bit_or:
        if ((possible(a) & ~b) == 0) return word(b);
        [[fallthrough]];
    case Code::bit_xor:
    case Code::add: return b == 0 ? std::optional(a) : std::nullopt;
    case Code::subtract: return op(Code::add, a, 0 - b);
    case Code::multiply:
        if (std::has_single_bit(b)) return op(Code::shift_left, a, std::countr_zero(b));
        break;
    case Code::divide:
        if (std::has_single_bit(b)) return op(Code::shift_right, a, std::countr_zero(b));
        break;
    case Code::remainder:
        if (std::has_single_bit(b)) return op(Code::bit_and, a, b - 1);
        break;
    case Code::shift_left:
    case Code::shift_right:
        if (b == 0) return a;
        if (inner && source.code == code)
            return *inner + b < word_bits ? op(code, source.args[0], *inner + b) : word(0);
        if (inner == b && (source.code == Code::shift_left || source.code == Code::shift_right))
            return op(Code::bit_and, source.args[0], code == Code::shift_left ? ~Word{0} << b : ~Word{0} >> b);
        break;
    case Code::signed_shift_right: return b == 0 ? std::optional(a) : std::nullopt;
    case Code::equal:
        if ((b & ~possible(a)) != 0) return flag(false);
        if (b == possible(a) && std::has_single_bit(b)) return invert(op(code, a, 0));
        if (inner && source.code == Code::bit_xor) return op(code, source.args[0], b ^ *inner);
        if (inner && source.code == Code::shift_right)
            return op(code, op(Code::bit_and, source.args[0], ~Word{0} << *inner), b << *inner);
        break;
    case Code::less:
        if (possible(a) < b || b == 0) return flag(b != 0);
        if (b == 1) return op(Code::equal, a, 0);
        break;
    default: break;
    }
    return std::nullopt;
}

std::optional<Ref> Assembler::simplify(Code code, Ref a, Ref b) {
    const std::optional<Word> x = constant_of(a);
    const std::optional<Word> y = constant_of(b);
    if (x && y) {
        const std::optional<Word> result = fold(code, *x, *y);
        if (!result) return std::nullopt;
        return is_flag(a) || code >= Code::equal ? flag(*result != 0) : word(*result);
    }
    if (is_flag(a)) return simplify_flags(code, a, b);
    if (y) return simplify_with_constant(code, a, *y);
    if (code == Code::less && x && *x >= possible(b)) return flag(false);
    if (a == b) {
        if (code == Code::bit_and || code == Code::bit_or) return a;
        if (code == Code::bit_xor || code == Code::subtract) return word(0);
        if (code >= Code::equal) return flag(code == Code::equal);
    }
    for (const auto& [choice, other] : {std::pair(a, b), std::pair(b, a)}) {
        const Instruction source = program_[choice];
        if (source.code != Code::select || (code != Code::bit_and && code != Code::bit_or)) continue;
        const auto all_or_nothing = [&](Ref arm) {
            return constant_of(arm) && (possible(arm) == 0 || (possible(other) & ~possible(arm)) == 0);
        };
        // A mask made from a flag is a choice, and so are two halves of one.
        const bool masks = code == Code::bit_and && all_or_nothing(source.args[1]) && all_or_nothing(source.args[2]);
        const Ref other_set = assuming(source.args[0], true, other);
        const Ref other_clear = assuming(source.args[0], false, other);
        const bool halves = code == Code::bit_or && possible(other_clear) == 0 &&
                            (possible(source.args[1]) == 0 || (constant_of(source.args[1]) && constant_of(other_set)));
        if (masks || halves)
            return select(source.args[0], op(code, source.args[1], other_set), op(code, source.args[2], other_clear));
    }
    return std::nullopt;
}

std::optional<Ref> Assembler::simplify_select(Ref condition, Ref if_set, Ref if_clear) {
    if (const std::optional<Word> known = constant_of(condition)) return *known != 0 ? if_set : if_clear;
    if (if_set == if_clear) return if_set;
    if (const std::optional<Ref> plain = inverted(condition)) return select(*plain, if_clear, if_set);
    const Ref set = assuming(condition, true, if_set);
    const Ref clear = assuming(condition, false, if_clear);
    if (set != if_set || clear != if_clear) return select(condition, set, clear);

    if (is_flag(set)) {
        if (const std::optional<Word> known = constant_of(set))
            return *known != 0 ? either(condition, clear) : both(invert(condition), clear);
        if (const std::optional<Word> known = constant_of(clear))
            return *known != 0 ? either(invert(condition), set) : both(condition, set);
    }
    // Nested choices that share an arm are one choice, which matters most when it is the "hold" of an enable.
    for (const bool outer : {true, false}) {
        const Instruction nested = program_[outer ? set : clear];
        const Ref shared = outer ? clear : set;
        if (nested.code != Code::select || (nested.args[1] != shared && nested.args[2] != shared)) continue;
        if (program_[condition].code == Code::strobe || program_[nested.args[0]].code == Code::strobe) continue;
        const bool inner = nested.args[2] == shared;
        const Ref taken = both(outer ? condition : invert(condition), inner ? nested.args[0] : invert(nested.args[0]));
        return select(taken, nested.args[inner ? 1 : 2], shared);
    }
    return std::nullopt;
}

} // namespace replay::kernels
