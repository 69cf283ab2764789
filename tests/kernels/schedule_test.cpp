// What the clock schedule costs, counted in instructions.
#include "kernels/emit/kernel.hpp"
#include "kernels/ir/assembler.hpp"
#include "kernels/lower/lower.hpp"
#include "models/self_test/sketch.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

namespace replay::test {
namespace {

using kernels::Code;

enum class Gating : std::uint8_t { enable, clock_gate };

/// Counters that each count when a slice of a noisy register has its own value.
Netlist gated_counters(std::uint32_t count, Gating gating) {
    Sketch sketch;
    const Sketch::Reg noise = sketch.reg("noise", 32, 1);
    sketch.flop(noise, sketch.binary(Op::multiply, noise.q, sketch.constant(32, 69069)));
    for (std::uint32_t i = 0; i < count; ++i) {
        const NetId enable = sketch.equals(sketch.slice(noise.q, 20, 12), i + 1);
        const Sketch::Reg counter = sketch.reg("counter" + std::to_string(i), 32);
        if (gating == Gating::enable) {
            sketch.flop(counter, sketch.mux(enable, counter.q, sketch.plus(counter.q, 1)));
            continue;
        }
        const Sketch::Reg held = sketch.reg("gate" + std::to_string(i), 1);
        sketch.netlist().latches.push_back({{.reg = held.index}, sketch.bit_not(sketch.clock), enable});
        sketch.flop(counter, sketch.plus(counter.q, 1), {.net = sketch.binary(Op::bit_and, sketch.clock, held.q)});
    }
    return sketch.finished();
}

std::vector<Code> cycle_of(const Netlist& netlist) {
    const kernels::Program program = kernels::lower(PlacedDesign(netlist));
    std::vector<Code> codes;
    for (auto at = std::ranges::find(program.code, Code::cycles, &kernels::Instruction::code) + 1;
         at->code != Code::next_cycle; ++at) {
        if (at->code != Code::constant) codes.push_back(at->code);
    }
    return codes;
}

} // namespace

TEST_CASE("a cycle with hundreds of clock gates has the instructions of one with enables") {
    CHECK(cycle_of(gated_counters(300, Gating::clock_gate)).size() ==
          cycle_of(gated_counters(300, Gating::enable)).size());
}

TEST_CASE("a flop on the first clock costs its logic and nothing more") {
    Sketch sketch;
    const std::size_t empty = cycle_of(sketch.finished()).size();
    sketch.counter("count", 32, {.net = sketch.clock});
    // A get, an add and a set.
    CHECK(cycle_of(sketch.finished()).size() == empty + 3);
}

TEST_CASE("a ripple counter needs no loop") {
    Sketch sketch;
    NetId clock = sketch.clock;
    for (int i = 0; i < 12; ++i) clock = sketch.counter("stage" + std::to_string(i), 1, {.net = clock});
    CHECK(std::ranges::count(cycle_of(sketch.finished()), Code::loop) == 0);
}

TEST_CASE("generated code holds none of the design's text") {
    Sketch sketch;
    const NetId count = sketch.counter("secret_register", 8, {.net = sketch.clock});
    sketch.output("secret_port", count);
    sketch.emit(sketch.constant(1, 1), count);
    sketch.netlist().emits[0].format = "secret format";
    sketch.netlist().top = "secret_top";
    const PlacedDesign design(sketch.finished());
    for (const kernels::Target& target : {kernels::cpu_target(1), kernels::cuda_target()}) {
        const kernels::Kernel kernel = kernels::generate(kernels::lower(design), target);
        REQUIRE(kernel.units.size() == 1);
        CHECK(kernel.units[0].find("secret") == std::string::npos);
    }
}

TEST_CASE("a mask sees through a chain of any length") {
    kernels::Program program;
    kernels::Assembler as(program);
    const kernels::Ref whole = as.get(as.add_variable({}));
    const kernels::Ref low = as.get(as.add_variable({.possible = 0xff}));
    kernels::Ref chain = whole;
    for (int i = 0; i < 200'000; ++i) chain = as.op(Code::bit_xor, chain, low);
    CHECK(as.op(Code::bit_and, chain, 0xff00) == as.op(Code::bit_and, whole, 0xff00));
}

} // namespace replay::test
