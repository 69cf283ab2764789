#include "design/netlist/reserved_names.hpp"
#include "frontend/stimulus/inputs.hpp"
#include "state/image/dump_names.hpp"
#include "support/files.hpp"
#include "support/text/literals.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace replay {

namespace {

/// A port that is looked for in the dump, and its place in a vector of all such ports.
struct Wanted {
    Signal signal;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
};

/// Bits of that vector which a variable gives.
struct Feed {
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
};

/// What the variables of one scope give.
struct Match {
    std::string scope;
    std::multimap<std::uint32_t, Feed> feeds; ///< By code.
    Bits covered;
    std::set<std::string> misfits; ///< Ports with a variable that has no place in them.

    bool has(const Wanted& port) const { return covered.slice(port.offset, port.width) == Bits::ones(port.width); }
};

/// For each of the design's signals, the wanted port that it is, or is an entry of.
std::vector<const Wanted*> ports_of(std::span<const Element> signals, const std::vector<Wanted>& wanted) {
    std::vector<const Wanted*> ports(signals.size());
    for (const Wanted& port : wanted) {
        const std::string& name = port.signal.name;
        if (const Element* whole = find_element(signals, name)) ports[whole - signals.data()] = &port;
        for (auto entry = std::ranges::lower_bound(signals, name + '[', {}, &Element::name);
             entry != signals.end() && entry->name.starts_with(name + '['); ++entry) {
            if (ports[entry - signals.begin()] == nullptr) ports[entry - signals.begin()] = &port;
        }
    }
    return ports;
}

std::string scope_of(const Setting& table, const VcdReader& vcd, std::span<const Element> signals,
                     const std::vector<const Wanted*>& ports) {
    if (const Setting* named = table.find("scope")) {
        const std::string& scope = named->text();
        try {
            require_scope(vcd, scope);
        } catch (const Error& error) {
            named->fail("{}", error.what());
        }
        return scope;
    }
    const TopScope top = find_top_scope(signals, vcd, {ports.begin(), ports.end()});
    if (top.rival)
        table.fail("both '{}' and '{}' in the dump have these inputs; choose one with 'scope'", *top.scope, *top.rival);
    return top.scope.value_or("");
}

Match match_ports(const Setting& table, const VcdReader& vcd, const std::vector<Wanted>& wanted,
                  const Harness& harness) {
    const std::vector<const Wanted*> ports = ports_of(harness.signals(), wanted);
    Match match{.scope = scope_of(table, vcd, harness.signals(), ports),
                .covered = Bits(wanted.back().offset + wanted.back().width)};
    for (const DumpedVariable& one : place_variables(harness.signals(), vcd, {{match.scope}})) {
        const Wanted* port = one.ref ? ports[one.ref->signal] : nullptr;
        if (port != nullptr && !one.offset) match.misfits.insert(port->signal.name);
        if (port == nullptr || !one.offset) continue;
        const std::optional<Pins> pins =
            harness.pins_of({.ref = *one.ref, .offset = *one.offset, .width = one.variable->width});
        if (!pins || harness.signal_of(pins->port).name != port->signal.name) continue;
        match.feeds.emplace(one.variable->code, Feed{port->offset + pins->offset, pins->width});
        match.covered.insert(port->offset + pins->offset, Bits::ones(pins->width));
    }
    return match;
}

/// Turns changes into one value for each cycle: what the inputs held just before its rising edge.
class Sampler {
public:
    /// The last of `wanted` is the first clock.
    Sampler(const std::vector<Wanted>& wanted, const Match& match)
        : known(match.covered.width()), wanted_(wanted), match_(match), now_(match.covered.width()), before_(now_),
          changes_(wanted.size()) {}

    /// With no clock in the dump, edges are at `half_period` femtoseconds and then a period apart.
    void read(VcdReader& vcd, std::uint64_t time_unit, std::uint64_t half_period) {
        const bool has_clock = match_.has(wanted_.back());
        std::optional<std::uint64_t> time;
        const auto edges_until = [&](std::uint64_t moment) {
            return static_cast<std::uint64_t>((Wide{moment} * time_unit + half_period) / (2 * half_period));
        };
        const auto move_to = [&](std::uint64_t next) {
            if (time) end_step(has_clock);
            if (!has_clock && edges_until(next) > cycle_.value) {
                sample();
                cycle_ = {edges_until(next)};
            }
            time = step_time_ = next;
        };
        std::optional<std::uint64_t> start;
        std::optional<std::uint64_t> paused_at;
        std::uint64_t pauses = 0;
        while (const std::optional<VcdChange> change = vcd.next()) {
            // The x that $dumpoff writes is no value of the input.
            if (vcd.paused()) {
                paused_at = paused_at.value_or(change->time);
                continue;
            }
            const std::uint64_t from = std::exchange(paused_at, std::nullopt).value_or(step_time_);
            if (change->time != time) move_to(change->time);
            if (std::exchange(pauses, vcd.pauses()) != vcd.pauses() && start && change->time > from) {
                if (has_clock && !last_rise_) {
                    start.reset();
                    started_ = false;
                } else if (has_clock ? change->time - *last_rise_ >= period_
                                     : edges_until(change->time) > edges_until(from)) {
                    gap = {from, change->time};
                    return;
                }
            }
            start = start.value_or(change->time);
            for (auto [feed, end] = match_.feeds.equal_range(change->code); feed != end; ++feed) {
                now_.insert(feed->second.offset, change->value(feed->second.width));
                if (change->digits.find_first_of("01") != std::string_view::npos)
                    known.set_bit(feed->second.offset, true);
            }
        }
        // A harness may well write its first values one period in. A clock that stands still has had no edges.
        if (start && (has_clock ? period_ != 0 && *start / period_ > 1 && first_rise_ - *start <= period_
                                : edges_until(*start) > 1))
            late_start = start;
        end_step(has_clock);
        edges = has_clock ? cycle_.value : UINT64_MAX;
        sample();
    }

    std::vector<InputEntry> entries;
    std::uint64_t edges = 0;
    std::optional<std::pair<std::uint64_t, std::uint64_t>> gap; ///< The times of a $dumpoff that hides an edge.
    std::optional<std::uint64_t> late_start;                    ///< The first time, if the clock has run before it.
    Cycle end() const { return cycle_; }
    Bits known;                          ///< Marks each feed that has had a bit other than x or z.
    std::map<std::string, Cycle> pulses; ///< For each input that changes and changes back unseen, the first such cycle.

private:
    using Wide = unsigned __int128;

    void end_step(bool has_clock) {
        const std::uint32_t clock = wanted_.back().offset;
        if (has_clock && started_ && !before_.bit(clock) && now_.bit(clock)) {
            if (last_rise_)
                period_ = step_time_ - *last_rise_;
            else
                first_rise_ = step_time_;
            last_rise_ = step_time_;
            sample();
            cycle_ = cycle_ + 1;
        }
        for (std::size_t i = 0; i + 1 < wanted_.size() && now_ != before_; ++i) {
            const Wanted& port = wanted_[i];
            if (now_.slice(port.offset, port.width) != before_.slice(port.offset, port.width) && ++changes_[i] > 1)
                pulses.try_emplace(port.signal.name, cycle_);
        }
        if (!started_) std::ranges::fill(changes_, 0);
        before_ = now_;
        started_ = true;
    }

    void sample() {
        Bits inputs = before_.slice(0, wanted_.back().offset);
        if (entries.empty() ? !inputs.is_zero() : inputs != entries.back().payload)
            entries.push_back({cycle_, std::move(inputs)});
        std::ranges::fill(changes_, 0);
    }

    const std::vector<Wanted>& wanted_;
    const Match& match_;
    Bits now_;
    Bits before_;
    std::vector<std::uint32_t> changes_;
    Cycle cycle_;
    bool started_ = false;
    // In the dump's unit of time.
    std::uint64_t step_time_ = 0;
    std::uint64_t first_rise_ = 0;
    std::optional<std::uint64_t> last_rise_;
    std::uint64_t period_ = 0; ///< 0 until the clock has risen twice.
};

std::vector<InputEntry> read_entries(const Setting& table, const std::vector<Wanted>& wanted, Harness& harness) {
    const Setting& file = table.at("vcd");
    VcdReader vcd(file.path());
    harness.netlist().stimulus_stamp = stamp_of(file.path());
    const Match match = match_ports(table, vcd, wanted, harness);

    std::string missing;
    for (const Wanted& port : std::span(wanted).first(wanted.size() - 1)) {
        if (match.has(port)) continue;
        if (match.misfits.contains(port.signal.name))
            file.fail("{} has the input {} in another width than {}, or in members that cannot be placed; dump structs "
                      "as vectors",
                      file.path().string(), port.signal.name, port.width);
        missing += std::format("{}{} (width {})", missing.empty() ? "" : ", ", port.signal.name, port.width);
    }
    if (!missing.empty())
        file.fail("{}{} lacks these inputs: {}; dump them, or set them in [inputs]", file.path().string(),
                  match.scope.empty() ? "" : ", in scope '" + match.scope + "',", missing);

    const auto time_unit = parse_femtoseconds(vcd.timescale().empty() ? "1ns" : vcd.timescale());
    if (!time_unit) file.fail("the dump's timescale '{}' is not a time", vcd.timescale());
    const Netlist& netlist = harness.netlist();
    const std::string& clock = wanted.back().signal.name;
    if (!match.has(wanted.back()) && !is_generated_name(clock))
        harness.warn()(std::format("the dump has no '{}', so it is sampled by the configured period", clock));
    Sampler sampler(wanted, match);
    sampler.read(vcd, *time_unit, netlist.clocks[0].half_period * netlist.tick_femtoseconds);
    if (const auto gap = sampler.gap)
        file.fail("{} is off from #{} to #{}, so the inputs of those cycles are unknown; dump them without $dumpoff",
                  file.path().string(), gap->first, gap->second);
    if (!table.boolean_or("starts_late", false) && sampler.late_start)
        file.fail("{} starts at #{}, so the inputs of the cycles before are unknown; dump them from time 0, or set "
                  "'starts_late = true' if the design does not depend on them",
                  file.path().string(), *sampler.late_start);
    if (sampler.edges == 0) file.fail("the clock '{}' never rises in {}", clock, file.path().string());
    for (const auto& [name, cycle] : sampler.pulses)
        harness.warn()(std::format("in the dump, '{}' changes more than once in cycle {}; only its last value is used",
                                   name, cycle.value));
    for (std::size_t i = 0; i + 1 < wanted.size(); ++i)
        if (sampler.known.slice(wanted[i].offset, wanted[i].width).is_zero())
            harness.warn()(
                std::format("in the dump, '{}' is x or z throughout, and so reads as 0", wanted[i].signal.name));
    harness.netlist().end_of_dump = sampler.end();
    return std::move(sampler.entries);
}

/// Gives the entry that is due in this cycle, as Op::receive does. The ring has at most one for each cycle.
NetId play_ring(InputRing ring, Harness& harness) {
    Netlist& netlist = harness.netlist();
    Builder& builder = harness.builder();
    const std::uint32_t reg = builder.add_register(std::string(dump_position), Bits(32));
    const NetId position = builder.state(reg);
    netlist.signals.push_back({netlist.registers[reg].name, position});
    const auto index = static_cast<std::uint32_t>(netlist.input_rings.size());
    const NetId entry = builder.cell(Op::receive, ring.width + 1, {position}, index);
    const NetId is_due = builder.slice(entry, ring.width, 1);
    netlist.inputs.push_back({reg, builder.binary(Op::add, position, builder.resize(is_due, 32))});
    netlist.input_rings.push_back(std::move(ring));
    return entry;
}

} // namespace

void add_vcd_stimulus(const Setting& table, Harness& harness) {
    table.allow({"vcd", "scope", "starts_late"});
    const std::vector<Pins> inputs = harness.free_inputs();
    if (inputs.empty()) table.fail("no input is left for the dump to drive");
    for (const Port& port : harness.ports())
        if (port.direction == Direction::inout)
            harness.warn()(std::format("the dump does not drive '{}', which is an inout", port.name));

    Builder& builder = harness.builder();
    std::vector<Wanted> wanted;
    std::map<std::size_t, std::uint32_t> offsets;
    std::uint32_t width = 0;
    for (const Pins& pins : inputs) {
        if (!offsets.emplace(pins.port, width).second) continue;
        const Signal& port = harness.signal_of(pins.port);
        wanted.push_back({port, width, builder.width(port.net)});
        width += wanted.back().width;
    }
    const Netlist& netlist = harness.netlist();
    wanted.push_back({{.name = netlist.registers[netlist.clocks[0].reg].name}, width, 1});

    const NetId entry = play_ring({std::string(dump_ring), width, read_entries(table, wanted, harness)}, harness);
    const NetId is_due = builder.slice(entry, width, 1);
    for (const Pins& pins : inputs) {
        const NetId next = builder.wire(pins.width);
        const NetId held = harness.hold(pins, next, table);
        const NetId dumped = builder.slice(entry, offsets[pins.port] + pins.offset, pins.width);
        builder.drive(next, builder.mux(is_due, held, dumped));
    }
}

} // namespace replay
