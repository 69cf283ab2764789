#include "frontend/verilog/assumptions.hpp"

namespace replay {
namespace {

using rtlil::Bit;
using Truth = std::optional<bool>;

/// A reset condition is a short expression.
constexpr int deepest_assumption = 16;

Truth inverted(Truth value, bool invert = true) { return value ? Truth(*value != invert) : value; }

/// OR if `decisive` is true, and otherwise AND.
Truth combine(bool decisive, Truth a, Truth b) {
    if (a == decisive || b == decisive) return decisive;
    return a && b ? Truth(!decisive) : std::nullopt;
}

} // namespace

Assumptions::Assumptions(const Wiring& wiring, rtlil::SigView controls, std::size_t active) : wiring_(wiring) {
    for (std::size_t i = 0; i < controls.size() && i <= active; ++i) assume(controls[i], i == active);
}

void Assumptions::assume(Bit bit, bool level) {
    bit = wiring_.resolve(bit);
    if (rtlil::is_constant(bit)) return;
    values_[bit] = level;
    const auto [cell, offset] = wiring_.output(bit);
    if (cell != nullptr && cell->type == "$not" && !values_.contains(wiring_.resolve(cell->port("A")[offset])))
        assume(cell->port("A")[offset], !level);
}

Bit Assumptions::reduce(Bit bit) {
    bit = wiring_.resolve(bit);
    for (int steps = 0; steps < deepest_assumption; ++steps) {
        const auto next = chosen(bit, 0);
        if (!next) break;
        bit = wiring_.resolve(*next);
    }
    return bit;
}

std::optional<Bit> Assumptions::chosen(Bit bit, int depth) {
    const auto choice = choice_at(wiring_, bit);
    if (!choice) return {};
    for (const auto& [select, arm] : choice->arms) {
        const Truth selected = value(select, depth);
        if (!selected) return {};
        if (*selected) return arm;
    }
    return choice->otherwise;
}

Truth Assumptions::value(Bit bit, int depth) {
    bit = wiring_.resolve(bit);
    if (rtlil::is_constant(bit)) return bit == rtlil::one;
    if (const auto found = values_.find(bit); found != values_.end()) return found->second;
    const auto [cell, offset] = wiring_.output(bit);
    if (cell == nullptr || depth > deepest_assumption) return {};
    const auto next = chosen(bit, depth + 1);
    return values_[bit] = next ? value(*next, depth + 1) : evaluate(*cell, offset, depth + 1);
}

Truth Assumptions::any_is(bool decisive, rtlil::SigView bits, int depth) {
    Truth result = !decisive;
    for (const Bit bit : bits) result = combine(decisive, result, value(bit, depth));
    return result;
}

Truth Assumptions::evaluate(const rtlil::Cell& cell, std::uint32_t offset, int depth) {
    const std::string_view type = cell.type;
    const rtlil::SigView a = cell.port("A");
    const rtlil::SigView b = cell.port("B");
    const auto bit = [&](rtlil::SigView bits, std::size_t at) {
        return at < bits.size() ? value(bits[at], depth) : Truth();
    };
    if (type == "$not" || type == "$pos") return inverted(bit(a, offset), type == "$not");
    if (type == "$and" || type == "$or") return combine(type == "$or", bit(a, offset), bit(b, offset));
    if (offset != 0) return {};
    if (type == "$reduce_and") return any_is(false, a, depth);
    if (type == "$reduce_or" || type == "$reduce_bool" || type == "$logic_not")
        return inverted(any_is(true, a, depth), type == "$logic_not");
    if (type == "$logic_and" || type == "$logic_or")
        return combine(type == "$logic_or", any_is(true, a, depth), any_is(true, b, depth));
    if (type != "$eq" && type != "$eqx" && type != "$ne" && type != "$nex" && type != "$xor") return {};
    Truth differs = false;
    for (std::size_t i = 0; i < (type == "$xor" ? 1 : std::max(a.size(), b.size())); ++i) {
        const Truth right = bit(b, i);
        differs = combine(true, differs, right ? inverted(bit(a, i), *right) : right);
    }
    return inverted(differs, type.starts_with("$eq"));
}

} // namespace replay
