// The second program, for lanes that are past their reset.
#include "kernels/ir/post_reset.hpp"
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "tests/runtime/engines.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

namespace replay::test {
namespace {

/// `count` goes up by one after a reset of 8 cycles, or by 1,000 while `boost` is set. Nothing ever sets that.
Netlist tied_off() {
    Sketch sketch;
    const NetId reset =
        sketch.input("reset", sketch.binary(Op::less, sketch.cell(Op::cycle, 64), sketch.constant(64, 8)));
    const Sketch::Reg boost = sketch.reg("boost", 1);
    const Sketch::Reg count = sketch.reg("count", 32);
    sketch.flop(boost, sketch.mux(reset, boost.q, sketch.constant(1, 0)));
    const NetId next = sketch.mux(boost.q, sketch.plus(count.q, 1), sketch.plus(count.q, 1000));
    sketch.flop(count, sketch.mux(reset, next, sketch.constant(32, 0)));
    return sketch.finished();
}

} // namespace

TEST_CASE("the post-reset program takes a reset to be over and a tied-off register to be zero") {
    const PlacedDesign design(tied_off());
    const kernels::PostReset post_reset = kernels::specialise(kernels::lower(design));
    const auto is_fixed = [&](std::string_view name) {
        return std::ranges::count(post_reset.fixed, design.map.layout->find(name)->offset,
                                  &kernels::PostReset::Fixed::offset) == 1;
    };
    CHECK(is_fixed("reset"));
    CHECK(is_fixed("boost"));
    CHECK(!is_fixed("count"));
    CHECK(post_reset.first_cycle >= 8);
    CHECK(std::ranges::count(post_reset.program.code, 1000U, &kernels::Instruction::imm) == 0);
}

ENGINE_TEST("lanes that are not post-reset run beside those that are", unpost_reset_lanes) {
    const Netlist netlist = tied_off();
    const auto model = make_design_model(netlist);
    const Element& count = *model->layout()->find("count");
    EngineKind with_post_reset = kind;
    with_post_reset.post_reset = true;
    const auto engine = with_post_reset.make(netlist, {.lanes = 3});

    constexpr std::uint64_t wrap = std::uint64_t{1} << 32;
    for (const std::uint64_t start : {std::uint64_t{100}, wrap - 50, wrap - 1}) {
        for (const Word flipped : {0U, 1U}) {
            // The first time, one lane starts in reset.
            const std::uint64_t early = flipped == 0 && start == 100 ? 0 : start;
            Images images = model->images().initial(0, Init::zero, 0, 3);
            for (std::size_t lane = early == 0 ? 1 : 0; lane < 3; ++lane) {
                write64(images[lane], image_word::cycle, start);
                images[lane][model->layout()->find("reset")->offset] = 0;
            }
            images[2][model->layout()->find("boost")->offset] = flipped;
            const Images after = run(*engine, images, Cycle{start + 200}, 77).images;
            CHECK(after[0][count.offset] == (early == 0 ? 292 : 200));
            CHECK(after[1][count.offset] == 200);
            CHECK(after[2][count.offset] == (flipped == 0 ? 200 : 200'000));
            CHECK(cycle_of(after[1]) == Cycle{start + 200});
        }
    }
}

} // namespace replay::test
