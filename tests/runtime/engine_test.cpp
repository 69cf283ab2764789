// Lanes, rings, endings and inputs, with expected values from arithmetic.
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/batches.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <numeric>

namespace replay::test {
namespace {

/// `sum` gains the instance number in each cycle, and every cycle logs it.
Netlist summer() {
    Sketch sketch;
    const Sketch::Reg sum = sketch.reg("sum", 48);
    sketch.flop(sum, sketch.binary(Op::add, sum.q, sketch.instance(48)));
    sketch.emit(sketch.constant(1, 1), sum.q);
    return sketch.finished();
}

} // namespace

ENGINE_TEST("lanes that stand at different cycles run together", staggered_lanes) {
    const std::uint32_t lanes = GENERATE(1, 31, 33, 1025);
    INFO(kind << " with " << lanes << " lanes");
    const Netlist netlist = summer();
    const auto engine = kind.make(netlist, {.lanes = lanes, .keep_entries = false});
    Images images = start(netlist, lanes);
    std::vector<Cycle> stops;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) {
        // Some cross into the high word of the cycle.
        const Cycle first{lane % 3 == 0 ? UINT32_MAX - lane % 7 : lane};
        write64(images[lane], image_word::cycle, first.value);
        stops.push_back(first + (lane + 5) % 11);
    }
    images = run(*engine, images, stops, 4).images;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) {
        REQUIRE(cycle_of(images[lane]) == stops[lane]);
        REQUIRE(read(images, lane, "sum") == lane * ((lane + 5) % 11));
        REQUIRE(read64(images[lane], image_word::ring_count(0)) == (lane + 5) % 11);
    }
}

ENGINE_TEST("some lanes load and capture without touching the others", some_lanes) {
    const Netlist netlist = summer();
    const auto model = make_design_model(netlist);
    const auto engine = kind.make(netlist, {.lanes = 100});
    engine->load(model->images().initial(0, Init::zero, 0, 100));
    engine->load(model->images().initial(0, Init::zero, 1000, 40), Lane{29});
    const Images images = engine->capture(Lane{27}, 45);
    for (std::uint64_t lane = 27; lane < 72; ++lane)
        REQUIRE(instance_of(images[lane - 27]) == (lane >= 29 && lane < 69 ? lane + 971 : lane));
}

ENGINE_TEST("a ring that gets a hundred times its room in one batch loses nothing", full_ring) {
    constexpr std::uint32_t lanes = 37;
    constexpr std::uint64_t cycles = 2000;
    const Netlist netlist = summer();
    const auto engine = kind.make(netlist, {.lanes = lanes, .ring_words = 100});
    const RingEntries entries = run(*engine, start(netlist, lanes), Cycle{cycles}, cycles).entries;
    REQUIRE(entries.size() == lanes * cycles);
    std::size_t right = 0;
    for (std::uint64_t i = 0; i < entries.size(); ++i) {
        const RingEntry entry = entries[i];
        if (entry.cycle.value == i / lanes && entry.instance == i % lanes &&
            entry.payload[0] == i / lanes * (i % lanes))
            ++right;
    }
    REQUIRE(right == entries.size());
}

ENGINE_TEST("each instance ends in its own cycle, and then stays as it is", endings) {
    Sketch sketch;
    const NetId count = sketch.counter("count", 8, {.net = sketch.clock});
    const NetId last = sketch.binary(Op::equal, count, sketch.instance(8));
    sketch.emit(last, count, Ending::finish);
    sketch.emit(sketch.binary(Op::bit_and, last, sketch.instance(1)), count, Ending::failure);
    sketch.emit({.net = sketch.clock, .rising = false}, sketch.constant(1, 1), count, Ending::none);
    const Netlist netlist = sketch.finished();

    const Images images = run(*kind.make(netlist, {.lanes = 40}), start(netlist, 40), Cycle{30}).images;
    for (std::uint64_t lane = 0; lane < 30; ++lane) {
        REQUIRE(status_of(images[lane]) == (lane % 2 == 0 ? Status::finished : Status::failed));
        REQUIRE(cycle_of(images[lane]) == Cycle{lane + 1});
        REQUIRE(read(images, lane, "count") == lane + 1);
        // The falling edge of the last cycle logs nothing.
        REQUIRE(read64(images[lane], image_word::ring_count(0)) == lane + 1 + lane % 2);
    }
    REQUIRE(status_of(images[30]) == Status::running);
}

ENGINE_TEST("other clocks keep their period and phase from any cycle on", other_clocks) {
    Sketch sketch;
    sketch.counter("fast", 32, {.net = sketch.add_clock("a", 1, 0)});
    sketch.counter("slow", 32, {.net = sketch.add_clock("b", 17, 43)});
    const Netlist netlist = sketch.finished();
    constexpr std::uint32_t lanes = 40;
    std::vector<Cycle> stops;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) stops.push_back({lane});
    const auto engine = kind.make(netlist, {.lanes = lanes});
    Images images = run(*engine, start(netlist, lanes), stops).images;
    for (Cycle& stop : stops) stop = stop + 3;
    images = run(*engine, images, stops).images;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) {
        const std::uint64_t time = 10 * (lane + 3);
        REQUIRE(read(images, lane, "fast") == time / 2);
        REQUIRE(read(images, lane, "slow") == (time < 60 ? 0 : (time - 60) / 34 + 1));
    }
}

ENGINE_TEST("a loop that does not settle fails in that cycle and names its signals", unsettled_loop) {
    Sketch sketch;
    const NetId count = sketch.counter("count", 8, {.net = sketch.clock});
    const NetId ring = sketch.wire(1);
    sketch.drive(ring, sketch.binary(Op::bit_and, sketch.bit_not(ring), sketch.equals(count, 5)));
    sketch.output("oscillator", ring);
    const Netlist netlist = sketch.finished();

    const Images images = run(*kind.make(netlist, {}), start(netlist, 1), Cycle{20}).images;
    REQUIRE(status_of(images[0]) == Status::unsettled);
    REQUIRE(cycle_of(images[0]) == Cycle{5});
    REQUIRE(read(images, 0, "count") == 4);
    REQUIRE(make_design_model(netlist)->outputs().explain_end(images[0]).reason ==
            "a loop that does not settle: oscillator");
}

ENGINE_TEST("entries of an input ring arrive in order, and not before their cycle", input_rings) {
    Sketch sketch;
    sketch.netlist().input_rings = {{.name = "in", .width = 40, .preset = {{{2}, Bits(40, 7)}, {{2}, Bits(40, 8)}}},
                                    {.name = "other", .width = 3, .preset = {{{0}, Bits(3, 5)}}}};
    for (const std::uint32_t ring : {0, 1}) {
        const std::uint32_t width = sketch.netlist().input_rings[ring].width;
        const Sketch::Reg cursor = sketch.reg("cursor" + std::to_string(ring), 32);
        const NetId entry = sketch.cell(Op::receive, width + 1, {cursor.q}, ring);
        const NetId valid = sketch.slice(entry, width, 1);
        sketch.flop(cursor, sketch.mux(valid, cursor.q, sketch.plus(cursor.q, 1)));
        sketch.emit(valid, sketch.slice(entry, 0, width));
    }
    const Netlist netlist = sketch.finished();
    const auto engine = kind.make(netlist, {});
    const Log<LiveEntry> typed{{.entry = {{9}, Bits(40, 0xab'0000'0001)}}};
    engine->feed({&typed, 1});

    const RingEntries entries = run(*engine, start(netlist, 1), Cycle{20}).entries;
    std::vector<std::pair<std::uint64_t, Word>> seen;
    for (std::size_t i = 0; i < entries.size(); ++i) seen.emplace_back(entries[i].cycle.value, entries[i].payload[0]);
    REQUIRE(seen == decltype(seen){{0, 5}, {2, 7}, {3, 8}, {9, 1}});
    REQUIRE(entries[3].payload[1] == 0xab);
}

ENGINE_TEST("lanes far apart in a long live input each take their own entries", reads_long_input) {
    Sketch sketch;
    sketch.netlist().input_rings.push_back({.name = "in", .width = 32, .preset = {{{0}, Bits(32, 0)}}});
    const Sketch::Reg cursor = sketch.reg("cursor", 32);
    const Sketch::Reg sum = sketch.reg("sum", 32);
    const NetId entry = sketch.cell(Op::receive, 33, {cursor.q}, 0);
    sketch.flop(cursor, sketch.mux(sketch.slice(entry, 32, 1), cursor.q, sketch.plus(cursor.q, 1)));
    sketch.flop(sum, sketch.binary(Op::add, sum.q, sketch.slice(entry, 0, 32)));
    const Netlist netlist = sketch.finished();
    // Entry n has the value n. All are due from the start, except those from 39,000 on.
    Log<LiveEntry> typed;
    for (std::uint64_t n = 1; n < 40'000; ++n) typed.push_back({.entry = {{n < 39'000 ? 0U : 8'900U}, Bits(32, n)}});
    const std::array<Word, 2> firsts{0, 30'500};
    Images images = start(netlist, 2);
    for (const std::size_t lane : {0, 1}) images[lane][images.layout().find("cursor")->offset] = firsts.at(lane);
    const auto engine = kind.make(netlist, {.lanes = 2});
    engine->feed({&typed, 1});

    images = run(*engine, images, Cycle{9'000}, 9'000).images;
    const std::array<std::uint64_t, 2> ends{9'000, 39'100};
    for (const std::size_t lane : {0, 1}) {
        CHECK(read(images, lane, "cursor") == ends.at(lane));
        CHECK(read(images, lane, "sum") ==
              (ends.at(lane) - firsts.at(lane)) * (ends.at(lane) + firsts.at(lane) - 1) / 2);
    }
}

ENGINE_TEST("out of range, a memory reads 0 and ignores writes", memory_range) {
    Sketch sketch;
    // Entries 0 to 7, and then the same with bit 32 set.
    const NetId count = sketch.counter("count", 4, {.net = sketch.clock});
    const NetId entry = sketch.concat({sketch.resize(sketch.slice(count, 0, 3), 32), sketch.slice(count, 3, 1)});
    const NetId data = sketch.plus(sketch.resize(count, 7), 100);
    sketch.netlist().memories.push_back(
        {.name = "mem", .width = 7, .depth = 5, .initial = {0x01010101, 1}, .defined = {~0U, ~0U}});
    sketch.netlist().memories[0].writes = {{{.net = sketch.clock}, entry, data, sketch.constant(Bits::ones(7))}};
    sketch.emit(sketch.constant(1, 1), sketch.cell(Op::read, 7, {entry}));
    const Netlist netlist = sketch.finished();

    const Outcome outcome = run(*kind.make(netlist, {}), start(netlist, 1), Cycle{16});
    for (std::uint64_t i = 0; i < 16; ++i) REQUIRE(outcome.entries[i].payload[0] == (i < 5 ? 1 : 0));
    for (std::uint64_t i = 0; i < 5; ++i) REQUIRE(read(outcome.images, 0, "mem", i) == 100 + i);
    REQUIRE(outcome.images[0][outcome.images.layout().find("mem")->offset + 1] == 104);
}

ENGINE_TEST("an image of another design is refused before anything changes", foreign_image) {
    const Netlist netlist = summer();
    const auto engine = kind.make(netlist, {});
    const Outcome before = run(*engine, start(netlist, 1), Cycle{3});

    Sketch other;
    other.reg("sum", 47);
    other.reg("extra", 1);
    REQUIRE_THROWS_WITH(engine->load(start(other.finished(), 1)),
                        "the image is of another design:\n  sum has 48 bits in the design and 47 bits in the image\n"
                        "  extra is only in the image");
    Images dirty = start(netlist, 1);
    dirty[0][dirty.layout().find("sum")->offset + 1] = 1 << 16;
    REQUIRE_THROWS_WITH(engine->load(dirty), "the image has more than 48 bits in sum");
    require_same({.images = engine->capture(), .entries = before.entries}, before);
}

ENGINE_TEST("some words of some lanes are read and written alone, but not those of a lane that has ended", columns) {
    constexpr std::uint32_t lanes = 70;
    Sketch sketch;
    const auto held = sketch.reg("held", 64);
    const auto sum = sketch.reg("sum", 64);
    sketch.flop(sum, sketch.binary(Op::add, sum.q, held.q));
    const Netlist netlist = sketch.finished();
    const auto engine = kind.make(netlist, {.lanes = lanes});
    Images images = start(netlist, lanes);
    const bool has_ended = GENERATE(false, true);
    if (has_ended) images[40][image_word::status] = static_cast<Word>(Status::finished);
    run(*engine, images, Cycle{2});

    std::vector<Word> values(2 * 60);
    std::iota(values.begin(), values.end(), 1000);
    engine->write_words(Lane{5}, images.layout().find("held")->offset, 2, values);
    engine->set_stop(Cycle{5});
    Batches(*engine).finish();
    std::vector<Word> sums(2 * 68);
    engine->read_words(Lane{1}, images.layout().find("sum")->offset, 2, sums);
    images = engine->capture();
    for (std::uint32_t lane = 1; lane < 69; ++lane) {
        const bool is_set = lane >= 5 && lane < 65 && !(has_ended && lane == 40);
        const std::uint64_t value = is_set ? read64(values, 2 * (lane - 5)) : 0;
        CHECK(read(images, lane, "held") == value);
        CHECK(read64(sums, 2 * (lane - 1)) == 3 * value);
    }
}

} // namespace replay::test
