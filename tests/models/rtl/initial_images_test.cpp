#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>

namespace replay::test {
namespace {

/// `half` has an initial value of 0xa in its low four bits only, and `open` and `mem` have none.
Netlist design(bool with_extra) {
    Sketch sketch;
    std::vector<Register>& registers = sketch.netlist().registers;
    if (with_extra) registers[sketch.reg("another", 70).index].defined = Bits(70);
    registers[sketch.reg("half", 8, 0xa).index].defined = Bits(8, 0xf);
    const Sketch::Reg open = sketch.reg("open", 64);
    registers[open.index].defined = Bits(64);
    const NetId five = sketch.slice(open.q, 0, 5);
    sketch.netlist().memories.push_back(
        {.name = "mem", .width = 5, .depth = 3, .writes = {{{sketch.clock}, five, five, five}}});
    return sketch.finished();
}

} // namespace

TEST_CASE("only bits with no initial value follow --init") {
    const auto model = make_design_model(design(false));
    const Images zero = model->images().initial(0, Init::zero, 0, 1);
    const Images ones = model->images().initial(0, Init::ones, 0, 1);
    CHECK(read(zero, 0, "half") == 0x0a);
    CHECK(read(ones, 0, "half") == 0xfa);
    CHECK(read(ones, 0, "open") == UINT64_MAX);
    CHECK(ones[0][model->layout()->find("mem")->offset] == 0x001f1f1f);
}

TEST_CASE("random state depends on seed, instance and name, and on nothing else") {
    const Images plain = make_design_model(design(false))->images().initial(7, Init::random, 0, 3);
    const Images extended = make_design_model(design(true))->images().initial(7, Init::random, 2, 1);
    const Images reseeded = make_design_model(design(false))->images().initial(8, Init::random, 0, 3);
    for (const char* name : {"half", "open", "mem"}) CHECK(read(plain, 2, name) == read(extended, 0, name));
    CHECK(read(plain, 0, "open") != read(plain, 1, "open"));
    CHECK(read(plain, 1, "open") != read(reseeded, 0, "open"));
    CHECK(read(plain, 1, "open") != read(reseeded, 1, "open"));
}

TEST_CASE("random bits are independent") {
    constexpr int count = 2000;
    const Images images = make_design_model(design(false))->images().initial(1, Init::random, 0, count);
    std::vector<std::uint64_t> values(count);
    for (int i = 0; i < count; ++i) values[i] = read(images, i, "open");
    // Every pair of bits agrees half the time, to within five standard deviations.
    int worst = 0;
    for (int a = 0; a < 64; ++a) {
        for (int b = 0; b < a; ++b) {
            int differing = 0;
            for (const std::uint64_t value : values) differing += static_cast<int>((value >> a ^ value >> b) & 1U);
            worst = std::max(worst, std::abs(differing - count / 2));
        }
    }
    CHECK(worst < 112);
}

} // namespace replay::test
