#include "models/rtl/explain/cycle_trace.hpp"

#include "design/netlist/contents.hpp"
#include "runtime/interp/interpreter.hpp"

#include "models/rtl/initial_images.hpp"
#include <algorithm>
#include <ranges>

namespace replay::explain {

Spot spot_of(const Netlist& netlist, NetId net, std::uint32_t bit) {
    while (true) {
        const Cell& cell = netlist.cell(net);
        if (cell.op == Op::state) return {.kind = Spot::Kind::reg, .index = cell.index, .bit = bit};
        if (cell.op != Op::slice && cell.op != Op::sign_extend && cell.op != Op::concat)
            return {.kind = Spot::Kind::net, .index = index_of(net), .bit = bit};
        auto part = cell.args.begin();
        if (cell.op == Op::slice) bit += cell.index;
        if (cell.op == Op::sign_extend) bit = std::min(bit, netlist.width(*part) - 1);
        while (bit >= netlist.width(*part)) bit -= netlist.width(*part++);
        net = *part;
    }
}

Spot spot_of(const Netlist& netlist, const DesignProbe& probe, const Tap& tap, std::uint32_t bit) {
    const DesignProbe::Source source = probe.source(tap.signal);
    if (source.kind == Spot::Kind::net) return spot_of(netlist, static_cast<NetId>(source.index), tap.offset + bit);
    return {.kind = source.kind, .index = source.index, .entry = tap.entry, .bit = tap.offset + bit};
}

CycleTrace::CycleTrace(const PlacedDesign& design, const DesignProbe& probe, const Explainer::Start& start,
                       bool by_time)
    : design_(design), probe_(probe), by_time_(by_time),
      first_(start.time_zero ? InitialImages(design).before_time_zero(start.image, *start.time_zero, start.live)
                             : OwnedImage(start.image)),
      last_(first_), log_(design, probe), net_offsets_{0}, register_offsets_{0} {
    for (const Cell& cell : netlist().cells) net_offsets_.push_back(net_offsets_.back() + words_for(cell.width));
    for (const Element* reg : design.map.registers)
        register_offsets_.push_back(register_offsets_.back() + reg->words());
    run(start);
}

void CycleTrace::run(const Explainer::Start& start) {
    const Image image = last_;
    interp::Interpreter interpreter(design_);
    interpreter.bind(image, start.live);
    RingEntries entries;
    const auto take_entries = [&](Round& round) {
        for (std::size_t i = 0; i < entries.size(); ++i)
            if (!netlist().emits[entries[i].site].is_verbatim) round.sites.push_back(entries[i].site);
        entries.clear();
    };
    const auto take_round = [&](Moment moment, bool has_edges) {
        log_.flush(image);
        Round& round = rounds_[moment];
        for (std::uint32_t net = 0; net < netlist().cells.size(); ++net)
            std::ranges::copy(interpreter.nets().value(NetId{net}).words, std::back_inserter(round.nets));
        for (const Element* reg : design_.map.registers)
            std::copy_n(&image[reg->offset], reg->words(), std::back_inserter(round.registers));
        for (const NetId net : has_edges ? design_.domains.nets : std::vector<NetId>()) {
            const Trigger edge{.net = net, .rising = interpreter.nets().high(net)};
            if (interpreter.fired(edge)) round.edges.push_back(edge);
        }
        if (has_edges || moment.step == 0) take_entries(round);
    };

    // The upper half of a round's number counts the rounds of logic, and the lower the calls of the machine before the
    // next. So a call that only one side makes shifts nothing else.
    constexpr std::uint64_t last_call = UINT32_MAX;
    const std::uint64_t first_tick = cycle_of(image).value * 2 * netlist().clocks[0].half_period;
    Moment next;
    const auto enter_step = [&] {
        if (const std::uint64_t step = interpreter.now() - first_tick + 1; by_time_ && step != next.step)
            next = {.step = step};
    };
    const auto take_call = [&] {
        enter_step();
        take_round(next, false);
        ++next.round;
    };
    const auto take_logic = [&] {
        if (rounds_.empty()) {
            take_round({}, false);
            next = {.step = 1};
            return;
        }
        enter_step();
        if (by_time_ && (next.round & last_call) == 0) take_call();
        take_round({next.step, next.round |= last_call}, true);
        ++next.round;
    };
    if (status_of(image) != Status::running) return take_logic();
    interpreter.on_round = take_logic;
    interpreter.on_call = take_call;
    if (interp::HostMachine* machine = interpreter.machine())
        machine->on_deed = [&](const auto& deed) { log_.add(deed, image, rounds_.rbegin()->first); };
    if (start.time_zero) {
        take_logic();
        if (netlist().processes) interpreter.start_processes(netlist().invocation.plusargs_of(instance_of(image)));
        return take_call();
    }
    interpreter.step(&entries, [&](std::uint64_t ticks) {
        log_.add_ending(image, rounds_.rbegin()->first);
        if (by_time_) take_call();
        for (auto round = rounds_.lower_bound({.step = next.step}); round != rounds_.end(); ++round)
            round->second.ticks = ticks - first_tick;
        take_entries(rounds_.rbegin()->second);
        if (!by_time_) next = {.step = next.step + 1};
    });
    log_.flush(image);
}

std::vector<Moment> CycleTrace::moments() const {
    const auto keys = std::views::keys(rounds_);
    return {keys.begin(), keys.end()};
}

Bits CycleTrace::value(NetId net, Moment moment) const {
    return {netlist().width(net), at(moment).nets, net_offsets_[index_of(net)] * word_bits};
}

bool CycleTrace::bit(const Spot& spot, Moment moment) const {
    if (spot.kind == Spot::Kind::memory) return memory_bit(spot, moment);
    const bool is_net = spot.kind == Spot::Kind::net;
    const std::size_t word = (is_net ? net_offsets_ : register_offsets_)[spot.index] + spot.bit / word_bits;
    return ((is_net ? at(moment).nets : at(moment).registers)[word] >> (spot.bit % word_bits) & 1U) != 0;
}

Bits CycleTrace::value(const Tap& tap, Moment moment) const {
    Bits bits(tap.width);
    for (std::uint32_t i = 0; i < tap.width; ++i) bits.set_bit(i, bit(spot_of(netlist(), probe_, tap, i), moment));
    return bits;
}

std::vector<std::uint32_t> CycleTrace::sites(Moment moment) const {
    return rounds_.contains(moment) ? at(moment).sites : std::vector<std::uint32_t>();
}

bool CycleTrace::fired(const Trigger& trigger, Moment moment) const {
    return rounds_.contains(moment) && std::ranges::any_of(at(moment).edges, [&](const Trigger& edge) {
               return edge.net == trigger.net && edge.rising == trigger.rising;
           });
}

bool CycleTrace::writes(const WritePort& port, const Spot& spot, Moment moment) const {
    if (!fired(port.trigger, moment) || !value(port.mask, moment).bit(spot.bit)) return false;
    const Bits entry = value(port.entry, moment);
    return NumberView{.words = entry.words(), .width = entry.width()}.saturated() == spot.entry;
}

/// Memories are too large to copy in each round, so their writes are applied again.
bool CycleTrace::memory_bit(const Spot& spot, Moment moment) const {
    const Memory& memory = netlist().memories[spot.index];
    if (!memory.is_state()) {
        const std::uint64_t position = spot.entry * entry_stride(memory.width) + spot.bit;
        return (given_word(memory, position / word_bits).value >> (position % word_bits) & 1U) != 0;
    }
    const Element& stored = *design_.map.memories[spot.index];
    bool held = value_of(first_, stored, spot.entry).bit(spot.bit);
    std::span<const ThreadLog::Act> acts =
        memory.is_variable ? log_.acts(entry_name(stored, spot.entry)) : std::span<const ThreadLog::Act>();
    for (auto round = rounds_.begin(); round != rounds_.end() && round->first < moment; ++round) {
        for (const WritePort& port : memory.writes) {
            if (writes(port, spot, round->first)) held = value(port.data, round->first).bit(spot.bit);
        }
        for (; !acts.empty() && acts[0].moment == round->first; acts = acts.subspan(1))
            if (spot.bit < acts[0].value.width()) held = acts[0].value.bit(spot.bit);
    }
    return held;
}

CycleTrace::Drive CycleTrace::memory_drive(const Spot& spot, Moment moment) const {
    Drive drive;
    for (const WritePort& port : netlist().memories[spot.index].writes) {
        const Origin origin = netlist().memories[spot.index].origin;
        drive.roots.push_back({.net = port.trigger.net, .origin = origin});
        if (!fired(port.trigger, moment)) continue;
        drive.edge = port.trigger;
        drive.roots.push_back({.net = port.mask, .bit = spot.bit, .origin = origin});
        if (!value(port.mask, moment).bit(spot.bit)) continue;
        for (std::uint32_t bit = 0; bit < netlist().width(port.entry); ++bit)
            drive.roots.push_back({.net = port.entry, .bit = bit, .origin = origin});
        if (writes(port, spot, moment)) drive.roots.push_back({.net = port.data, .bit = spot.bit, .origin = origin});
    }
    return drive;
}

CycleTrace::Drive CycleTrace::drive(const Spot& spot, Moment moment) const {
    if (spot.kind == Spot::Kind::memory) return memory_drive(spot, moment);
    Drive drive;
    const auto add = [&](NetId net, std::uint32_t bit = 0) {
        drive.roots.push_back({.net = net, .bit = bit, .origin = netlist().registers[spot.index].origin});
    };
    const auto covers = [&](const Target& target, NetId data) {
        return target.reg == spot.index && spot.bit >= target.offset &&
               spot.bit - target.offset < netlist().width(data);
    };
    for (const Flop& flop : netlist().flops) {
        if (!covers(flop.target, flop.data)) continue;
        for (const AsyncLoad& load : flop.loads) {
            add(load.active);
            if (!high(load.active, moment)) continue;
            add(load.value, spot.bit - flop.target.offset);
            return drive;
        }
        add(flop.trigger.net);
        if (!fired(flop.trigger, moment)) return drive;
        add(flop.data, spot.bit - flop.target.offset);
        drive.edge = flop.trigger;
        return drive;
    }
    for (const Latch& latch : netlist().latches) {
        if (!covers(latch.target, latch.data)) continue;
        drive.is_latch = true;
        add(latch.enable);
        if (high(latch.enable, moment)) add(latch.data, spot.bit - latch.target.offset);
        return drive;
    }
    if (netlist().processes) {
        for (const Processes::Sample& sample : netlist().processes->samples)
            if (sample.reg == spot.index) add(sample.net, spot.bit);
        drive.is_latch = drive.is_sample = !drive.roots.empty();
    }
    drive.is_stimulus = std::ranges::count(netlist().inputs, spot.index, &Input::reg) > 0 ||
                        std::ranges::count(netlist().clocks, spot.index, &Clock::reg) > 0;
    return drive;
}

} // namespace replay::explain
