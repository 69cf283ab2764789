// The public interface where Python does not reach: under sanitizers, and with its words as they are.
#include "api/access.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace replay;

namespace {

Design adder() {
    Sketch sketch;
    const auto next = sketch.reg("$next.add", 40);
    const NetId add = sketch.input("add", next.q);
    const auto sum = sketch.reg("sum", 40);
    sketch.flop(sum, sketch.binary(Op::add, sum.q, add));
    return Access::design(make_design_model(sketch.finished()));
}

} // namespace

TEST_CASE("shards that testbenches drive are recorded, merged and re-executed") {
    const std::string backend = GENERATE("interp", "cpu", "auto");
    const TemporaryFolder folder;
    const Design design = adder();
    std::vector<std::filesystem::path> files;
    for (const std::uint32_t shard : {1, 0}) {
        Simulator simulator(design, {.backend = backend, .instances = 4, .shard = Shard{shard, 2}});
        simulator.record(files.emplace_back(folder.path() / std::to_string(shard)), 16);
        simulator.write_waveform(folder.path() / "out.vcd");
        for (std::uint32_t cycle = 0; cycle < 100; ++cycle) {
            simulator.write("add", std::vector<std::uint32_t>{cycle, 0, shard, 1});
            simulator.step();
        }
    }
    merge(files, folder.path() / "all");
    const Recording run(folder.path() / "all");
    const Values sums = run.at(50).read("sum");
    CHECK(sums.words == std::vector<std::uint32_t>{1225, 0, 0, 50, 1225, 0, 50, 50});
    CHECK(sums.at(3) == (std::uint64_t{50} << 32) + 50);
    CHECK(!run.verify());
    CHECK(!run.bisect().cycle);

    Simulator simulator(design, {.backend = backend, .instances = 3});
    simulator.restore(run.at(50, 2));
    simulator.step();
    CHECK(simulator.get("sum", 1) == 1225 + 49);
}

TEST_CASE("values that do not fit a signal are refused") {
    Simulator simulator(adder(), {.backend = "interp", .instances = 2});
    CHECK_THROWS_WITH(simulator.set("add", std::uint64_t{1} << 40), "1099511627776 does not fit the 40 bits of add");
    CHECK_THROWS_WITH(simulator.write("add", std::vector<std::uint32_t>{0, 0, 1, 256}),
                      "0x0000010000000001 does not fit the 40 bits of add");
    CHECK_THROWS_WITH(simulator.write("add", std::vector<std::uint32_t>{1}),
                      "add takes 2 words of 32 bits, or 4 for all instances, not 1");
    CHECK_THROWS_WITH(simulator.get("sum", 2), "there is no instance 2 here, only instances 0 to 1");
}
