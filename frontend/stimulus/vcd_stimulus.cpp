#include "design/netlist/reserved_names.hpp"
#include "frontend/stimulus/inputs.hpp"
#include "support/text/literals.hpp"
#include "support/text/spelling.hpp"
#include "support/text/vcd_reader.hpp"

#include <algorithm>
#include <set>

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
    std::size_t wanted = 0;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
};

/// The position in the port of the variable's least significant bit, if it is the port or a part of it.
std::optional<std::uint32_t> position_in(const Wanted& port, const VcdVariable& variable) {
    if (variable.name != port.signal.name) return {};
    if (variable.width == port.width) return 0;
    if (!variable.range) return {};
    const auto high = port.signal.numbering.position(variable.range->first, port.width);
    const auto low = port.signal.numbering.position(variable.range->second, port.width);
    return high && low && *high >= *low ? low : std::nullopt;
}

/// What the variables of one scope give.
struct Match {
    std::string scope;
    std::multimap<std::uint32_t, Feed> feeds; ///< By code.
    Bits covered;

    bool has(const Wanted& port) const { return covered.slice(port.offset, port.width) == Bits::ones(port.width); }
    /// The codes that feed each bit, which tell whether two scopes show the same wires.
    auto wires() const {
        std::set<std::pair<std::uint32_t, std::uint32_t>> result;
        for (const auto& [code, feed] : feeds) result.emplace(code, feed.offset);
        return result;
    }
};

std::vector<Match> match_scopes(const VcdReader& vcd, const std::vector<Wanted>& wanted) {
    std::multimap<std::string_view, std::size_t> by_name;
    for (std::size_t i = 0; i < wanted.size(); ++i) by_name.emplace(wanted[i].signal.name, i);
    std::map<std::string, Match> scopes;
    for (const VcdVariable& variable : vcd.variables()) {
        const auto named = by_name.find(variable.name);
        if (named == by_name.end()) continue;
        const Wanted& port = wanted[named->second];
        const std::optional<std::uint32_t> position = position_in(port, variable);
        if (!position) continue;
        Match& match = scopes[variable.scope];
        if (match.feeds.empty()) match = {variable.scope, {}, Bits(wanted.back().offset + wanted.back().width)};
        match.feeds.emplace(variable.code, Feed{named->second, port.offset + *position, variable.width});
        match.covered.insert(port.offset + *position, Bits::ones(variable.width));
    }
    std::vector<Match> matches;
    for (auto& [scope, match] : scopes) matches.push_back(std::move(match));
    return matches;
}

Match named_scope(const Setting& name, const VcdReader& vcd, const std::vector<Match>& matches) {
    if (const auto match = std::ranges::find(matches, name.text(), &Match::scope); match != matches.end())
        return *match;
    std::vector<std::string_view> scopes;
    for (const Match& match : matches) scopes.emplace_back(match.scope);
    if (std::ranges::count(vcd.variables(), name.literal, &VcdVariable::scope) > 0) return {name.literal};
    name.fail("the dump has no scope '{}'{}", name.literal, suggestion(name.literal, scopes));
}

/// For each scope of the dump, how many of the design's signals it has. That tells the design from a testbench whose
/// variables have the names of its ports.
std::map<std::string_view, std::size_t> likeness_to(const Netlist& netlist, const VcdReader& vcd) {
    std::set<std::string_view> names;
    for (const Signal& signal : netlist.signals) names.insert(signal.name);
    std::map<std::string_view, std::size_t> counts;
    for (const VcdVariable& variable : vcd.variables()) counts[variable.scope] += names.count(variable.name);
    return counts;
}

/// The scope with the most of the ports, then the most like the design, then the outermost. Its equals must show the
/// same wires.
Match best_scope(const Setting& table, const std::vector<Match>& matches, const std::vector<Wanted>& wanted,
                 const std::map<std::string_view, std::size_t>& likeness) {
    const auto rank = [&](const Match& match) {
        return std::tuple(std::ranges::count_if(wanted, [&](const Wanted& port) { return match.has(port); }),
                          likeness.at(match.scope), -std::ranges::count(match.scope, '.'));
    };
    const auto best = std::ranges::max_element(matches, {}, rank);
    if (best == matches.end()) return {};
    for (const Match& rival : matches)
        if (rank(rival) == rank(*best) && rival.wires() != best->wires())
            table.fail("both '{}' and '{}' in the dump have these inputs; choose one with 'scope'", best->scope,
                       rival.scope);
    return *best;
}

/// Turns changes into one value for each cycle: what the inputs held just before its rising edge.
class Sampler {
public:
    /// The last of `wanted` is the first clock.
    Sampler(const std::vector<Wanted>& wanted, const Match& match)
        : wanted_(wanted), match_(match), now_(match.covered.width()), before_(now_), changes_(wanted.size()) {}

    /// With no clock in the dump, edges are at `half_period` femtoseconds and then a period apart.
    void read(VcdReader& vcd, std::uint64_t time_unit, std::uint64_t half_period) {
        const bool has_clock = match_.has(wanted_.back());
        std::optional<std::uint64_t> time;
        const auto move_to = [&](std::uint64_t next) {
            if (time) end_step(has_clock);
            const auto edges = static_cast<std::uint64_t>((Wide{next} * time_unit + half_period) / (2 * half_period));
            if (!has_clock && edges > cycle_.value) {
                sample();
                cycle_ = {edges};
            }
            time = next;
        };
        while (const std::optional<VcdChange> change = vcd.next()) {
            if (change->time != time) move_to(change->time);
            for (auto [feed, end] = match_.feeds.equal_range(change->code); feed != end; ++feed)
                now_.insert(feed->second.offset, change->value(feed->second.width));
        }
        end_step(has_clock);
        edges = has_clock ? cycle_.value : UINT64_MAX;
        sample();
    }

    std::vector<InputEntry> entries;
    std::uint64_t edges = 0;
    std::map<std::string, Cycle> pulses; ///< For each input that changes and changes back unseen, the first such cycle.

private:
    using Wide = unsigned __int128;

    void end_step(bool has_clock) {
        const std::uint32_t clock = wanted_.back().offset;
        if (has_clock && started_ && !before_.bit(clock) && now_.bit(clock)) {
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
};

std::vector<InputEntry> read_entries(const Setting& table, const std::vector<Wanted>& wanted, Harness& harness) {
    const Setting& file = table.at("vcd");
    VcdReader vcd(file.path());
    const std::vector<Match> matches = match_scopes(vcd, wanted);
    const Setting* scope = table.find("scope");
    const Match match = scope != nullptr ? named_scope(*scope, vcd, matches)
                                         : best_scope(table, matches, wanted, likeness_to(harness.netlist(), vcd));

    std::string missing;
    for (const Wanted& port : std::span(wanted).first(wanted.size() - 1))
        if (match.feeds.empty() || !match.has(port))
            missing += std::format("{}{} (width {})", missing.empty() ? "" : ", ", port.signal.name, port.width);
    if (!missing.empty())
        file.fail("{}{} lacks these inputs: {}; dump them, or set them in [inputs]", file.path().string(),
                  match.scope.empty() ? "" : ", in scope '" + match.scope + "',", missing);

    const auto time_unit = parse_femtoseconds(vcd.timescale().empty() ? "1ns" : vcd.timescale());
    if (!time_unit) file.fail("the dump's timescale '{}' is not a time", vcd.timescale());
    const Netlist& netlist = harness.netlist();
    const std::string& clock = wanted.back().signal.name;
    if (!match.has(wanted.back()) && !clock.starts_with('$'))
        harness.warn()(std::format("the dump has no '{}', so it is sampled by the configured period", clock));
    Sampler sampler(wanted, match);
    sampler.read(vcd, *time_unit, netlist.clocks[0].half_period * netlist.tick_femtoseconds);
    if (sampler.edges == 0) file.fail("the clock '{}' never rises in {}", clock, file.path().string());
    for (const auto& [name, cycle] : sampler.pulses)
        harness.warn()(std::format("in the dump, '{}' changes more than once in cycle {}; only its last value is used",
                                   name, cycle.value));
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
    table.allow({"vcd", "scope"});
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
