#include "frontend/verilog/importer.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

using rtlil::Bit;

/// Deeper logic is reached through wires and the pending list, which bounds the stack.
constexpr int max_depth = 200;

} // namespace

Bits constant_bits(rtlil::SigView bits) {
    Bits value(static_cast<std::uint32_t>(bits.size()));
    for (std::uint32_t i = 0; i < bits.size(); ++i) value.set_bit(i, bits[i] == rtlil::one);
    return value;
}

Importer::Importer(const rtlil::Module& module, const Notes& notes, const Placement& placement, Netlist& netlist,
                   const Warn& warn)
    : module(module), notes(notes), placement(placement), netlist(netlist), logic(netlist, Builder::Mode::folding),
      wiring(module), warn_(warn) {
    for (const ScopeNote& scope : notes.scopes) {
        const bool is_top = qualified(scope.path).empty();
        if (!is_top) netlist.scopes.emplace_back();
        scopes_.push_back(is_top ? 0 : static_cast<std::uint32_t>(netlist.scopes.size() - 1));
        netlist.scopes[scopes_.back()] = {qualified(scope.path), scope.module};
    }
    for (std::uint32_t index = 0; index < netlist.files.size(); ++index) files_[netlist.files[index]] = index;
    // An assignment of a constant leaves no cell, and bisect has to see that it was edited.
    for (const Place& line : notes.lines) {
        if (line.code.find('=') != std::string::npos) origin(0, line);
    }
}

NetId Importer::net(rtlil::SigView bits) {
    if (bits.empty()) return logic.constant(1, 0);
    rtlil::Sig resolved;
    for (const Bit bit : bits) resolved.push_back(wiring.resolve(bit));
    std::vector<NetId> parts;
    for (std::size_t at = 0; at < bits.size();) {
        Run run = first_run(rtlil::SigView(resolved).subspan(at), bits[at]);
        while (at + run.width < bits.size() && resolved[at + run.width] == resolved[at + run.width - 1]) ++run.width;
        parts.push_back(logic.resize(run.net, static_cast<std::uint32_t>(run.width), true));
        at += run.width;
    }
    return logic.concat(std::move(parts));
}

Importer::Run Importer::first_run(rtlil::SigView resolved, Bit unresolved) {
    const Bit first = resolved[0];
    if (rtlil::is_constant(first)) {
        const rtlil::SigView run(resolved.begin(), std::ranges::find_if_not(resolved, rtlil::is_constant));
        return {logic.constant(constant_bits(run)), run.size()};
    }
    if (!wiring.is_source(first)) return {bus_bit(first), 1};

    const std::uint32_t index = wiring.source_index(first);
    const std::uint32_t offset = first - wiring.source(index).first;
    const std::size_t limit = std::min<std::size_t>(resolved.size(), wiring.source(index).width - offset);
    std::uint32_t width = 1;
    while (width < limit && resolved[width] == first + width) ++width;
    const rtlil::Wire* named = nullptr;
    wiring.resolve(unresolved, &named);
    return {logic.slice(source_net(index, named), offset, width), width};
}

NetId Importer::source_net(std::uint32_t index, const rtlil::Wire* named) {
    if (const auto found = source_nets_.find(index); found != source_nets_.end()) return found->second;
    const rtlil::Cell& cell = *wiring.source(index).cell;
    const std::uint32_t scope = named == nullptr ? scope_ : note(named->name).scope;
    const bool in_loop = building_.contains(index);
    if (in_loop || building_.size() > max_depth) {
        const NetId wire = logic.wire(wiring.source(index).width);
        if (!in_loop) later([=, this, &cell] { logic.drive(wire, build_cell(cell, scope)); });
        return source_nets_[index] = wire;
    }
    building_.insert(index);
    const NetId value = build_cell(cell, scope);
    building_.erase(index);
    const auto [entry, added] = source_nets_.try_emplace(index, value);
    if (!added) logic.drive(entry->second, value);
    return entry->second;
}

NetId Importer::build_cell(const rtlil::Cell& cell, std::uint32_t scope) {
    const auto [outer_scope, outer_place] = std::pair(scope_, place_);
    move_to(scope, cell.line == 0 ? place_ : place(cell));
    const NetId value = cell.port("Y").empty() ? import_state(cell) : lower_cell(*this, cell);
    move_to(outer_scope, outer_place);
    return value;
}

/// A floating driver gives 0, so the one that is enabled shows through an OR.
NetId Importer::bus_bit(Bit bit) {
    if (const auto found = buses_.find(bit); found != buses_.end()) return found->second;
    const NetId wire = buses_[bit] = logic.wire(1);
    later([=, this] {
        NetId value = logic.constant(1, 0);
        NetId driven = value;
        std::set<NetId> always_on;
        for (const Bit driver : wiring.drivers(bit)) {
            const NetId active = is_driven(driver);
            if (active == logic.constant(1, 1)) always_on.insert(net(driver));
            value = logic.binary(Op::bit_or, value, net(driver));
            driven = logic.binary(Op::bit_or, driven, active);
        }
        if (const std::string& name = wiring.wire(bit).name; always_on.size() > 1 && !name.empty()) {
            if (!note(name).is_net)
                throw Error("{}: several processes drive '{}'; assign it in one", note(name).place.text(), name);
            warn(note(name).place, std::format("'{}' has several drivers; it is 1 whenever any of them is", name));
        }
        if (const auto fallback = wiring.fallback(bit)) value = logic.mux(driven, net(*fallback), value);
        logic.drive(wire, value);
    });
    return wire;
}

NetId Importer::is_driven(Bit bit, int depth) {
    // Real tri-state drivers are shallow, and the limit ends loops.
    constexpr int max_driver_depth = 12;
    bit = wiring.resolve(bit);
    if (rtlil::is_constant(bit) || depth > max_driver_depth) return logic.constant(1, bit == rtlil::floating ? 0 : 1);
    if (!wiring.is_source(bit)) {
        NetId driven = logic.constant(1, wiring.fallback(bit) ? 1 : 0);
        for (const Bit driver : wiring.drivers(bit))
            driven = logic.binary(Op::bit_or, driven, is_driven(driver, depth + 1));
        return driven;
    }
    const auto choice = choice_at(wiring, bit);
    if (!choice) return logic.constant(1, 1);
    NetId driven = is_driven(choice->otherwise, depth + 1);
    for (const auto& [select, value] : choice->arms) {
        const NetId selected = net(select);
        driven = logic.mux(selected, driven, is_driven(value, depth + 1));
    }
    return driven;
}

NetId Importer::enable(Bit bit) {
    bit = wiring.resolve(bit);
    if (const auto found = enables_.find(bit); found != enables_.end()) return found->second;
    if (enable_depth_ > max_depth) return net(bit);
    ++enable_depth_;
    const auto [cell, offset] = wiring.output(bit);
    NetId value{};
    if (const auto choice = choice_at(wiring, bit)) {
        value = enable(choice->otherwise);
        for (const auto& [select, arm] : choice->arms) {
            const NetId selected = net(select);
            value = logic.mux(selected, value, enable(arm));
        }
    } else if (cell != nullptr && cell->type == "$demux" && cell->port("A").size() > 1) {
        const rtlil::SigView input = cell->port("A");
        const NetId selected = logic.equals(net(cell->port("S")), offset / input.size());
        value = logic.binary(Op::bit_and, selected, enable(input[offset % input.size()]));
    } else {
        value = net(bit);
    }
    --enable_depth_;
    return enables_[bit] = value;
}

std::vector<std::pair<NetId, std::uint32_t>> Importer::enable_runs(rtlil::SigView bits) {
    std::vector<std::pair<NetId, std::uint32_t>> runs;
    for (const Bit bit : bits) {
        const NetId value = enable(bit);
        if (runs.empty() || runs.back().first != value) runs.emplace_back(value, 0);
        ++runs.back().second;
    }
    return runs;
}

Bit Importer::add_source(NetId value) {
    const std::uint32_t index = wiring.add_source(logic.width(value));
    source_nets_[index] = value;
    return wiring.source(index).first;
}

void Importer::drive(rtlil::SigView target, NetId value) {
    wiring.remove_drivers(target);
    wiring.add_driver(target, add_source(logic.resize(value, static_cast<std::uint32_t>(target.size()))));
}

void Importer::run_pending() {
    for (; !pending_.empty(); pending_.pop_front()) pending_.front()();
}

std::uint32_t Importer::hidden_register(const std::string& name, std::uint32_t width) {
    const std::string numbered = std::format("${}.{}", name, hidden_names_[name]++);
    const std::uint32_t reg = logic.add_register(qualified(numbered), Bits(width));
    netlist.signals.push_back({qualified(numbered), logic.state(reg), {}, netlist.registers[reg].origin});
    return reg;
}

const VariableNote& Importer::note(const std::string& name) const {
    static const VariableNote unlisted{.temporary = true};
    const auto found = notes.variables.find(name);
    return found == notes.variables.end() ? unlisted : found->second;
}

Place Importer::place(const rtlil::Cell& cell) const {
    return cell.line == 0 ? Place{} : notes.lines.at(cell.line - 1);
}

Origin Importer::origin(std::uint32_t scope, const Place& place) {
    const auto [file, added] = files_.try_emplace(place.file, static_cast<std::uint32_t>(netlist.files.size()));
    if (added) netlist.files.push_back(place.file);
    if (!place.code.empty()) netlist.lines.try_emplace({file->second, place.line}, place.code);
    return {.scope = scopes_[scope], .file = file->second, .line = place.line};
}

void Importer::move_to(std::uint32_t scope, const Place& place) {
    scope_ = scope;
    place_ = place;
    logic.set_origin(origin(scope, place));
}

void Importer::move_to_arm(const rtlil::Cell& choice, Bit select) {
    const rtlil::Cell* test = wiring.output(wiring.resolve(select)).first;
    const bool is_of_arm = test != nullptr && test->name.find("$procmux$") != std::string_view::npos &&
                           (test->type == "$eq" || test->type == "$reduce_or");
    if (const rtlil::Cell& cell = is_of_arm ? *test : choice; cell.line != 0) move_to(scope_, place(cell));
}

void Importer::warn(const Place& place, const std::string& text) {
    const std::string line = place.text() + ": " + text;
    if (warned_.insert(line).second) warn_(line);
}

} // namespace replay
