// Trace tables, with expected counts from arithmetic.
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/backends.hpp"
#include "runtime/batches.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "tests/runtime/emulated_gpu.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace replay::test {
namespace {

enum Number : std::uint8_t { equal, distinct, wide, narrow, fast, points };
enum Point : std::uint8_t { always, never_hit, odd, on_fast_clock };
constexpr std::uint64_t equal_key = 0x12'3456'789a;
constexpr std::uint64_t last_cycle_of_some = 10;

/// A table of each shape. Every eighth instance ends early, and every cycle logs an entry.
Netlist counted() {
    Sketch sketch;
    const Trigger rising{.net = sketch.clock};
    const Trigger five_a_cycle{.net = sketch.add_clock("fast", 1, 0)};
    const NetId yes = sketch.constant(1, 1);
    const NetId t = sketch.resize(sketch.cell(Op::cycle, 64), 24);
    const NetId id = sketch.instance(24);
    const auto low = [&](NetId value, std::uint32_t bits) { return sketch.slice(value, 0, bits); };
    const NetId sum = sketch.binary(Op::add, t, id);

    sketch.tally(equal, rising, yes, sketch.constant(40, equal_key));
    sketch.tally(distinct, rising, yes, sketch.concat({sketch.resize(t, 32), id}));
    sketch.tally(wide, rising, sketch.any(low(sum, 2)),
                 sketch.concat({sketch.resize(low(t, 1), 96), sketch.resize(low(id, 3), 96), low(sum, 3)}));
    sketch.tally(narrow, {.net = sketch.clock, .rising = false}, yes, low(sum, 4));
    sketch.tally(fast, five_a_cycle, yes, sketch.resize(low(id, 6), 16));
    sketch.tally(points, rising, yes, sketch.constant(32, always));
    sketch.tally(points, rising, sketch.equals(t, 0xffffff), sketch.constant(32, never_hit));
    sketch.tally(points, rising, low(sum, 1), sketch.constant(32, odd));
    sketch.tally(points, five_a_cycle, yes, sketch.constant(32, on_fast_clock));

    sketch.emit(sketch.binary(Op::less, id, sketch.constant(24, 40)), t);
    const NetId ends = sketch.binary(Op::bit_and, sketch.equals(low(id, 3), 3), sketch.equals(t, last_cycle_of_some));
    sketch.emit(ends, t, Ending::finish);
    return sketch.finished();
}

/// Keys are written here with their most significant word first.
Tables expected(std::uint32_t lanes, Word from, Word to) {
    std::map<std::pair<Number, std::vector<Word>>, std::uint64_t> counts;
    for (Word id = 0; id < lanes; ++id) {
        for (Word t = from; t < to && (id % 8 != 3 || t <= last_cycle_of_some); ++t) {
            // An instance ends on the rising edge, which comes with the third of the fast clock.
            const bool ends = id % 8 == 3 && t == last_cycle_of_some;
            const Word sum = t + id;
            ++counts[{equal, {Word{equal_key >> 32}, static_cast<Word>(equal_key)}}];
            ++counts[{distinct, {id, t}}];
            if (sum % 4 != 0) ++counts[{wide, {sum % 8, 0, 0, id % 8, 0, 0, t % 2}}];
            if (!ends) ++counts[{narrow, {sum % 16}}];
            counts[{fast, {id % 64}}] += ends ? 3 : 5;
            ++counts[{points, {always}}];
            if (sum % 2 == 1) ++counts[{points, {odd}}];
            counts[{points, {on_fast_clock}}] += ends ? 3 : 5;
        }
    }
    Tables tables;
    for (const auto& [row, count] : counts) {
        const std::vector<Word> key(row.second.rbegin(), row.second.rend());
        tables.try_emplace(row.first, key.size()).first->second.append(key, count);
    }
    return tables;
}

Tables count_to(Engine& engine, std::uint64_t stop, std::uint32_t batch = 0) {
    engine.set_stop(Cycle{stop});
    Batches(engine, batch).finish();
    return engine.take_tables();
}

} // namespace

ENGINE_TEST("tables hold every count, whatever the lanes, the batch and the buffer", every_count) {
    const std::uint32_t lanes = GENERATE(1, 31, 33, 1025);
    if (kind.spread && kind.backend == "emulated" && lanes > 31) return; // It runs them one after another.
    const Word cycles = lanes > 100 ? 13 : 40;
    const Netlist netlist = counted();
    const Tables wanted = expected(lanes, 0, cycles);
    // The smallest buffer fills in every cycle, and a GPU then has too little room for its rows as well.
    for (const auto& [records, batch] : {std::pair(0U, 100U), {lanes > 100 ? 150U : 1U, 100U}, {70U, 7U}}) {
        if (records != 0 && (kind.backend == "interp" || (records < 100 && lanes > 100))) continue;
        INFO(kind << " with " << lanes << " lanes and room for " << records << " records");
        const auto engine = kind.make(netlist, {.lanes = lanes, .keep_tables = true, .table_records = records});
        require_same(run(*engine, start(netlist, lanes), Cycle{cycles}, batch).tables, wanted);
    }
}

ENGINE_TEST("tables are taken in parts, and a full ring loses none of them", in_parts) {
    constexpr std::uint32_t lanes = 70;
    const Netlist netlist = counted();
    const auto engine =
        kind.make(netlist, {.lanes = lanes, .ring_words = 300, .keep_tables = true, .table_records = 50});
    engine->load(start(netlist, lanes));
    CHECK(engine->take_tables().empty());
    require_same(count_to(*engine, 9), expected(lanes, 0, 9));
    CHECK(engine->take_tables().empty());
    require_same(count_to(*engine, 30), expected(lanes, 9, 30));
}

ENGINE_TEST("a full buffer does not cut a batch short, nor change images or entries", whole_batch) {
    constexpr std::uint32_t lanes = 67;
    const Netlist netlist = counted();
    const auto engine = kind.make(netlist, {.lanes = lanes, .keep_tables = true, .table_records = 20});
    engine->load(start(netlist, lanes));
    engine->set_stop(never);
    RingEntries entries;
    const BatchResult result = engine->advance(25, entries);
    constexpr std::uint32_t ended = 8;
    CHECK(result.running == lanes - ended);
    CHECK(result.cycles == std::uint64_t{25} * (lanes - ended) + (last_cycle_of_some + 1) * ended);
    CHECK(result.slowest == Cycle{25});

    const Outcome plain = run(*EngineKind{"interp"}.make(netlist, {.lanes = lanes}), start(netlist, lanes), Cycle{25});
    CHECK(plain.tables.empty());
    require_same({.images = engine->capture(), .entries = entries.take_before(never)}, plain);
}

TEST_CASE("code that keeps no tables is that of the design without them") {
    Sketch sketch;
    const NetId count = sketch.counter("count", 20, {.net = sketch.clock});
    const auto source = [&](bool keep_tables) {
        return kernels::generate(kernels::lower(PlacedDesign(sketch.finished()), {}, keep_tables),
                                 kernels::cuda_target())
            .units;
    };
    const std::vector<std::string> plain = source(true);
    sketch.tally(0, {.net = sketch.clock}, sketch.slice(count, 3, 1), sketch.binary(Op::multiply, count, count));
    sketch.tally(1, {.net = sketch.clock}, sketch.equals(count, 77), sketch.constant(32, 0));
    CHECK(source(false) == plain);
    CHECK(source(true) != plain);
}

TEST_CASE("records stay on a GPU, and only distinct rows leave it") {
    if (const BackendStatus status = find_backend("cpu"); !status.available) SKIP(status.detail);
    Sketch sketch;
    sketch.tally(0, {.net = sketch.clock}, sketch.constant(1, 1), sketch.resize(sketch.instance(2), 64));
    const PlacedDesign design(sketch.finished());
    const auto device = std::make_shared<EmulatedDevice>();
    const auto driver = open_emulated_gpu(device);
    const auto engine = make_gpu_engine(design, kernels::generate(kernels::lower(design, {}, true), driver->target()),
                                        driver, {.lanes = 100});
    engine->load(start(design.netlist, 100));
    device->downloaded = 0;
    // More than a buffer holds, and more than a tile.
    const Tables tables = count_to(*engine, 1200, 1200);
    CHECK(tables.at(0) == Table(2, {0, 0, 30'000, 0, 1, 0, 30'000, 0, 2, 0, 30'000, 0, 3, 0, 30'000, 0}));
    CHECK(device->downloaded < 256);
}

TEST_CASE("a million lanes on a GPU count beyond 32 bits, and into more rows than it keeps") {
    constexpr std::uint32_t lanes = 1 << 20;
    constexpr std::uint64_t cycles = 5000;
    constexpr std::uint64_t early = 16;
    Sketch sketch;
    const Trigger rising{.net = sketch.clock};
    const NetId t = sketch.cell(Op::cycle, 64);
    const NetId yes = sketch.constant(1, 1);
    sketch.tally(0, rising, yes, sketch.constant(40, equal_key));
    sketch.tally(1, rising, yes, sketch.constant(32, 0));
    sketch.tally(2, rising, yes, sketch.resize(sketch.equals(t, 0), 2));
    // Each key comes twice, eight cycles apart.
    sketch.tally(3, rising, sketch.binary(Op::less, t, sketch.constant(64, early)),
                 sketch.concat({sketch.instance(20), sketch.slice(t, 0, 3)}));
    const Netlist netlist = sketch.finished();
    const auto engine = EngineKind{"cuda", 32}.make(netlist, {.lanes = lanes, .keep_tables = true});
    engine->load(start(netlist, lanes));
    const Tables tables = count_to(*engine, cycles);

    for (const std::uint32_t number : {0, 1}) {
        REQUIRE(tables.at(number).size() == 1);
        CHECK(tables.at(number).count(0) == lanes * cycles);
    }
    CHECK(tables.at(2).count(0) == lanes * (cycles - 1));
    CHECK(tables.at(2).count(1) == lanes);
    Table twice(1);
    for (Word key = 0; key < lanes * early / 2; ++key) twice.append({&key, 1}, 2);
    require_same({{3, tables.at(3)}}, {{3, twice}});
}

} // namespace replay::test
