#pragma once

#include "design/netlist/builder.hpp"
#include "design/passes/finish.hpp"

namespace replay {

/// Writes small netlists by hand. It starts with a clock of 10 ticks and one text ring.
class Sketch : private Netlist, public Builder {
public:
    Sketch() : Builder(static_cast<Netlist&>(*this)) {
        rings.push_back({.name = "log"});
        clock = add_clock("clk", 5, 0);
    }
    using Builder::cell;
    using Builder::width;

    NetId clock{};

    NetId add_clock(const std::string& name, std::uint64_t half_period, std::uint64_t phase) {
        clocks.push_back({.reg = add_register(name, Bits(1)), .half_period = half_period, .phase = phase});
        return state(clocks.back().reg);
    }

    struct Reg {
        std::uint32_t index;
        NetId q;
    };
    Reg reg(const std::string& name, std::uint32_t width, std::uint64_t initial = 0) {
        const std::uint32_t index = add_register(name, Bits(width, initial));
        return {index, state(index)};
    }

    void flop(const Reg& target, NetId data) { flop(target, data, {.net = clock}); }
    void flop(const Reg& target, NetId data, Trigger trigger) {
        flops.push_back({.target = {.reg = target.index}, .trigger = trigger, .data = data});
    }

    std::uint32_t memory(const std::string& name, std::uint32_t width, std::uint64_t depth) {
        memories.push_back({.name = name, .width = width, .depth = depth});
        return static_cast<std::uint32_t>(memories.size() - 1);
    }
    void write(std::uint32_t memory, NetId entry, NetId data, NetId mask) {
        memories[memory].writes.push_back({.trigger = {.net = clock}, .entry = entry, .data = data, .mask = mask});
    }

    NetId input(const std::string& name, NetId value) {
        const Reg held = reg(name, width(value));
        inputs.push_back({.reg = held.index, .value = value});
        return held.q;
    }

    NetId counter(const std::string& name, std::uint32_t width, Trigger trigger) {
        const Reg count = reg(name, width);
        flop(count, plus(count.q, 1), trigger);
        return count.q;
    }

    void output(const std::string& name, NetId net) {
        outputs.push_back(static_cast<std::uint32_t>(signals.size()));
        signals.push_back({.name = name, .net = net});
    }

    void emit(NetId enable, NetId payload, Ending ending = Ending::none) {
        emit({.net = clock}, enable, payload, ending);
    }
    void emit(Trigger trigger, NetId enable, NetId payload, Ending ending) {
        emits.push_back({.trigger = trigger,
                         .enable = enable,
                         .payload = payload,
                         .fields = {{.name = "value", .width = width(payload)}},
                         .format = "%h " + std::to_string(emits.size()),
                         .ending = ending});
    }

    /// A table's first tally makes it, so they come in the order of their tables.
    void tally(std::uint32_t table, Trigger trigger, NetId enable, NetId key) {
        if (table == tables.size()) tables.push_back({"table" + std::to_string(table), {{"key", width(key)}}});
        tallies.push_back({.table = table, .trigger = trigger, .enable = enable, .key = key});
    }

    Netlist finished() const {
        Netlist copy = netlist();
        finish(copy);
        return copy;
    }
};

} // namespace replay
