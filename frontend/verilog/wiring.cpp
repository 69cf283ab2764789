#include "frontend/verilog/wiring.hpp"

namespace replay {

using rtlil::Bit;

Wiring::Wiring(const rtlil::Module& module)
    : module_(module), owners_(rtlil::floating + 1), joins_(rtlil::bit_range(0, module.bit_count)),
      first_drivers_(module.bit_count, rtlil::floating) {
    for (std::uint32_t index = 0; index < module.wires.size(); ++index)
        owners_.insert(owners_.end(), module.wires[index].width, index);
    for (const auto& [left, right] : module.connections)
        for (std::size_t i = 0; i < left.size(); ++i) connect(left[i], right[i]);
    for (const auto& [left, right] : module.connections)
        for (std::size_t i = 0; i < left.size(); ++i)
            if (rtlil::is_constant(right[i])) drive(left[i], right[i]);

    for (const rtlil::Cell& cell : module.cells) {
        rtlil::SigView output = cell.port(cell.type == "$memrd_v2" ? "DATA" : "Y");
        if (output.empty()) output = cell.port("Q");
        if (output.empty()) continue;
        if (cell.type == "$buf") {
            const rtlil::SigView input = cell.port("A");
            for (std::size_t i = 0; i < output.size(); ++i) drive(output[i], input[i]);
        } else {
            add_driver(output, sources_[add_source(static_cast<std::uint32_t>(output.size()), &cell)].first);
        }
    }
}

Bit Wiring::joined(Bit bit) const {
    while (!is_source(bit) && joins_[bit] != bit) bit = joins_[bit];
    return bit;
}

/// An assignment is a $buf cell. A connection has no direction, as it may pass through an inout port.
void Wiring::connect(Bit target, Bit value) {
    if (!rtlil::is_constant(target) && !rtlil::is_constant(value)) joins_[joined(target)] = joined(value);
}

void Wiring::drive(Bit target, Bit value) {
    target = joined(target);
    if (rtlil::is_constant(target) || value == rtlil::floating) return;
    if (first_drivers_[target] == rtlil::floating)
        first_drivers_[target] = value;
    else if (first_drivers_[target] != value)
        more_drivers_[target].push_back(value);
}

std::uint32_t Wiring::add_source(std::uint32_t width, const rtlil::Cell* cell) {
    const auto index = static_cast<std::uint32_t>(sources_.size());
    sources_.push_back({.cell = cell, .first = static_cast<Bit>(owners_.size()), .width = width});
    owners_.insert(owners_.end(), width, index);
    return index;
}

void Wiring::add_driver(rtlil::SigView target, Bit first) {
    for (const Bit bit : target) drive(bit, first++);
}

void Wiring::remove_drivers(rtlil::SigView target) {
    for (const Bit bit : target) {
        first_drivers_[joined(bit)] = rtlil::floating;
        more_drivers_.erase(joined(bit));
    }
}

Bit Wiring::resolve(Bit bit, const rtlil::Wire** named) const {
    for (Bit steps = 0; steps < module_.bit_count; ++steps) {
        if (rtlil::is_constant(bit) || is_source(bit)) return bit;
        if (named != nullptr && !wire(bit).name.empty()) *named = &wire(bit);
        bit = joined(bit);
        if (more_drivers_.contains(bit) || fallbacks_.contains(bit)) return bit;
        bit = first_drivers_[bit];
    }
    return rtlil::floating; // Wires that only copy each other.
}

std::vector<Bit> Wiring::drivers(Bit bit) const {
    bit = joined(bit);
    if (first_drivers_[bit] == rtlil::floating) return {};
    std::vector<Bit> all{first_drivers_[bit]};
    if (const auto more = more_drivers_.find(bit); more != more_drivers_.end())
        all.insert(all.end(), more->second.begin(), more->second.end());
    return all;
}

std::optional<Bit> Wiring::fallback(Bit bit) const {
    const auto found = fallbacks_.find(joined(bit));
    return found == fallbacks_.end() ? std::nullopt : std::optional(found->second);
}

std::pair<const rtlil::Cell*, std::uint32_t> Wiring::output(Bit bit) const {
    if (!is_source(bit)) return {};
    const Source& from = sources_[owners_[bit]];
    return {from.cell, bit - from.first};
}

std::optional<Choice> choice_at(const Wiring& wiring, Bit bit) {
    const auto [cell, offset] = wiring.output(bit);
    if (cell == nullptr) return {};
    const rtlil::SigView a = cell->port("A");
    if (cell->type == "$_TBUF_") return Choice{rtlil::floating, {{cell->port("E")[0], a[offset]}}};
    if (cell->type == "$tribuf") return Choice{rtlil::floating, {{cell->port("EN")[0], a[offset]}}};
    if (cell->type != "$mux" && cell->type != "$pmux") return {};
    Choice choice{.otherwise = a[offset]};
    const rtlil::SigView values = cell->port("B");
    for (const Bit select : cell->port("S"))
        choice.arms.emplace_back(select, values[choice.arms.size() * a.size() + offset]);
    return choice;
}

} // namespace replay
