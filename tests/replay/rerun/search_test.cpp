#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "replay/record/recorder.hpp"
#include "replay/rerun/search.hpp"
#include "replay/rerun/verify.hpp"
#include "support/files.hpp"

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <format>
#include <random>

using namespace replay;

namespace {

/// `count` counts cycles and `id` is the instance, which finishes once it has counted to `life - 9 * id`.
std::shared_ptr<const Model> searched_model(std::uint64_t life, std::uint64_t padding_words = 0) {
    Sketch sketch;
    const NetId count = sketch.counter("count", 32, {.net = sketch.clock});
    const NetId id = sketch.instance(32);
    sketch.output("id", id);
    const Sketch::Reg flipped = sketch.reg("flipped", 1);
    sketch.flop(flipped, flipped.q);
    const NetId aged = sketch.binary(Op::add, count, sketch.binary(Op::multiply, id, sketch.constant(32, 9)));
    sketch.emit(sketch.equals(aged, life - 1), count, Ending::finish);
    if (padding_words > 0) {
        const WritePort port{.trigger = {sketch.clock}, .entry = count, .data = aged, .mask = sketch.constant(32, ~0U)};
        sketch.netlist().memories.push_back({.name = "padding", .width = 32, .depth = padding_words, .writes = {port}});
    }
    return make_design_model(sketch.finished());
}

struct Work : RunHost {
    void progress(std::string_view /*task*/, double done, double /*total*/) override { cycles = done; }
    double cycles = 0;
};

struct Searches {
    Run record(const Model& model, NewRun run, std::uint64_t cycles, std::uint64_t interval) {
        run.file = folder.path() / std::to_string(interval);
        replay::record(model, run, {.stop = {cycles}, .backend = "interp", .interval = interval}, work);
        return Run(run.file);
    }

    std::vector<Match> all(const Run& run, const Query& query) {
        std::vector<Match> matches;
        find_all(run, query, work, [&](const Match& match) { matches.push_back(match); });
        return matches;
    }

    TemporaryFolder folder;
    Work work;
};

} // namespace

TEST_CASE("Searches agree with arithmetic for any window, interval, width of cohort and room") {
    constexpr std::uint64_t life = 110;
    constexpr std::uint64_t cycles = 100;
    constexpr std::uint32_t instances = 6;
    // At the start, within an interval, at a checkpoint, where an instance has just ended, and at the last cycle.
    const std::vector<std::uint64_t> flips{0, 21, 32, 33, 74, 100};
    NewRun setup{.instances = instances};
    for (const std::uint64_t cycle : flips) setup.injections.push_back({.cycle = {cycle}, .element = "flipped"});

    std::mt19937_64 random(5); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    Searches bench;
    for (const std::uint64_t interval : {1, 16, 37, 1000}) {
        const Run run = bench.record(*searched_model(life), setup, cycles, interval);
        for (int trial = 0; trial < 60; ++trial) {
            const std::uint64_t period = std::array{2, 7, 45, 120}[random() % 4];
            const std::uint64_t duty = 1 + random() % (trial % 2 == 0 ? 1 : period);
            const std::uint64_t phase = random() % period;
            const bool uses_flips = trial % 3 == 0;
            Query query{.expression = std::format("(count + 5 * id + {}) % {} < {} ^ (flipped && {:d})", phase, period,
                                                  duty, uses_flips),
                        .from = {trial % 4 == 0 ? 0 : random() % (cycles + 1)},
                        .backend = "interp",
                        .most_lanes = std::array{1U, 4U, 1000U}[random() % 3],
                        .most_held = std::array{0U, 9U, 1000U}[random() % 3]};
            query.to = trial % 5 < 2 ? Cycle{cycles} : query.from + random() % (cycles + 1 - query.from.value);
            if (trial % 7 == 0) query.instance = random() % instances;

            std::vector<Match> expected;
            std::optional<Match> first;
            for (std::uint64_t id = 0; id < instances; ++id) {
                const Cycle end{life - 9 * id};
                for (Cycle at = query.from; at <= std::min(query.to, end) && query.instance.value_or(id) == id;
                     at = at + 1) {
                    const auto flipped =
                        std::ranges::count_if(flips, [&](auto flip) { return flip <= at.value && flip < end.value; });
                    if (((at.value + 5 * id + phase) % period < duty) == (uses_flips && flipped % 2 == 1)) continue;
                    if (!first || at < first->first) first = Match{id, at, at};
                    if (expected.empty() || expected.back().instance != id || expected.back().last + 1 != at)
                        expected.push_back({id, at, at});
                    expected.back().last = at;
                }
            }
            CAPTURE(interval, trial, query.expression, query.from.value, query.to.value);
            REQUIRE(bench.all(run, query) == expected);
            REQUIRE(find_first(run, query, bench.work) == first);
        }
    }
}

TEST_CASE("A search for the first match stops the lanes that can no longer matter") {
    Searches bench;
    const Run run = bench.record(*searched_model(1'000'000), {}, 32'768, 4096);
    for (const std::uint32_t lanes : {2, 8}) {
        const Query query{.expression = "count == 4100", .to = {32'768}, .backend = "interp", .most_lanes = lanes};
        CHECK(find_first(run, query, bench.work) == Match{0, {4100}, {4100}});
        // The first interval whole, and one short batch of each of the others.
        CHECK(bench.work.cycles > 4096);
        CHECK(bench.work.cycles <= 4096 + 256 * (lanes - 1));
    }
}

TEST_CASE("A listing gives up the later lanes when too many of their matches wait") {
    Searches bench;
    const Run run = bench.record(*searched_model(1'000'000), {}, 8192, 1024);
    const Query query{.expression = "count[0]", .to = {8192}, .backend = "interp", .most_held = 100};
    std::vector<double> simulated; // As each match came out.
    find_all(run, query, bench.work, [&](const Match& match) {
        REQUIRE(match.first.value == 2 * simulated.size() + 1);
        simulated.push_back(bench.work.cycles);
    });
    REQUIRE(simulated.size() == 4096);
    CHECK(simulated[1024] < 5120); // With every lane kept, all 8,192 cycles would come first.
}

TEST_CASE("Cohorts take images that are read in several chunks") {
    Searches bench;
    const Run run = bench.record(*searched_model(1000, 700'000), {.instances = 3}, 6, 2);
    for (const std::uint32_t lanes : {2, 5}) {
        const Verification result = verify(run, {.backend = "interp", .most_lanes = lanes}, bench.work);
        CHECK_FALSE(result.mismatch);
        CHECK(result.intervals == 3);
        const Query query{.expression = "padding[2] == 11", .to = {6}, .backend = "interp", .most_lanes = lanes};
        CHECK(bench.all(run, query) == std::vector{Match{1, {3}, {6}}});
    }
}
