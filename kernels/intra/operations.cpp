#include "kernels/intra/operations.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <unordered_map>

namespace replay::kernels {
namespace {

constexpr Word ones = ~Word{0};

layers::Work work_of(Code code) {
    switch (code) {
    case Code::load: return layers::load;
    case Code::load_rom: return layers::load_rom;
    case Code::load_input: return layers::load_input;
    case Code::add: return layers::add;
    case Code::subtract: return layers::subtract;
    case Code::multiply: return layers::multiply;
    case Code::multiply_high: return layers::multiply_high;
    case Code::divide: return layers::divide;
    case Code::remainder: return layers::remainder;
    case Code::shift_left: return layers::shift_left;
    case Code::shift_right: return layers::shift_right;
    case Code::signed_shift_right: return layers::signed_shift_right;
    case Code::mix_low: return layers::mix_low;
    case Code::mix_high: return layers::mix_high;
    case Code::less: return layers::less;
    case Code::signed_less: return layers::signed_less;
    case Code::parity: return layers::parity;
    default: assert(code == Code::divide64); return layers::divide64;
    }
}

/// The bitwise and of two operands.
struct Pair {
    Operand first;
    Operand second;
};

class Mapper {
public:
    Mapper(const Program& program, Word rom_start)
        : program_(program), rom_start_(rom_start), pairs_(program.code.size()) {
        result_.nodes.resize(program.code.size());
        result_.values.resize(program.code.size());
    }

    Operations run() {
        for (now_ = 0; now_ < program_.code.size(); ++now_) {
            if (has_value(program_.code[now_].code)) result_.values[now_] = map(program_.code[now_]);
        }
        return std::move(result_);
    }

private:
    Operand constant(Word value) {
        const auto [entry, added] = constants_.try_emplace(value, static_cast<std::uint32_t>(result_.nodes.size()));
        if (added) result_.nodes.push_back({.kind = Node::Kind::constant, .value = value});
        return {.node = entry->second};
    }

    std::optional<Word> constant_of(const Operand& operand) const {
        const Node& node = result_.nodes[operand.node];
        if (node.kind != Node::Kind::constant) return std::nullopt;
        return operand.inverted ? ~node.value : node.value;
    }

    /// The same value, from earlier operands if it is the and of two.
    Pair as_pair(const Operand& operand) {
        const bool has_pair = !operand.inverted && operand.node < pairs_.size() && pairs_[operand.node];
        return has_pair ? *pairs_[operand.node] : Pair{operand, constant(ones)};
    }

    /// Some bits of a value, rotated. Masks and rotations in a row become one.
    Pair field(const Operand& of, std::uint32_t rotation, Word mask) {
        Pair inner = as_pair(of);
        if (!constant_of(inner.second)) inner = {of, constant(ones)};
        inner.first.rotation = static_cast<std::uint8_t>((inner.first.rotation + rotation) % word_bits);
        return {inner.first, constant(mask & std::rotl(*constant_of(inner.second), static_cast<int>(rotation)))};
    }

    Node operation(Word work, const Pair& left, const Pair& right, bool inverted = false) const {
        Node node{.kind = Node::Kind::operation,
                  .inverted = inverted,
                  .value = work,
                  .operands = {left.first, left.second, right.first, right.second}};
        for (const Operand& operand : node.operands)
            node.depth = std::max(node.depth, result_.nodes[operand.node].depth + 1);
        return node;
    }

    Operand define(const Node& node) {
        result_.nodes[now_] = node;
        return {.node = now_};
    }

    Operand define(const Pair& pair) {
        pairs_[now_] = pair;
        return define(operation(layers::both_pairs, pair, {constant(ones), constant(ones)}));
    }

    Operand both(const Operand& a, const Operand& b) {
        if (const std::optional<Word> mask = constant_of(b); mask && constant_of(as_pair(a).second))
            return define(field(a, 0, *mask));
        pairs_[now_] = {a, b};
        const Node direct = operation(layers::both_pairs, as_pair(a), as_pair(b));
        const Node dual = operation(layers::either_pair, as_pair(~a), as_pair(~b), true);
        return define(dual.depth < direct.depth ? dual : direct);
    }

    Operand select(const Operand& flag, const Operand& a, const Operand& b) {
        if (constant_of(b) == 0) return both(flag, a);
        if (constant_of(a) == 0) return both(~flag, b);
        return define(operation(layers::either_pair, {flag, a}, {~flag, b}));
    }

    Operand map(const Instruction& instruction) {
        const Code code = instruction.code;
        if (code == Code::constant) return constant(instruction.flag ? 0 - instruction.imm : instruction.imm);
        if (code == Code::get) return define({.kind = Node::Kind::variable, .value = instruction.imm});
        std::array<Operand, 4> args;
        args.fill(constant(ones));
        std::ranges::transform(instruction.args, args.begin(), [&](Ref ref) { return result_.values[index_of(ref)]; });
        const auto [a, b, c, d] = args;
        const std::optional<Word> known = constant_of(b);
        switch (code) {
        case Code::copy: return a;
        case Code::bit_and: return both(a, b);
        case Code::bit_or: return ~both(~a, ~b);
        case Code::bit_xor: return known == ones ? ~a : define(operation(layers::either_pair, {a, ~b}, {~a, b}));
        case Code::select: return select(a, b, c);
        case Code::equal: return define(operation(layers::equal_pairs, as_pair(a), as_pair(b)));
        case Code::load:
        case Code::load_input: args[1] = constant(instruction.imm); break;
        case Code::load_rom: args[1] = constant(rom_start_ + instruction.imm); break;
        case Code::shift_left:
            if (known) return define(field(a, *known, ones << *known));
            break;
        case Code::shift_right:
            if (known) return define(field(a, word_bits - *known, ones >> *known));
            break;
        default: break;
        }
        return define(operation(work_of(code) + (code == Code::divide64 ? instruction.imm : 0), {a, args[1]}, {c, d}));
    }

    const Program& program_;
    Word rom_start_;
    Operations result_;
    std::vector<std::optional<Pair>> pairs_; ///< For each node that is one.
    std::unordered_map<Word, std::uint32_t> constants_;
    std::uint32_t now_ = 0;
};

} // namespace

Operations to_operations(const Program& program, Word rom_start) { return Mapper(program, rom_start).run(); }

} // namespace replay::kernels
