#include "models/self_test/random_netlist.hpp"

#include "models/self_test/sketch.hpp"

#include <algorithm>
#include <array>
#include <random>

namespace replay {
namespace {

class Generator {
public:
    Generator(std::uint64_t seed, const Ingredients& ingredients) : random_(seed), ingredients_(ingredients) {}

    Netlist generate() {
        clocks_.push_back(sketch_.clock);
        for (int i = 0; ingredients_.several_clocks && i < 2; ++i) {
            const std::uint64_t half_period = 1 + below(12);
            clocks_.push_back(sketch_.add_clock(name(), half_period, below(30)));
        }
        add_noise();
        // Compiled engines work these out once a batch.
        const NetId fixed = sketch_.binary(Op::multiply, sketch_.instance(40), sketch_.constant(40, 0x9e3779b97f));
        sketch_.output("fixed", sketch_.input("fixed", fixed));
        sketch_.output("fixed_bit", sketch_.input("fixed_bit", sketch_.slice(fixed, 20, 1)));
        if (ingredients_.reset)
            reset_ =
                sketch_.input("reset", sketch_.binary(Op::less, sketch_.cell(Op::cycle, 64), sketch_.constant(64, 3)));
        std::vector<Sketch::Reg> registers;
        for (std::uint32_t i = 0; i < ingredients_.operations / 4; ++i) {
            registers.push_back(sketch_.reg(name(), some_width()));
            Register& reg = sketch_.netlist().registers.back();
            reg.defined = Bits(reg.initial.width());
            pool_.push_back(registers.back().q);
        }
        for (int i = 0; i < 3; ++i) add_memory();
        for (std::uint32_t i = 0; i < ingredients_.operations; ++i) pool_.push_back(operation());
        for (const Sketch::Reg& reg : registers) drive(reg);
        for (std::size_t memory = 1; memory < 3; ++memory) add_ports(memory);
        for (const Ending ending : {Ending::none, Ending::none, Ending::finish, Ending::failure}) {
            const NetId enable = ending == Ending::none ? pick(1) : sketch_.equals(from(noise_, 8), below(256));
            const Trigger edge = trigger();
            sketch_.emit(edge, enable, pick(some_width()), ending);
            sketch_.netlist().emits.back().when_settled = below(3) == 0;
        }
        for (int i = 0; i < 3; ++i) sketch_.output(name(), pick(some_width()));
        // Records, counters and a cover point.
        for (std::uint32_t table = 0; table < 3; ++table) {
            const Trigger edge = trigger();
            const NetId enable = pick(1);
            sketch_.tally(table, edge, enable, table == 2 ? sketch_.constant(32, 1) : pick(table == 0 ? 45 : 5));
        }
        return sketch_.finished();
    }

private:
    std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_() % bound); }
    std::string name() { return "n" + std::to_string(names_++); }

    std::uint32_t some_width() {
        constexpr std::array<std::uint32_t, 12> edges{1, 1, 1, 2, 5, 8, 16, 31, 32, 33, 64, 65};
        return below(3) == 0 ? 1 + below(ingredients_.widest) : edges[below(edges.size())];
    }

    Bits some_bits(std::uint32_t width) {
        if (below(3) == 0) return below(2) == 0 ? Bits(width, below(40)) : Bits::ones(width);
        Bits bits(width);
        for (std::uint32_t i = 0; i < width; ++i) bits.set_bit(i, below(2) == 0);
        return bits;
    }

    void add_noise() {
        NetId x = sketch_.binary(Op::add, sketch_.cell(Op::cycle, 64),
                                 sketch_.concat({sketch_.constant(20, 1), sketch_.instance(44)}));
        for (int i = 0; i < 2; ++i) {
            x = sketch_.binary(Op::multiply, x, sketch_.constant(64, random_() | 1));
            x = sketch_.binary(Op::bit_xor, x, sketch_.resize(sketch_.slice(x, 29, 35), 64));
        }
        noise_ = sketch_.input("noise", x);
        pool_ = {noise_, noise_, sketch_.cell(Op::time, 64)};
    }

    NetId from(NetId source, std::uint32_t width) {
        const std::uint32_t available = sketch_.width(source);
        if (available >= width) return sketch_.slice(source, below(available - width + 1), width);
        if (below(3) == 0) return sketch_.resize(source, width, below(2) == 0);
        return sketch_.concat({source, below(4) == 0 ? from(source, width - available) : pick(width - available)});
    }

    NetId pick(std::uint32_t width) {
        if (below(8) == 0) return sketch_.constant(some_bits(width));
        // Recent nets are likelier, which gives long chains.
        return from(
            pool_[pool_.size() - 1 - below(below(2) == 0 ? pool_.size() : std::min<std::size_t>(pool_.size(), 5))],
            width);
    }

    /// From a few, so that the same condition comes up in many places, as it does in real designs.
    NetId condition() {
        if (conditions_.size() < 3 || below(6) == 0) conditions_.push_back(pick(1));
        const NetId chosen = conditions_[below(conditions_.size())];
        return below(3) == 0 ? sketch_.bit_not(chosen) : chosen;
    }

    NetId operation() {
        const std::uint32_t width = some_width();
        const NetId a = pick(width);
        const std::uint32_t choice = below(32);
        if (choice < 8) {
            const NetId select = condition();
            return sketch_.mux(select, a, pick(width));
        }
        if (choice == 8) return sketch_.bit_not(a);
        if (choice == 9) return sketch_.cell(Op::parity, 1, {a});
        if (choice == 10) return sketch_.binary(Op::bit_and, a, sketch_.resize(condition(), width, true));
        if (choice < 14) {
            const std::uint32_t memory = below(3);
            return sketch_.cell(Op::read, sketch_.netlist().memories[memory].width, {spread_out(pick(1 + below(4)))},
                                memory);
        }
        constexpr auto first = static_cast<std::uint32_t>(Op::bit_and);
        const auto op = static_cast<Op>(first + below(static_cast<std::uint32_t>(Op::signed_less) - first + 1));
        const bool shifts = op >= Op::shift_left && op <= Op::signed_shift_right;
        return sketch_.binary(op, a, pick(shifts && below(5) != 0 ? 1 + below(8) : width));
    }

    void add_memory() {
        Memory memory{.name = name(), .width = some_width(), .depth = 1 + below(9)};
        for (std::size_t i = 0; i < words_for(memory.depth * entry_stride(memory.width)) - below(2); ++i) {
            memory.initial.push_back(static_cast<Word>(random_()));
            memory.defined.push_back(static_cast<Word>(random_() | random_()));
        }
        if (ingredients_.sparse) {
            memory.depth += (1 << 20) + (1 << 12);
            memory.is_sparse = true;
        }
        sketch_.netlist().memories.push_back(memory);
    }

    /// A few places in each of some pages, under several leaves, and now and then past the end.
    NetId spread_out(NetId entry) {
        if (!ingredients_.sparse) return entry;
        const NetId scaled =
            sketch_.binary(Op::multiply, sketch_.resize(entry, 21), sketch_.constant(Bits(21, 0x41041)));
        return sketch_.binary(Op::bit_and, scaled, sketch_.constant(Bits(21, 0x181087)));
    }

    void add_ports(std::size_t memory) {
        const std::uint32_t width = sketch_.netlist().memories[memory].width;
        WritePort port{};
        for (std::uint32_t i = 0, count = 1 + below(3); i < count; ++i) {
            if (i == 0 || below(2) == 0)
                port = {.trigger = trigger(), .entry = spread_out(pick(below(8) == 0 ? 40 : 1 + below(4)))};
            port.data = pick(width);
            port.mask = below(2) == 0 ? pick(width) : sketch_.resize(condition(), width, true);
            if (below(2) == 0) port.mask = sketch_.binary(Op::bit_and, port.mask, sketch_.constant(some_bits(width)));
            sketch_.netlist().memories[memory].writes.push_back(port);
        }
    }

    /// Without loops, only what is already driven may control a register.
    NetId control() {
        if (ingredients_.loops && below(3) == 0) return pick(1);
        return from(driven_.empty() || below(3) == 0 ? noise_ : driven_[below(driven_.size())], 1);
    }

    Trigger trigger() {
        NetId net = clocks_[below(clocks_.size())];
        if (ingredients_.derived_clocks && below(2) == 0) {
            const NetId other = control();
            net = below(3) == 0 ? other : sketch_.binary(below(2) == 0 ? Op::bit_and : Op::bit_or, net, other);
        }
        return {.net = net, .rising = below(4) != 0};
    }

    /// Half of these registers can never leave zero again, like those of a unit that is tied off.
    void add_reset(Flop& flop, NetId held) {
        if (below(2) == 0) flop.data = sketch_.binary(Op::bit_and, flop.data, held);
        flop.data = sketch_.mux(reset_, flop.data, sketch_.constant(sketch_.width(held), 0));
    }

    void drive(const Sketch::Reg& reg) {
        Netlist& netlist = sketch_.netlist();
        const bool latch = ingredients_.derived_clocks && below(4) == 0;
        for (std::uint32_t offset = 0; offset < sketch_.width(reg.q);) {
            const std::uint32_t left = sketch_.width(reg.q) - offset;
            const std::uint32_t width = below(4) == 0 ? 1 + below(left) : left;
            const Target target{.reg = reg.index, .offset = offset};
            const auto level_data = [&] {
                return ingredients_.loops ? pick(width)
                                          : sketch_.resize(driven_.empty() ? noise_ : driven_.back(), width);
            };
            if (latch) {
                const Trigger gate = trigger();
                netlist.latches.push_back({target, gate.rising ? sketch_.bit_not(gate.net) : gate.net, level_data()});
            } else {
                Flop flop{.target = target, .trigger = trigger(), .data = pick(width)};
                if (below(2) == 0) flop.data = sketch_.mux(condition(), sketch_.slice(reg.q, offset, width), flop.data);
                if (ingredients_.reset && below(3) != 0) add_reset(flop, sketch_.slice(reg.q, offset, width));
                while (ingredients_.derived_clocks && below(4) == 0) flop.loads.push_back({control(), level_data()});
                netlist.flops.push_back(flop);
            }
            offset += width;
        }
        driven_.push_back(reg.q);
    }

    std::mt19937_64 random_;
    Ingredients ingredients_;
    Sketch sketch_;
    int names_ = 0;
    NetId noise_{};
    NetId reset_{};
    std::vector<NetId> clocks_;
    std::vector<NetId> pool_;
    std::vector<NetId> conditions_;
    std::vector<NetId> driven_;
};

} // namespace

Netlist random_netlist(std::uint64_t seed, const Ingredients& ingredients) {
    return Generator(seed, ingredients).generate();
}

} // namespace replay
