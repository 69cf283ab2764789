#include "models/self_test/designs.hpp"

#include "models/self_test/sketch.hpp"

#include <array>
#include <bit>
#include <format>

namespace replay {
namespace {

/// A sketch with a few words of noise, from which any number of values are cut.
class NoisySketch : public Sketch {
public:
    static constexpr std::uint32_t noise_bits = 256;

    NoisySketch() {
        NetId x = binary(Op::add, resize(cell(Op::cycle, 64), 32), concat({constant(12, 1), instance(20)}));
        std::vector<NetId> words;
        while (words.size() < noise_bits / word_bits) {
            for (const std::uint32_t factor : {0x85ebca6bU, 0xc2b2ae35U}) {
                x = binary(Op::multiply, x, constant(32, factor));
                x = binary(Op::bit_xor, x, resize(slice(x, 15, 17), 32));
            }
            words.push_back(x);
        }
        noise_ = input("noise", concat(words));
    }

    NetId noise(std::uint32_t width) {
        constexpr std::uint32_t step = 37;
        return slice(noise_, (position_ += step) % (noise_bits - width + 1), width);
    }

    NetId rarely(std::uint32_t one_in_two_to_the) { return equals(noise(one_in_two_to_the), 0); }

    /// Half the time it is small, all ones or the most negative number.
    NetId operand(std::uint32_t width) {
        Bits lowest(width);
        lowest.set_bit(width - 1, true);
        const NetId which = noise(3);
        const NetId extreme = mux(slice(which, 0, 1), constant(lowest), constant(Bits::ones(width)));
        const NetId special = mux(slice(which, 1, 1), resize(noise(2), width), extreme);
        return mux(slice(which, 2, 1), noise(width), special);
    }

    /// A wrong value in any cycle stays to be seen.
    void gather(const std::string& name, NetId value) {
        const std::uint32_t bits = std::max(width(value), 8U);
        const Reg sum = reg(name, bits);
        const NetId turned = concat({slice(sum.q, 1, bits - 1), slice(sum.q, 0, 1)});
        flop(sum, binary(Op::bit_xor, turned, resize(value, bits)));
    }

private:
    NetId noise_{};
    std::uint32_t position_ = 0;
};

} // namespace

Netlist arithmetic_design() {
    // In the order of Op.
    constexpr std::array names{"and",
                               "or",
                               "xor",
                               "add",
                               "subtract",
                               "multiply",
                               "divide",
                               "remainder",
                               "signed_divide",
                               "signed_remainder",
                               "shift_left",
                               "shift_right",
                               "signed_shift_right",
                               "equal",
                               "less",
                               "signed_less"};
    static_assert(names.size() == static_cast<int>(Op::signed_less) - static_cast<int>(Op::bit_and) + 1);
    NoisySketch sketch;
    for (const std::uint32_t width : {1, 7, 32, 33, 64, 65, 130}) {
        const NetId a = sketch.operand(width);
        const NetId b = sketch.operand(width);
        const NetId count = sketch.noise(std::bit_width(width));
        for (std::size_t i = 0; i < names.size(); ++i) {
            const auto op = static_cast<Op>(static_cast<std::size_t>(Op::bit_and) + i);
            const bool shifts = op >= Op::shift_left && op <= Op::signed_shift_right;
            sketch.gather(std::format("{}_{}", names[i], width), sketch.binary(op, a, shifts ? count : b));
        }
        sketch.gather(std::format("parity_{}", width), sketch.cell(Op::parity, 1, {a}));
    }
    return sketch.finished();
}

Netlist memory_design() {
    NoisySketch sketch;
    const auto add = [&](const std::string& name, std::uint32_t width, std::uint64_t depth, int ports) {
        Memory memory{.name = name, .width = width, .depth = depth};
        const auto address_bits = static_cast<std::uint32_t>(std::bit_width(depth)); // So some are out of range.
        for (int port = 0; port < ports; ++port) {
            memory.writes.push_back(
                {.trigger = {.net = sketch.clock, .rising = port == 0},
                 .entry = sketch.noise(address_bits),
                 .data = sketch.noise(width),
                 .mask = port == 0 ? sketch.resize(sketch.rarely(2), width, true) : sketch.noise(width)});
        }
        for (Word i = 1; ports == 0 && i <= words_for(depth * entry_stride(width)); ++i) {
            memory.initial.push_back(i * 0x9e3779b9U);
            memory.defined.push_back(~Word{0});
        }
        const auto index = static_cast<std::uint32_t>(sketch.netlist().memories.size());
        sketch.netlist().memories.push_back(memory);
        const NetId read = sketch.cell(Op::read, width, {sketch.noise(address_bits)}, index);
        sketch.gather("from_" + name, read);
        sketch.output("read_" + name, read);
    };
    add("bytes", 7, 13, 2);
    add("halves", 16, 9, 1);
    add("pages", 32, 5000, 1);
    add("rom", 32, 50, 0);
    add("wide", 70, 5, 2);
    return sketch.finished();
}

Netlist traffic_design() {
    constexpr std::uint32_t input_width = 40;
    NoisySketch sketch;
    sketch.netlist().input_rings.push_back(
        {.name = "in", .width = input_width, .preset = {{{0}, Bits(input_width, 5)}, {{3}, Bits::ones(input_width)}}});
    const Sketch::Reg cursor = sketch.reg("cursor", 32);
    const NetId entry = sketch.cell(Op::receive, input_width + 1, {cursor.q}, 0);
    const NetId taken = sketch.binary(Op::bit_and, sketch.slice(entry, input_width, 1), sketch.noise(1));
    sketch.flop(cursor, sketch.mux(taken, cursor.q, sketch.plus(cursor.q, 1)));
    sketch.emit(taken, sketch.slice(entry, 0, input_width));

    const auto emit = [&](std::uint32_t rarity, std::uint32_t width, Ending ending) {
        const NetId enable = sketch.rarely(rarity);
        sketch.emit(enable, sketch.noise(width), ending);
    };
    emit(1, 8, Ending::none);
    emit(3, 100, Ending::none);
    emit(7, 1, Ending::finish);
    emit(8, 33, Ending::failure);

    const auto tally = [&](std::uint32_t table, NetId key) {
        sketch.tally(table, {.net = sketch.clock}, sketch.noise(1), key);
    };
    tally(0, sketch.noise(45));
    tally(1, sketch.resize(sketch.noise(6), 40));
    tally(2, sketch.noise(4));
    return sketch.finished();
}

Netlist mesh_design() {
    constexpr std::size_t side = 40;
    NoisySketch sketch;
    std::vector<Sketch::Reg> cells;
    for (std::size_t i = 0; i < side * side; ++i) cells.push_back(sketch.reg(std::format("cell_{}", i), 32, i));
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const NetId left = i == 0 ? sketch.noise(32) : cells[i - 1].q;
        const NetId product = sketch.binary(Op::multiply, left, cells[(i + side) % cells.size()].q);
        sketch.flop(cells[i], sketch.binary(Op::add, sketch.plus(cells[i].q, 1), product));
    }
    sketch.output("corner", cells.back().q);
    return sketch.finished();
}

} // namespace replay
