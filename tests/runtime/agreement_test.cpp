// Generated code of every shape against the interpreter, on random netlists.
#include "runtime/design_model.hpp"
#include "tests/runtime/engines.hpp"
#include "tests/runtime/random_netlist.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cstdlib>
#include <numeric>

namespace replay::test {
namespace {

constexpr std::uint32_t lanes = 19;

Ingredients ingredients_of(std::uint64_t seed) {
    return {.widest = seed % 5 == 0 ? 200U : 70U,
            .derived_clocks = seed % 4 != 0,
            .several_clocks = seed % 4 == 2,
            .loops = seed % 4 == 3};
}

/// The lanes start at different cycles, and stop at different ones.
void compare(std::uint64_t seed, const EngineKind& kind) {
    INFO("seed " << seed << " on " << kind);
    const Netlist netlist = random_netlist(seed, ingredients_of(seed));
    const auto model = make_design_model(netlist);
    EngineOptions options{.lanes = lanes, .ring_words = seed % 2 == 0 ? 16U : 0U};
    if (seed % 3 == 0) {
        options.tracked.resize(model->layout()->elements().size());
        std::iota(options.tracked.begin(), options.tracked.end(), 0);
    }
    std::vector<Cycle> starts;
    std::vector<Cycle> stops;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) {
        starts.push_back({lane % 5});
        stops.push_back({lane * 7 % 30});
    }
    const auto engine = kind.make(netlist, options);
    const auto reference = EngineKind{"interp"}.make(netlist, options);
    const Images images = run(*reference, model->initial_images(seed, Init::random, 100, lanes), starts).images;
    require_same(run(*engine, images, stops, 1 + seed % 9), run(*reference, images, stops));
}

} // namespace

TEST_CASE("generated code gives the interpreter's images and entries") {
    const std::vector<EngineKind> kinds = compiled_kinds();
    const std::uint64_t index = GENERATE_COPY(range<std::uint64_t>(0, kinds.size()));
    for (std::uint64_t seed = 4 * index; seed < 4 * index + 4; ++seed) compare(seed, kinds[index]);
}

// REPLAY_SEEDS=FIRST runtime_tests '[campaign]' tries 100 more netlists, spread over the kinds of engine.
TEST_CASE("generated code gives the interpreter's images and entries, at length", "[.campaign]") {
    const char* first = std::getenv("REPLAY_SEEDS");
    const std::uint64_t seed = (first != nullptr ? std::stoull(first) : 1000) + GENERATE(range<std::uint64_t>(0, 100));
    const std::vector<EngineKind> kinds = compiled_kinds();
    compare(seed, kinds[seed / 4 % kinds.size()]);
}

} // namespace replay::test
