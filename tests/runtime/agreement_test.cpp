// Generated code of every shape against the interpreter, on random netlists.
#include "design/netlist/builder.hpp"
#include "models/rtl/design_model.hpp"
#include "runtime/backends.hpp"
#include "tests/runtime/engines.hpp"
#include "tests/runtime/random_netlist.hpp"

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cstdlib>
#include <numeric>

namespace replay::test {
namespace {

Ingredients ingredients_of(std::uint64_t seed, const EngineKind& kind) {
    return {.widest = seed % 5 == 0 ? 200U : 70U,
            .derived_clocks = seed % 4 != 0,
            .several_clocks = seed % 4 == 2,
            .loops = seed % 4 == 3,
            .reset = kind.post_reset,
            .sparse = seed % 8 == 1 || seed % 8 == 2 || seed % 8 == 7};
}

/// A machine with no thread. Its mere presence makes compiled code run in steps, and give clocks their domains.
void add_machine(Netlist& netlist) {
    const auto memory = static_cast<std::uint32_t>(netlist.memories.size());
    const auto site = static_cast<std::uint32_t>(netlist.emits.size());
    const NetId off = Builder(netlist).constant(1, 0);
    const NetId payload = Builder(netlist).constant(512, 0);
    netlist.memories.push_back({.name = "$machine",
                                .width = 32,
                                .depth = 1024,
                                .initial = std::vector<Word>(1024),
                                .defined = std::vector<Word>(1024, ~Word{0}),
                                .is_variable = true});
    netlist.memories.push_back({.name = "$machine.heap",
                                .width = 32,
                                .depth = 2 * machine::heap_limit,
                                .is_sparse = true,
                                .is_cleared = true,
                                .is_variable = true});
    netlist.rings.push_back({"files", RingKind::files});
    netlist.emits.push_back({.ring = static_cast<std::uint32_t>(netlist.rings.size() - 1),
                             .trigger = {off},
                             .enable = off,
                             .payload = payload,
                             .fields = {{"", 512}},
                             .is_verbatim = true});
    constexpr std::uint32_t first_free = (machine::word::senses + 3) / 4 * 4;
    netlist.processes = {.memory = memory,
                         .heap = memory + 1,
                         .watches = first_free,
                         .arena = first_free,
                         .display_site = site,
                         .warning_site = site,
                         .file_site = site};
}

/// The lanes start at different cycles, and stop at different ones.
void compare(std::uint64_t seed, const EngineKind& kind, bool has_machine = false) {
    const std::uint32_t lanes = kind.spread && kind.backend == "emulated" ? 7 : std::max(kind.group + 3, 19U);
    INFO("seed " << seed << " on " << kind);
    Netlist netlist = random_netlist(seed, ingredients_of(seed, kind));
    if (has_machine) add_machine(netlist);
    const auto model = make_design_model(netlist);
    EngineOptions options{.lanes = lanes,
                          .ring_words = seed % 2 == 0 ? 16U : 0U,
                          .keep_tables = true,
                          .table_records = seed % 3 == 1 ? 2U : 0U};
    if (seed % 3 == 0) {
        options.tracked.resize(model->layout()->elements().size());
        std::iota(options.tracked.begin(), options.tracked.end(), 0);
    }
    // What has been asleep for some cycles must still wake.
    const std::uint64_t length = (kind.group == 1 && kind.split) || kind.invented_profile ? 3 : 1;
    std::vector<Cycle> starts;
    std::vector<Cycle> stops;
    for (std::uint64_t lane = 0; lane < lanes; ++lane) {
        starts.push_back({lane % 5});
        stops.push_back({lane * 7 % 30 * length});
    }
    const auto engine = kind.make(netlist, options);
    const auto reference = EngineKind{"interp"}.make(netlist, options);
    const Images images = run(*reference, model->images().initial(seed, Init::random, 100, lanes), starts).images;
    require_same(run(*engine, images, stops, (1 + seed % 9) * length), run(*reference, images, stops));
}

/// Four seeds in a row have all the ingredients between them.
void compare_both_shapes(const std::string& backend, std::uint32_t group) {
    for (std::uint64_t i = 0; i < 4; ++i)
        compare(std::uint64_t{4} * group + i, {backend, group, i == group % 3 || i == 3, i % 2 == 0});
}

EngineKind following_for(std::uint64_t seed) {
    EngineKind kind{.backend = "cpu", .split = true};
    if (seed % 11 < 8) kind.invented_profile = seed;
    return kind;
}

EngineKind hot_and_cold_for(std::uint64_t seed, const std::string& backend) {
    return {.backend = backend, .group = 32, .split = true, .invented_profile = seed};
}

/// A design with a loop in its cycle is not split so.
void compare_hot_and_cold(const std::string& backend) {
    for (const std::uint64_t seed : {1, 4, 6, 8, 9, 13})
        compare(seed, hot_and_cold_for(seed, backend), seed > 8 && backend != "emulated");
}

EngineKind partitioned_for(std::uint64_t seed) {
    EngineKind kind = following_for(seed);
    kind.partitions = 2 + seed % 15;
    kind.threads = seed % 100 < 2 ? 3 : 1;
    return kind;
}

EngineKind spread_for(std::uint64_t seed, const std::string& backend) {
    using Way = kernels::SpreadChoice::Way;
    const std::array<std::uint32_t, 3> teams{1, 2, backend == "emulated" ? 4U : 16U};
    return {.backend = backend,
            .spread = kernels::SpreadChoice{seed % 8 < 2 ? Way::repeats : Way::layers, teams[seed % 3]}};
}

/// Emulated blocks are slow, so they get one seed for each size of team.
void compare_spread(const std::string& backend) {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        if (backend != "emulated" || (seed >= 1 && seed <= 3)) compare(seed, spread_for(seed, backend));
    }
}

} // namespace

TEST_CASE("scalar C++ gives the interpreter's bytes") {
    for (std::uint64_t seed = 0; seed < 4; ++seed)
        compare(seed, {.backend = "cpu", .split = seed == 3, .from_source = true});
}
TEST_CASE("native code that follows activity gives the interpreter's bytes") {
    for (std::uint64_t seed = 0; seed < 100; ++seed) compare(seed, following_for(seed));
}
TEST_CASE("native code in steps gives the interpreter's bytes") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) compare(seed, following_for(seed), true);
}
TEST_CASE("partitions give the interpreter's bytes") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) compare(seed, partitioned_for(seed), seed % 5 < 2);
}
TEST_CASE("portable vector C++ gives the interpreter's bytes") { compare_both_shapes("cpu", 4); }
TEST_CASE("WGSL gives the interpreter's bytes") { compare_both_shapes("webgpu", 32); }
TEST_CASE("resumable WGSL gives the interpreter's bytes") {
    for (const std::uint64_t seed : {6, 7}) compare(seed, {.backend = "webgpu", .group = 32, .resumable = true});
}
TEST_CASE("AVX2 C++ gives the interpreter's bytes") { compare_both_shapes("cpu", 8); }
TEST_CASE("AVX-512 C++ gives the interpreter's bytes") { compare_both_shapes("cpu", 16); }
TEST_CASE("AVX-512 C++ in phases gives the interpreter's bytes") { compare_both_shapes("cpu", 64); }
TEST_CASE("CUDA gives the interpreter's bytes") { compare_both_shapes("cuda", 32); }
TEST_CASE("HIP gives the interpreter's bytes") { compare_both_shapes("hip", 32); }

TEST_CASE("hot and cold code gives the interpreter's bytes on an emulated GPU") { compare_hot_and_cold("emulated"); }
TEST_CASE("hot and cold code gives the interpreter's bytes on cuda") { compare_hot_and_cold("cuda"); }
TEST_CASE("hot and cold code gives the interpreter's bytes on hip") { compare_hot_and_cold("hip"); }

TEST_CASE("a thread that joins others within a guard loads nothing out of range on hip") {
    compare(1021, hot_and_cold_for(1021, "hip"));
}

TEST_CASE("a lane that is spread over an emulated GPU gives the interpreter's bytes") { compare_spread("emulated"); }
TEST_CASE("a lane that is spread over cuda gives the interpreter's bytes") { compare_spread("cuda"); }
TEST_CASE("a lane that is spread over hip gives the interpreter's bytes") { compare_spread("hip"); }

// REPLAY_SEEDS=FIRST runtime_tests '[campaign]' tries 40 more netlists, spread over all shapes of code.
TEST_CASE("generated code gives the interpreter's bytes, at length", "[.campaign]") {
    const char* first = std::getenv("REPLAY_SEEDS");
    const std::uint64_t seed = (first != nullptr ? std::stoull(first) : 1000) + GENERATE(range<std::uint64_t>(0, 40));
    constexpr std::array<std::uint32_t, 5> groups{1, 8, 16, 32, 64};
    const std::uint32_t group = groups[seed / 8 % groups.size()];
    compare(seed, {group == 32 ? "cuda" : "cpu", group, seed / 4 % 2 == 0, seed % 3 != 1});
}

TEST_CASE("code that follows activity gives the interpreter's bytes, at length", "[.campaign][activity]") {
    const char* first = std::getenv("REPLAY_SEEDS");
    const std::uint64_t seed = (first != nullptr ? std::stoull(first) : 1000) + GENERATE(range<std::uint64_t>(0, 1000));
    compare(seed, following_for(seed));
    compare(seed, following_for(seed), true);
    compare(seed, partitioned_for(seed), seed / 8 % 2 == 0);
}

TEST_CASE("hot and cold code gives the interpreter's bytes, at length", "[.campaign][hot-cold]") {
    const char* first = std::getenv("REPLAY_SEEDS");
    const std::uint64_t seed = (first != nullptr ? std::stoull(first) : 1000) + GENERATE(range<std::uint64_t>(0, 40));
    const std::string backend = find_backend("cuda").available  ? "cuda"
                                : find_backend("hip").available ? "hip"
                                                                : "emulated";
    compare(seed, hot_and_cold_for(seed, backend), seed / 8 % 3 == 0 && backend != "emulated");
}

TEST_CASE("spread lanes give the interpreter's bytes, at length", "[.campaign][spread]") {
    const char* first = std::getenv("REPLAY_SEEDS");
    const std::uint64_t seed = (first != nullptr ? std::stoull(first) : 1000) + GENERATE(range<std::uint64_t>(0, 40));
    compare(seed, spread_for(seed, find_backend("cuda").available ? "cuda" : "emulated"));
}

TEST_CASE("webgpu gives the interpreter's bytes, at length", "[.campaign][wgsl]") {
    const char* first = std::getenv("REPLAY_SEEDS");
    const std::uint64_t seed = (first != nullptr ? std::stoull(first) : 1000) + GENERATE(range<std::uint64_t>(0, 12));
    compare(seed, {.backend = "webgpu",
                   .group = 32,
                   .split = seed / 4 % 3 == 0,
                   .post_reset = seed % 3 != 1,
                   .resumable = seed / 4 % 3 == 1});
}

} // namespace replay::test
