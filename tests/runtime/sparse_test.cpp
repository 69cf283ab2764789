// Sparse memories against dense ones, and their pools against arithmetic.
#include "models/self_test/sketch.hpp"
#include "state/image/entry_ranges.hpp"
#include "tests/runtime/engines.hpp"
#include "tests/runtime/random_netlist.hpp"

#include <catch2/catch_test_macros.hpp>

namespace replay::test {
namespace {

constexpr std::uint64_t scatter = 0x9e3779b1;

/// Cycle n adds n + 1 to an entry of a memory of 80 GiB, far from that of the cycle before, and reads the one before.
Netlist scatterer() {
    Sketch sketch;
    const Sketch::Reg count = sketch.reg("count", 32);
    const Sketch::Reg seen = sketch.reg("seen", 160);
    sketch.netlist().memories.push_back(
        {.name = "mem", .width = 160, .depth = std::uint64_t{1} << 32, .is_sparse = true});
    const auto entry_of = [&](NetId n) { return sketch.binary(Op::multiply, n, sketch.constant(Bits(32, scatter))); };
    const NetId next = sketch.binary(Op::add, count.q, sketch.constant(Bits(32, 1)));
    const NetId before = sketch.binary(Op::subtract, count.q, sketch.constant(Bits(32, 1)));
    const auto read = [&](NetId n) { return sketch.cell(Op::read, 160, {entry_of(n)}, 0); };
    const NetId sum = sketch.binary(Op::add, read(count.q), sketch.resize(next, 160));
    sketch.write(0, entry_of(count.q), sum, sketch.constant(Bits::ones(160)));
    sketch.flop(count, next);
    sketch.flop(seen, read(before));
    return sketch.finished();
}

std::uint64_t scattered(std::uint64_t n) { return n * scatter % (std::uint64_t{1} << 32); }

} // namespace

TEST_CASE("a sparse memory holds what a dense one does, from any start") {
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
        INFO("seed " << seed);
        const Netlist sparse = random_netlist(seed, {.widest = 40, .derived_clocks = true, .sparse = true});
        Netlist dense = sparse;
        // One that nothing writes would be no state.
        for (Memory& memory : dense.memories) memory.is_sparse = memory.writes.empty();
        const auto outcome = [&](const Netlist& netlist) {
            const Images images = make_design_model(netlist)->images().initial(seed, static_cast<Init>(seed % 3), 5, 1);
            return run(*EngineKind{"interp"}.make(netlist, {}), images, Cycle{40});
        };
        const Outcome actual = outcome(sparse);
        const Outcome expected = outcome(dense);
        CHECK(actual.entries == expected.entries);
        CHECK(read64(actual.images[0], image_word::outputs_digest) ==
              read64(expected.images[0], image_word::outputs_digest));
        for (const Element& element : expected.images.layout().elements()) {
            INFO(element.name);
            CHECK(same_entries({actual.images[0], *actual.images.layout().find(element.name)},
                               {expected.images[0], element}));
        }
    }
}

ENGINE_TEST("a memory of 80 GiB costs the pages that are written", grows_pools) {
    const Netlist netlist = scatterer();
    const auto engine = kind.make(netlist, {.lanes = 3});
    const Images start = make_design_model(netlist)->images().initial(0, Init::ones, 0, 3);
    const Images images = run(*engine, start, std::array{Cycle{9}, Cycle{}, Cycle{2}}).images;
    const Element& memory = *images.layout().find("mem");
    CHECK(images[0].memory(memory).pages()->size() == 9);
    CHECK(images[1].memory(memory).pages()->empty());
    // All ones, and n + 1.
    for (std::uint64_t n = 0; n < 9; ++n) CHECK(value_of(images[0], memory, scattered(n)) == Bits(160, n));
    CHECK(value_of(images[0], memory, scattered(9)) == Bits::ones(160));
    CHECK(read(images, 0, "seen") == 7);

    // The first lane's pages are now shared, and the others must not see them.
    const auto other = kind.make(netlist, {.lanes = 3});
    const Images later = run(*other, images, Cycle{10}).images;
    for (std::size_t lane = 1; lane < 3; ++lane) CHECK(later[lane].memory(memory) == later[0].memory(memory));
    CHECK(read(later, 1, "mem", scattered(9)) == 9);

    const std::array<Word, 5> poked{1, 2, 3, 4, 5};
    other->write_element(Lane{1}, memory, 5 * std::uint64_t{4'000'000'000}, 5, poked);
    std::array<Word, 10> found{};
    other->read_element(Lane{1}, memory, 5 * std::uint64_t{4'000'000'000}, 5, found);
    CHECK(found == std::array<Word, 10>{1, 2, 3, 4, 5, ~0U, ~0U, ~0U, ~0U, ~0U});
    CHECK(value_of(other->capture()[1], memory, 4'000'000'000) == Bits(160, poked));
}

/// An emulated GPU would take long over so many lanes.
static void outgrows_pools(const EngineKind& kind) {
    const Netlist netlist = scatterer();
    constexpr std::uint32_t lanes = 35; // Over one group.
    std::vector<Cycle> stops;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) stops.push_back(Cycle{lane % 17 == 0 ? 300 + lane : lane});
    const Images images = run(*kind.make(netlist, {.lanes = lanes}), start(netlist, lanes), stops).images;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        REQUIRE(images[lane].memories()[0].pages()->size() == stops[lane].value);
        for (std::uint64_t n = 0; n < stops[lane].value; ++n) REQUIRE(read(images, lane, "mem", scattered(n)) == n + 1);
    }
}

TEST_CASE("lanes keep their pages as their pools grow, on webgpu") { outgrows_pools({"webgpu", 32}); }
TEST_CASE("lanes keep their pages as their pools grow, on cuda") { outgrows_pools({"cuda", 32}); }

ENGINE_TEST("an engine may rest between legs, with its pages in a temporary file", rests) {
    const Netlist netlist = scatterer();
    const Spilling spilling(Spilling::least_bytes);
    Images images = start(netlist, 2);
    // Enough for the shared pages to be spilled too. Then legs that leave a few more, and one that outgrows a GPU's
    // pools.
    images = run(*EngineKind{"interp"}.make(netlist, {.lanes = 2}), images, Cycle{600}).images;
    const auto engine = kind.make(netlist, {.lanes = 2});
    for (const std::uint64_t stop : {601, 610, 800, 801}) {
        images = run(*engine, images, Cycle{stop}).images;
        engine->rest();
        CHECK(read(images, 1, "seen") == stop - 1);
    }
    CHECK(images[1].memories()[0].pages()->size() == 801);
    for (std::uint64_t n = 0; n < 801; ++n) REQUIRE(read(images, n % 2, "mem", scattered(n)) == n + 1);
}

} // namespace replay::test
