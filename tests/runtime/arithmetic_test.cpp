// Every operation on every engine against the compiler's 128-bit integers, with the rules for what Verilog leaves open.
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "tests/runtime/engines.hpp"

#include <array>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <format>
#include <random>

namespace replay::test {
namespace {

__extension__ using Unsigned = unsigned __int128;
__extension__ using Signed = __int128;

constexpr std::array<std::uint32_t, 8> widths{1, 7, 31, 32, 33, 64, 65, 127};
constexpr auto first_op = static_cast<int>(Op::bit_and);
constexpr auto last_op = static_cast<int>(Op::parity);

Unsigned mask(std::uint32_t width) { return (Unsigned{1} << width) - 1; }

Unsigned expected(Op op, Unsigned a, Unsigned b, std::uint32_t width) {
    const auto extend = [&](Unsigned value) { return static_cast<Signed>(value << (128 - width)) >> (128 - width); };
    const Signed x = extend(a);
    const Signed y = extend(b);
    const auto places = static_cast<int>(std::min<Unsigned>(b, 127));
    switch (op) {
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return b == 0 ? 0 : a / b;
    case Op::remainder: return b == 0 ? 0 : a % b;
    case Op::signed_divide: return b == 0 ? 0 : x / y;
    case Op::signed_remainder: return b == 0 ? 0 : x % y;
    case Op::shift_left: return a << places;
    case Op::shift_right: return a >> places;
    case Op::signed_shift_right: return x >> places;
    case Op::equal: return a == b ? 1 : 0;
    case Op::less: return a < b ? 1 : 0;
    case Op::signed_less: return x < y ? 1 : 0;
    default: return std::popcount(static_cast<std::uint64_t>(a ^ a >> 64)) % 2;
    }
}

std::vector<Unsigned> samples(std::uint32_t width) {
    std::mt19937_64 random(width);
    const Unsigned most_negative = Unsigned{1} << (width - 1);
    std::vector<Unsigned> values{
        0, 1, 31, 32, width - 1, width, mask(width), most_negative, most_negative - 1, Unsigned{1} << 32};
    for (int i = 0; i < 4; ++i) values.push_back((Unsigned{random()} << 64 | random()) >> (i * 30));
    for (Unsigned& value : values) value &= mask(width);
    return values;
}

Bits to_bits(Unsigned value, std::uint32_t width) {
    const auto words = std::bit_cast<std::array<Word, 4>>(value);
    return {width, words};
}

Netlist every_operation() {
    Sketch sketch;
    for (const std::uint32_t width : widths) {
        const NetId a = sketch.reg(std::format("a{}", width), width).q;
        const NetId b = sketch.reg(std::format("b{}", width), width).q;
        for (int op = first_op; op <= last_op; ++op) {
            const NetId result =
                op == last_op ? sketch.cell(Op::parity, 1, {a}) : sketch.binary(static_cast<Op>(op), a, b);
            sketch.flop(sketch.reg(std::format("r{}_{}", width, op), sketch.width(result)), result);
        }
    }
    return sketch.finished();
}

} // namespace

ENGINE_TEST("operations give the results of arithmetic", arithmetic) {
    const Netlist netlist = every_operation();
    const std::size_t count = samples(1).size();
    const auto engine = kind.make(netlist, {.lanes = static_cast<std::uint32_t>(count * count)});
    const Layout& layout = *engine->layout();

    Images images = make_design_model(netlist)->images().initial(0, Init::zero, 0, count * count);
    for (const std::uint32_t width : widths) {
        const std::vector<Unsigned> values = samples(width);
        for (std::size_t lane = 0; lane < images.size(); ++lane) {
            for (const auto& [name, value] :
                 {std::pair('a', values[lane / count]), std::pair('b', values[lane % count])}) {
                const Element& element = *layout.find(std::format("{}{}", name, width));
                copy_bits(images[lane], element.first_bit(), to_bits(value, width).words(), 0, width);
            }
        }
    }
    images = run(*engine, images, Cycle{1}).images;

    for (const std::uint32_t width : widths) {
        const std::vector<Unsigned> values = samples(width);
        for (int op = first_op; op <= last_op; ++op) {
            const Element& result = *layout.find(std::format("r{}_{}", width, op));
            for (std::size_t lane = 0; lane < images.size(); ++lane) {
                const Unsigned a = values[lane / count];
                const Unsigned b = values[lane % count];
                INFO(kind << ": " << result.name << " of " << to_bits(a, width).hex() << ", "
                          << to_bits(b, width).hex());
                REQUIRE(value_of(images[lane], result).hex() ==
                        to_bits(expected(static_cast<Op>(op), a, b, width), result.width).hex());
            }
        }
    }
}

// Each partial product comes up twice, which one CUDA assembler got wrong.
ENGINE_TEST("the square of a wide negative number is that of its magnitude", wide_square) {
    constexpr std::uint32_t width = 232;
    constexpr std::uint32_t lanes = 20;
    Sketch sketch;
    const Sketch::Reg value = sketch.reg("value", width);
    sketch.flop(value, sketch.binary(Op::multiply, value.q, value.q));
    const Netlist netlist = sketch.finished();
    const auto engine = kind.make(netlist, {.lanes = lanes});
    const Element& element = *engine->layout()->find("value");

    const auto magnitude = [](std::uint64_t lane) { return (lane + 1) * 0x9e3779b97f4a7c15; };
    Images images = make_design_model(netlist)->images().initial(0, Init::zero, 0, lanes);
    for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        Bits negative = Bits::ones(width);
        negative.insert(0, Bits(64, -magnitude(lane)));
        copy_bits(images[lane], element.first_bit(), negative.words(), 0, width);
    }
    images = run(*engine, images, Cycle{1}).images;
    for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        Bits square(width);
        square.insert(0, to_bits(Unsigned{magnitude(lane)} * magnitude(lane), 128));
        REQUIRE(value_of(images[lane], element).hex() == square.hex());
    }
}

ENGINE_TEST("a long case takes its first item that matches, or its default", long_case) {
    constexpr Word items = 70;
    const auto key_of = [](Word item) { return item * item % 97; }; // Some come twice, and half never.
    Sketch sketch;
    const NetId count = sketch.counter("count", 16, {.net = sketch.clock});
    NetId chosen = sketch.plus(count, 5000);
    for (Word item = items; item-- > 0;)
        chosen =
            sketch.mux(sketch.equals(sketch.slice(count, 1, 7), key_of(item)), chosen, sketch.plus(count, 10 * item));
    sketch.flop(sketch.reg("chosen", 16), chosen);
    const Netlist netlist = sketch.finished();
    const auto engine = kind.make(netlist, {});
    Images images = start(netlist, 1);
    for (Word cycle = 2; cycle < 256; cycle += 3) {
        images = run(*engine, images, Cycle{cycle + 1}).images;
        Word item = 0;
        while (item < items && key_of(item) != cycle / 2) ++item;
        REQUIRE(read(images, 0, "chosen") == cycle + (item < items ? 10 * item : 5000));
    }
}

} // namespace replay::test
