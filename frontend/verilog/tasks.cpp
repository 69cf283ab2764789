#include "frontend/verilog/tasks.hpp"

#include "design/netlist/display.hpp"
#include "design/netlist/reserved_names.hpp"
#include "frontend/verilog/assumptions.hpp"

#include <algorithm>

namespace replay {
namespace {

bool is_initial(const rtlil::Cell& print) { return print.flag("TRG_ENABLE") && print.port("TRG").empty(); }

std::string escaped(std::string_view text) {
    std::string result;
    for (const char letter : text) result.append(letter == '%' ? 2 : 1, letter);
    return result;
}

class Tasks {
public:
    Tasks(Importer& importer, const AsyncControls& controls)
        : in_(importer), logic_(importer.logic), controls_(controls) {
        for (std::uint32_t index = 0; index < in_.notes.scopes.size(); ++index)
            scopes_[in_.notes.scopes[index].path] = index;
    }

    void add(const rtlil::Cell& cell) {
        const Marker marker = read_marker(cell, in_.notes);
        const Site& site = *marker.site;
        if (site.kind != SiteKind::print && site.kind != SiteKind::strobe && site.kind != SiteKind::cover) return;
        const std::uint32_t scope = scope_of(marker.path);
        in_.move_to(scope, site.place);
        Emit emit{.trigger = {in_.placement.cycle_clock, true},
                  .enable = in_.net(cell.port("EN")),
                  .ending = site.ending,
                  .reason = site.reason,
                  .origin = in_.origin(scope, site.place)};
        const bool is_clocked = !cell.port("TRG").empty();
        if (is_clocked) emit.trigger = {in_.net(cell.port("TRG")), cell.flag("TRG_POLARITY")};
        if (is_initial(cell)) emit.enable = both(emit.enable, first_cycle());
        if (site.kind == SiteKind::cover) return add_cover(marker, emit);

        set_text(emit, marker);
        emit.when_settled = !is_clocked;
        if (is_clocked && site.kind == SiteKind::strobe) after_assignments(emit, marker.path);
        emit.ring = ring_named(in_.netlist, std::string(display_ring));
        in_.netlist.rings[emit.ring].printed = true;
        in_.netlist.emits.push_back(emit);
        if (controls_.contains(&cell) && site.kind == SiteKind::print) repeat_on_controls(cell, emit);
    }

private:
    NetId both(NetId a, NetId b) { return logic_.binary(Op::bit_and, a, b); }
    NetId first_cycle() { return logic_.equals(logic_.cell(Op::cycle, 64), 0); }

    std::uint32_t scope_of(std::string path) const {
        while (!scopes_.contains(path)) path.erase(path.find('.') == std::string::npos ? 0 : path.rfind('.'));
        return scopes_.at(path);
    }

    /// Constant strings, such as that of %m, go into the format and cost no room in the ring.
    void set_text(Emit& emit, const Marker& marker) {
        std::vector<NetId> payload;
        auto value = marker.values.begin();
        for (const FormatPart& part : marker.site->format) {
            emit.format += escaped(part.text);
            if (part.specifier.empty()) continue;
            const NetId net = in_.net(value->bits);
            if (const Bits* known = logic_.constant_value(net); known != nullptr && part.specifier.ends_with('s')) {
                emit.format += escaped(format_value(part.specifier, *known, false));
            } else {
                emit.format += part.specifier;
                emit.fields.push_back({std::format("value{}", payload.size()), logic_.width(net), value->is_signed});
                payload.push_back(net);
            }
            ++value;
        }
        if (!payload.empty()) emit.payload = logic_.concat(std::move(payload));
    }

    /// A register that takes `next(its value)` at the trigger. Returns its index.
    std::uint32_t add_flop(const std::string& name, std::uint32_t width, const Trigger& trigger,
                           const std::function<NetId(NetId)>& next) {
        const std::uint32_t reg = in_.hidden_register(name, width);
        in_.netlist.flops.push_back({.target = {reg, 0}, .trigger = trigger, .data = next(state(reg))});
        return reg;
    }

    NetId state(std::uint32_t reg) {
        return logic_.cell(Op::state, in_.netlist.registers[reg].initial.width(), {}, reg);
    }

    void add_cover(const Marker& marker, const Emit& when) {
        std::vector<TableHeading>& tables = in_.netlist.tables;
        const auto table = std::ranges::find(tables, cover_table, &TableHeading::name) - tables.begin();
        if (table == std::ssize(tables)) tables.push_back({std::string(cover_table), {{"point", word_bits}}});
        in_.netlist.tallies.push_back({.table = static_cast<std::uint32_t>(table),
                                       .trigger = when.trigger,
                                       .enable = when.enable,
                                       .key = logic_.constant(word_bits, in_.netlist.covers.size())});
        const std::string name = marker.site->reason.empty() ? join_path(marker.path, "cover") : marker.path;
        const std::uint32_t repeat = cover_names_[name]++;
        in_.netlist.covers.push_back(
            {.name = in_.qualified(repeat == 0 ? name : std::format("{}${}", name, repeat)), .origin = when.origin});
    }

    /// A flop turns along with the others of its edge, so its own edges come one round later.
    void after_assignments(Emit& emit, const std::string& path) {
        const std::string name = join_path("strobe", path);
        const NetId asked = state(
            add_flop(name, 1, emit.trigger, [&](NetId old) { return logic_.binary(Op::bit_xor, old, emit.enable); }));
        const std::uint32_t answered = in_.hidden_register(name, 1);
        emit.trigger = {logic_.binary(Op::bit_xor, asked, state(answered)), true};
        emit.enable = logic_.constant(1, 1);
        in_.netlist.flops.push_back({.target = {answered, 0}, .trigger = emit.trigger, .data = asked});
    }

    /// The edge of an asynchronous control runs the process too.
    void repeat_on_controls(const rtlil::Cell& cell, Emit emit) {
        const rtlil::Sig& controls = controls_.at(&cell);
        for (const rtlil::Bit control : controls) {
            if (Assumptions(in_.wiring, {&control, 1}, 0).value(cell.port("EN")[0]) == false) continue;
            emit.trigger = {in_.net(control), true};
            in_.netlist.emits.push_back(emit);
        }
    }

    Importer& in_;
    Builder& logic_;
    const AsyncControls& controls_;
    std::map<std::string, std::uint32_t> scopes_;
    std::map<std::string, std::uint32_t> cover_names_;
};

} // namespace

std::uint32_t ring_named(Netlist& netlist, const std::string& name) {
    const auto index = std::ranges::find(netlist.rings, name, &Ring::name) - netlist.rings.begin();
    if (index == std::ssize(netlist.rings)) netlist.rings.push_back({.name = name});
    return static_cast<std::uint32_t>(index);
}

void import_tasks(Importer& importer, const AsyncControls& controls) {
    for (const rtlil::Cell& cell : importer.module.cells)
        if (cell.type == "$check")
            throw Error("{}: this assertion cannot be simulated where it is; move it into a module",
                        importer.place(cell).text());
    Tasks tasks(importer, controls);
    for (const bool initial : {true, false})
        for (const rtlil::Cell& cell : importer.module.cells)
            if (cell.type == "$print" && is_initial(cell) == initial) tasks.add(cell);
}

} // namespace replay
