#include "frontend/config/harness.hpp"

#include "design/netlist/reserved_names.hpp"
#include "design/passes/finish.hpp"
#include "design/passes/validate.hpp"
#include "frontend/config/clocks.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>

namespace replay {

namespace {

void require_width(const Setting& name, std::uint32_t width, std::optional<std::uint32_t> wanted) {
    if (wanted && width != *wanted)
        name.fail("'{}' has a width of {}, but '{}' needs a width of {}", name.literal, width, name.key, *wanted);
}

} // namespace

std::optional<Selection> select_named(std::span<const Element> signals, const Setting& name) {
    const std::string& text = name.text();
    try {
        return find_signal(signals, text);
    } catch (const Error& error) {
        name.fail("{}", error.what());
    }
}

Harness::Harness(const Sources& sources, std::span<const Setting> clocks, Warn warn, Names names)
    : warn_(std::move(warn)) {
    add_clocks(clocks, netlist_);
    first_clock_ = builder_.state(netlist_.clocks[0].reg);
    std::vector<process::OwnClock> own;
    ports_ = import_module(sources, {"", first_clock_, !clocks.empty(), &own}, netlist_, warn_);
    const std::span<const Setting> outside = add_own_clocks(clocks, std::move(own), builder_);
    if (names == Names::used || !clocks.empty()) table_.emplace(netlist_);
    if (netlist_.top.empty()) netlist_.top = sources.top;
    for (std::size_t i = 0; i < outside.size(); ++i)
        drive_from_register(pins(outside[i].at("port"), 1), netlist_.clocks[i].reg, outside[i]);
    for (const Clock& clock : netlist_.clocks) {
        if (const std::string& name = netlist_.registers[clock.reg].name; name.starts_with("$clock"))
            netlist_.signals.push_back(
                {name, clock.reg == netlist_.clocks[0].reg ? first_clock_ : builder_.state(clock.reg)});
    }
}

NetId Harness::probe(const Setting& name, std::optional<std::uint32_t> width) {
    const std::optional<Selection> found = select_named(signals(), name);
    if (!found) {
        std::vector<std::string_view> names;
        for (const Element& signal : signals()) names.emplace_back(signal.name);
        name.fail("{} has no signal '{}'{}", netlist_.top, name.literal, suggestion(name.literal, names));
    }
    require_width(name, found->width, width);
    return builder_.slice(table_->read(builder_, found->ref), found->offset, found->width);
}

std::optional<Pins> Harness::trace_to_port(NetId net, std::uint32_t offset, std::uint32_t width) const {
    // Wires may form a ring, so the walk is bounded.
    for (std::size_t step = 0; step < netlist_.cells.size(); ++step) {
        for (std::size_t port = 0; port < ports_.size(); ++port) {
            const Port& each = ports_[port];
            if (each.direction != Direction::output &&
                net == (each.direction == Direction::input ? each.outside : signal_of(port).net))
                return Pins{port, offset, width};
        }
        const Cell& cell = netlist_.cell(net);
        if ((cell.op != Op::wire && cell.op != Op::slice) || cell.args.empty()) break;
        offset += cell.op == Op::slice ? cell.index : 0;
        net = cell.args[0];
    }
    return {};
}

std::optional<Pins> Harness::pins_of(const Selection& bits) const {
    const SignalTable::Source source = table_->sources[bits.ref.signal];
    if (source.kind != SignalTable::Source::Kind::net) return {};
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (ports_[port].direction != Direction::output && signal_of(port).name == signals()[bits.ref.signal].name)
            return Pins{port, bits.offset, bits.width};
    }
    return trace_to_port(NetId{source.index}, bits.offset, bits.width);
}

Pins Harness::pins(const Setting& name, std::optional<std::uint32_t> width) const {
    const std::optional<Selection> found = select_named(signals(), name);
    std::vector<std::string_view> names;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (ports_[port].direction != Direction::output)
            names.emplace_back(signal_of(port).name);
        else if (found && signal_of(port).name == signals()[found->ref.signal].name)
            name.fail("'{}' is an output of {}, so it cannot be driven", name.literal, netlist_.top);
    }
    const std::optional<Pins> result = found ? pins_of(*found) : std::nullopt;
    if (!result) name.fail("{} has no input port '{}'{}", netlist_.top, name.literal, suggestion(name.literal, names));
    require_width(name, result->width, width);
    return *result;
}

std::vector<Pins> Harness::free_inputs() const {
    std::vector<std::map<std::uint32_t, std::uint32_t>> driven(ports_.size()); // From each start to its end.
    for (const Driver& driver : drivers_) {
        std::uint32_t& end = driven[driver.pins.port][driver.pins.offset];
        end = std::max(end, driver.pins.offset + driver.pins.width);
    }
    std::vector<Pins> result;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (ports_[port].direction != Direction::input) continue;
        driven[port].emplace(netlist_.width(ports_[port].outside), 0);
        std::uint32_t first_free = 0;
        for (const auto& [start, end] : driven[port]) {
            if (start > first_free) result.push_back({port, first_free, start - first_free});
            first_free = std::max(first_free, end);
        }
    }
    return result;
}

std::string Harness::name_of(const Pins& pins) const {
    const Signal& port = signal_of(pins.port);
    const std::uint32_t width = netlist_.width(port.net);
    const auto number = [&](std::uint32_t position) { return port.numbering.number(position, width); };
    if (pins.width == width) return port.name;
    if (pins.width == 1) return std::format("{}[{}]", port.name, number(pins.offset));
    return std::format("{}[{}:{}]", port.name, number(pins.offset + pins.width - 1), number(pins.offset));
}

void Harness::drive(const Pins& pins, NetId value, const Setting& cause, Sharing sharing) {
    for (const Driver& other : drivers_) {
        const bool overlaps = other.pins.port == pins.port && other.pins.offset < pins.offset + pins.width &&
                              pins.offset < other.pins.offset + other.pins.width;
        if (overlaps && (sharing != Sharing::bus || other.sharing != Sharing::bus))
            cause.fail("'{}' is also driven by {}", signal_of(pins.port).name, other.place);
    }
    drivers_.push_back({pins, value, sharing, cause.place});
}

NetId Harness::drive_from_register(const Pins& pins, std::uint32_t reg, const Setting& cause) {
    const NetId value = builder_.state(reg);
    const Signal port = signal_of(pins.port);
    Register& held = netlist_.registers[reg];
    held.origin = port.origin;
    if (ports_[pins.port].direction == Direction::input && pins.width == netlist_.width(port.net)) {
        held.name = port.name;
        held.numbering = port.numbering;
    } else {
        held.name = std::format("$input.{}.{}", port.name, pins.offset);
        netlist_.signals.push_back({held.name, value, {}, port.origin});
    }
    drive(pins, value, cause);
    return value;
}

NetId Harness::hold(const Pins& pins, NetId value, const Setting& cause) {
    const std::uint32_t reg = builder_.add_register({}, Bits(pins.width));
    netlist_.inputs.push_back({reg, value});
    return drive_from_register(pins, reg, cause);
}

Netlist Harness::close() && {
    for (const Pins& pins : free_inputs()) {
        const std::string name = std::string(next_input_prefix) + name_of(pins);
        const std::uint32_t next = builder_.add_register(name, Bits(pins.width));
        if (const Signal& port = signal_of(pins.port); pins.width == netlist_.width(port.net))
            netlist_.registers[next].numbering = port.numbering;
        hold(pins, builder_.state(next), {});
    }

    std::vector<std::optional<NetId>> values(ports_.size());
    std::vector<Bits> driven;
    for (std::size_t port = 0; port < ports_.size(); ++port) driven.emplace_back(netlist_.width(signal_of(port).net));
    for (const auto& [pins, value, sharing, place] : drivers_) {
        driven[pins.port].insert(pins.offset, Bits::ones(pins.width));
        const NetId raised = pins.offset == 0 ? value : builder_.concat({builder_.constant(pins.offset, 0), value});
        const NetId whole = builder_.resize(raised, netlist_.width(ports_[pins.port].outside));
        values[pins.port] = values[pins.port] ? builder_.binary(Op::bit_or, *values[pins.port], whole) : whole;
    }
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (values[port]) builder_.drive(ports_[port].outside, *values[port]);
        if (ports_[port].direction == Direction::inout)
            builder_.drive(ports_[port].outside_enable, builder_.constant(driven[port]));
        if (ports_[port].direction != Direction::input) netlist_.outputs.push_back(ports_[port].signal);
    }
    finish(netlist_);
    validate(netlist_);
    return std::move(netlist_);
}

} // namespace replay
