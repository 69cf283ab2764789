// A lane's result depends on its own image alone: not on its position, its neighbours, or the cohort that it is in.
#include "models/rtl/design_model.hpp"
#include "models/rtl/estimates.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/backends.hpp"
#include "runtime/batches.hpp"
#include "runtime/paging/paged_engine.hpp"
#include "tests/runtime/engines.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <map>
#include <random>

namespace replay::test {
namespace {

constexpr Cycle stop{60};
constexpr std::uint32_t step = 0x9e3779b1;

/// Each instance walks through a memory in its own way. It logs now and then, and some instances end early.
Netlist walkers(std::uint64_t depth) {
    Sketch sketch;
    const Sketch::Reg x = sketch.reg("x", 32);
    const Sketch::Reg sum = sketch.reg("sum", 32);
    const NetId entry = sketch.binary(Op::remainder, x.q, sketch.constant(32, depth));
    sketch.netlist().memories.push_back(
        {.name = "memory",
         .width = 32,
         .depth = depth,
         .writes = {
             {.trigger = {.net = sketch.clock}, .entry = entry, .data = sum.q, .mask = sketch.constant(32, ~0U)}}});
    const NetId mixed = sketch.binary(Op::multiply, sketch.plus(x.q, 1), sketch.constant(32, step));
    sketch.flop(x, sketch.binary(Op::add, mixed, sketch.instance(32)));
    sketch.flop(sum,
                sketch.binary(Op::add, sketch.binary(Op::bit_xor, sum.q, x.q), sketch.cell(Op::read, 32, {entry}, 0)));
    sketch.output("out", sum.q);
    sketch.emit(sketch.equals(sketch.slice(x.q, 26, 6), 5), sum.q);
    sketch.emit(sketch.equals(sketch.slice(x.q, 24, 8), 77), x.q, Ending::finish);
    return sketch.finished();
}

/// The last value of `x`, by arithmetic.
Word walk(std::uint32_t instance) {
    Word x = 0;
    for (std::uint64_t cycle = 0; cycle < stop.value; ++cycle) {
        const bool ends = x >> 24 == 77;
        x = (x + 1) * step + instance;
        if (ends) break;
    }
    return x;
}

RingEntries sweep(const Model& model, Engine& engine, std::uint32_t batch = 0) {
    engine.load_all(
        [&](std::uint32_t first, std::uint32_t count) { return model.images().initial(1, Init::zero, first, count); });
    engine.set_stop(stop);
    return Batches(engine, batch).finish();
}

void compare_with_solo(const Model& model, Engine& engine, const RingEntries& entries,
                       std::span<const std::uint32_t> lanes) {
    std::map<std::uint64_t, RingEntries> by_instance;
    for (const std::uint32_t lane : lanes) by_instance.try_emplace(lane);
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (const auto found = by_instance.find(entries[i].instance); found != by_instance.end())
            found->second.append(entries[i]);
    }
    const auto solo = model.executor().make_engine({.backend = "interp"});
    for (const std::uint32_t lane : lanes) {
        INFO("lane " << lane << " of " << engine.lanes());
        const Outcome ours{.images = engine.capture(Lane{lane}, 1), .entries = by_instance[lane]};
        REQUIRE(ours.images[0][model.layout()->find("x")->offset] == walk(lane));
        require_same(ours, run(*solo, model.images().initial(1, Init::zero, lane, 1), stop));
    }
}

std::vector<std::uint32_t> every(std::uint32_t count, std::uint32_t stride = 1) {
    std::vector<std::uint32_t> lanes;
    for (std::uint32_t lane = 0; lane < count; lane += stride) lanes.push_back(lane);
    return lanes;
}

void lane_equals_solo(const EngineKind& kind) {
    const Netlist netlist = walkers(11);
    const auto model = make_design_model(netlist);
    for (const std::uint32_t lanes : {1U, 31U, 33U, 1025U}) {
        const auto engine = kind.make(netlist, {.lanes = lanes});
        compare_with_solo(*model, *engine, sweep(*model, *engine), every(lanes));
    }
}

} // namespace

ENGINE_TEST("lane k of N equals its solo run", lanes_alone) { lane_equals_solo(kind); }
TEST_CASE("lane k of N equals its solo run, with AVX2") { lane_equals_solo({"cpu", 8}); }
TEST_CASE("lane k of N equals its solo run, with AVX-512") { lane_equals_solo({"cpu", 16}); }
TEST_CASE("lane k of N equals its solo run, with AVX-512 in phases") { lane_equals_solo({"cpu", 64}); }

TEST_CASE("lane k of 1,048,576 equals its solo run, with state beyond 4 GiB, on cuda") {
    if (const BackendStatus status = find_backend("cuda"); !status.available) SKIP(status.detail);
    constexpr std::uint32_t lanes = 1U << 20;
    const auto model = make_design_model(walkers(1201));
    REQUIRE(model->layout()->words() * sizeof(Word) * lanes > std::uint64_t{1} << 32);
    const auto engine = model->executor().make_engine({.backend = "cuda", .lanes = lanes});
    const RingEntries entries = sweep(*model, *engine);

    std::vector<std::uint32_t> chosen = every(lanes, 1021);
    const auto at_4_gib = static_cast<std::uint32_t>((std::uint64_t{1} << 30) / model->layout()->words());
    for (std::uint32_t i = 0; i < 128; ++i) chosen.insert(chosen.end(), {at_4_gib - 64 + i, lanes - 1 - i});
    compare_with_solo(*model, *engine, entries, chosen);
}

ENGINE_TEST("lanes that run in cohorts equal their solo runs", in_cohorts) {
    const Netlist netlist = walkers(11);
    const auto model = make_design_model(netlist);
    for (const auto& [lanes, width] : {std::pair(100U, 33U), std::pair(64U, 32U), std::pair(3U, 1U)}) {
        const auto engine = make_paged_engine(kind.make(netlist, {.lanes = width, .ring_words = 16}), lanes);
        const RingEntries entries = sweep(*model, *engine, 7);
        compare_with_solo(*model, *engine, entries, every(lanes));
        const auto all_at_once = model->executor().make_engine({.backend = "interp", .lanes = lanes});
        CHECK(entries == sweep(*model, *all_at_once));
        CHECK(engine->identities() == all_at_once->identities());
        RingEntries none;
        CHECK(engine->advance(1, none).running == all_at_once->advance(1, none).running);
    }
}

TEST_CASE("cohorts give back what was loaded, across the pieces that they are parked in") {
    const auto model = make_design_model(walkers(30'000));
    constexpr std::uint32_t lanes = 45;
    const auto engine = make_paged_engine(model->executor().make_engine({.backend = "interp", .lanes = 7}), lanes);
    Images expected(model->layout(), lanes);
    std::mt19937 random(1);
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
        const auto first = static_cast<std::uint32_t>(random() % lanes);
        const Images images = model->images().initial(seed, Init::random, first, 1 + random() % (lanes - first));
        engine->load(images, Lane{first});
        std::ranges::copy(images.words(), expected.words().subspan(first * model->layout()->words()).begin());
        REQUIRE(std::ranges::equal(engine->capture().words(), expected.words()));
    }
}

TEST_CASE("the estimates rank the backends as the benchmark does") {
    constexpr std::uint64_t picorv32 = 1'500;
    const auto total = [](const Estimate& estimate) { return estimate.run + estimate.compile; };
    const auto cpu = [&](const Workload& work, std::uint32_t group) {
        return total(estimate_cpu(picorv32, work, kernels::cpu_target(group), 16));
    };
    const auto gpu = [&](const Workload& work) { return total(estimate_gpu(picorv32, work, 16)); };
    CHECK(total(estimate_interp(picorv32, {.cycles = 1000})) < cpu({.cycles = 1000}, 1));
    CHECK(cpu({.cycles = 1'000'000}, 1) < total(estimate_interp(picorv32, {.cycles = 1'000'000})));
    CHECK(cpu({.lanes = 256, .cycles = 100'000'000}, 16) < gpu({.lanes = 256, .cycles = 100'000'000}));
    CHECK(gpu({.lanes = 4096, .cycles = 100'000'000}) < cpu({.lanes = 4096, .cycles = 100'000'000}, 64));
}

} // namespace replay::test
