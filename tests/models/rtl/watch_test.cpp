#include "design/expression/expression.hpp"
#include "models/rtl/design_model.hpp"
#include "models/rtl/design_watch.hpp"
#include "models/self_test/sketch.hpp"
#include "support/error.hpp"
#include "tests/runtime/engines.hpp"
#include "tests/runtime/random_netlist.hpp"

#include <array>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <map>
#include <random>

namespace replay::test {
namespace {

constexpr std::uint32_t lanes = 37;

/// By instance and cycle, what the entries at the watch's site say.
class Reported {
public:
    Reported(const RingEntries& entries, std::size_t site) {
        for (std::size_t i = 0; i < entries.size(); ++i) {
            if (entries[i].site == site) told_[{entries[i].instance, entries[i].cycle}] = entries[i].payload[0] != 0;
        }
    }

    bool at(std::uint64_t instance, Cycle cycle) const {
        const auto after = told_.upper_bound({instance, cycle});
        REQUIRE((after != told_.begin() && std::prev(after)->first.first == instance));
        return std::prev(after)->second;
    }

private:
    std::map<std::pair<std::uint64_t, Cycle>, bool> told_;
};

Netlist counter_with_log() {
    Sketch sketch;
    const NetId count = sketch.counter("count", 16, {.net = sketch.clock});
    sketch.output("shifted", sketch.binary(Op::add, count, sketch.instance(16)));
    sketch.emit(sketch.slice(count, 1, 1), count);
    sketch.netlist().memories.push_back({.name = "mem", .width = 8, .depth = 4, .base = -1});
    return sketch.finished();
}

} // namespace

ENGINE_TEST("a watched expression is reported for every cycle, and changes neither images nor history", watch_counter) {
    const Netlist plain = counter_with_log();
    Netlist netlist = plain;
    const NetId holds = add_expression(netlist, "shifted % 7 < 2 || count == 40").holds;
    const auto design = std::make_shared<PlacedDesign>(netlist);
    design->watched = holds;

    std::vector<Cycle> starts;
    std::vector<Cycle> stops;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) {
        starts.push_back({lane % 5});
        stops.push_back({30 + lane});
    }
    const auto reference = EngineKind{"interp"}.make(plain, {.lanes = lanes});
    const Images images =
        run(*reference, make_design_model(plain)->images().initial(0, Init::zero, 0, lanes), starts).images;
    const Outcome expected = run(*reference, images, stops);
    for (const std::uint32_t ring_words : {0, 1}) {
        const Outcome actual = run(*kind.make(design, {.lanes = lanes, .ring_words = ring_words}), images, stops, 11);
        require_same({.images = actual.images, .entries = expected.entries}, expected);
        const Reported reported(actual.entries, netlist.emits.size());
        for (std::uint64_t lane = 0; lane < lanes; ++lane) {
            for (Cycle cycle = starts[lane]; cycle < stops[lane]; cycle = cycle + 1)
                REQUIRE(reported.at(lane, cycle) == ((cycle.value + lane) % 7 < 2 || cycle.value == 40));
        }
    }
}

ENGINE_TEST("the cone of an expression behaves as it does in the whole design", watch_cones) {
    constexpr std::uint64_t cycles = 16;
    const std::uint32_t count = kind.backend == "interp" ? 3 : lanes;
    const std::uint64_t seeds = kind.backend == "interp" ? 120 : kind.backend == "cuda" ? 8 : 1;
    for (std::uint64_t seed = kind.group + 1; seed <= kind.group + seeds; ++seed) {
        CAPTURE(seed);
        const Netlist netlist = random_netlist(
            seed, {.derived_clocks = seed % 4 != 0, .several_clocks = seed % 4 == 2, .loops = seed % 4 == 3});
        const auto model = make_design_model(netlist);
        const std::vector<Element>& signals = model->probe()->signals();
        const SignalRef ref{.signal = static_cast<std::uint32_t>(seed * 7919 % signals.size())};
        const Element& signal = signals[ref.signal];
        const auto design = watching_design(
            PlacedDesign(netlist),
            std::format("^\\{} {}", signal.name, signal.depth > 0 ? std::format("[{}]", signal.base) : ""));

        const Images first = model->images().initial(seed, Init::random, 0, count);
        const Reported reported(run(*kind.make(design, {.lanes = count}), first, Cycle{cycles}).entries, 0);
        const auto whole = EngineKind{"interp"}.make(netlist, {.lanes = count});
        Images images = first;
        for (Cycle cycle; cycle.value < cycles; cycle = cycle + 1) {
            for (std::uint32_t lane = 0; lane < count; ++lane) {
                if (status_of(images[lane]) != Status::running) continue;
                const Bits value = model->probe()->read(images[lane], {}, {&ref, 1})[0];
                Word folded = 0;
                for (const Word word : value.words()) folded ^= word;
                REQUIRE(reported.at(lane, cycle) == (std::popcount(folded) % 2 == 1));
            }
            images = run(*whole, images, cycle + 1).images;
        }
    }
}

TEST_CASE("a watch leaves out the logic that its expression does not depend on") {
    Sketch sketch;
    sketch.counter("near", 8, {.net = sketch.clock});
    sketch.counter("far", 2048, {.net = sketch.add_clock("other", 7, 0)});
    const auto design = watching_design(PlacedDesign(sketch.finished()), "near == 3");
    CHECK(design->netlist.flops.size() == 1);
    CHECK(design->netlist.clocks.size() == 1);
    CHECK(design->map.layout->fingerprint() == StateMap(sketch.finished()).layout->fingerprint());
}

TEST_CASE("any text is an expression or an error that points into it") {
    constexpr auto pieces = std::to_array<std::string_view>({"count",
                                                             "shifted",
                                                             "mem",
                                                             "mem[",
                                                             "count[",
                                                             "[",
                                                             "]",
                                                             "(",
                                                             ")",
                                                             "{",
                                                             "}",
                                                             ",",
                                                             ":",
                                                             "+:",
                                                             "-:",
                                                             "?",
                                                             "-",
                                                             "~",
                                                             "**",
                                                             "/",
                                                             "<<",
                                                             "==?",
                                                             " inside ",
                                                             "'",
                                                             "'(",
                                                             "'h",
                                                             "8'",
                                                             "'sb",
                                                             "x",
                                                             "0",
                                                             "1",
                                                             "3",
                                                             "64",
                                                             "65536",
                                                             "_",
                                                             "\\",
                                                             "\"",
                                                             " ",
                                                             ".",
                                                             "/*",
                                                             "$signed(",
                                                             "$",
                                                             "\xc3",
                                                             "0x",
                                                             "'1",
                                                             "'dz",
                                                             "9223372036854775807",
                                                             "64'sh8000000000000000"});
    const auto model = make_design_model(counter_with_log());
    const Images images = model->images().initial(0, Init::zero, 0, 1);
    std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    // Each that is accepted is mutated further, which reaches far deeper than random text.
    std::vector<std::string> valid{"count[3 +: 2] ==? {2{1'bx}}", "mem[count][1] inside {1, [2:8'(count)]} ? 1 : -2"};
    for (int trial = 0; trial < 6000; ++trial) {
        std::string text = valid[random() % valid.size()];
        for (std::uint64_t edits = 1 + random() % 2; edits > 0; --edits)
            text.replace(random() % (text.size() + 1), random() % 3, pieces[random() % pieces.size()]);
        CAPTURE(text);
        try {
            model->probe()->watch(text)->holds(images, {});
            valid.push_back(text);
        } catch (const Error& error) {
            REQUIRE(std::string_view(error.what()).starts_with("column "));
        }
    }
    CHECK(valid.size() > 150);
}

} // namespace replay::test
