// One lane over many threads, against the interpreter: in layers and as repeats, in one block and in several.
#include "kernels/intra/spread.hpp"
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <format>

namespace replay::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Way = kernels::SpreadChoice::Way;

enum class Storage : std::uint8_t { registers, array, own_memories, shared_memory };

/// A torus of cells that each mix four neighbours. One cell prints, and the instances finish in different cycles.
class Mesh : public Sketch {
public:
    Mesh(std::uint32_t side, Storage storage) {
        const NetId time = counter("time", 8, {.net = clock});
        const NetId salt = input("salt", plus(instance(32), 7));
        const std::uint32_t shared = storage == Storage::registers ? 0 : memory("all", 32, std::uint64_t{side} * side);
        std::vector<Reg> cells;
        std::vector<Reg> odd;
        for (std::uint32_t i = 0; i < side * side; ++i) {
            const std::string name = std::format("row[{}].cell[{}].", i / side, i % side);
            cells.push_back(storage == Storage::array ? Reg{.q = read(shared, constant(16, i))}
                                                      : reg(name + "value", 32));
            odd.push_back(reg(storage == Storage::array ? std::format("odd{}", i) : name + "odd", 1));
        }
        for (std::uint32_t i = 0; i < side * side; ++i) {
            const std::uint32_t row = i / side * side;
            const NetId across = binary(Op::add, cells[row + (i + 1) % side].q, cells[row + (i + side - 1) % side].q);
            const NetId down = cells[(i + side) % cells.size()].q;
            const std::size_t above = (i + cells.size() - side) % cells.size();
            NetId next = plus(binary(Op::multiply, mux(odd[above].q, across, down), plus(salt, 2 * i)), 77 * i + 1);
            flop(odd[i], slice(next, 9, 1));
            if (storage == Storage::own_memories || (storage == Storage::shared_memory && i < 3)) {
                const std::uint32_t used = storage == Storage::own_memories
                                               ? memory(std::format("row[{}].cell[{}].ram", i / side, i % side), 32, 4)
                                               : shared;
                write(used, slice(down, 4, 2), across, down);
                next = binary(Op::bit_xor, next, read(used, slice(across, 3, 2)));
            }
            if (storage == Storage::array)
                write(shared, constant(16, i), next, constant(32, UINT32_MAX));
            else
                flop(cells[i], next);
        }
        for (std::uint32_t i = 0; i < 3; ++i) output(std::format("out{}", i), cells[i * side].q);
        emit(odd[5].q, cells[5].q);
        emit(binary(Op::equal, time, plus(instance(8), 29)), time, Ending::finish);
        tally(0, {.net = clock}, odd[1].q, slice(cells[1].q, 0, 20));
    }
};

/// Returns the plan. A ring of a few entries stops the lanes often, as does a table's buffer.
std::string compare(const Netlist& netlist, const EngineKind& kind, std::uint32_t ring_words = 0) {
    constexpr std::uint32_t lanes = 3;
    const EngineOptions options{
        .lanes = lanes, .ring_words = ring_words, .keep_tables = true, .table_records = ring_words};
    const auto engine = kind.make(netlist, options);
    const Images images = make_design_model(netlist)->images().initial(1, Init::random, 0, lanes);
    const std::vector<Cycle> stops{{40}, {17}, {40}};
    INFO(kind << ": " << engine->info().build);
    require_same(run(*engine, images, stops, 23), run(*EngineKind{"interp"}.make(netlist, options), images, stops));
    CHECK(engine->info().schedule == "intra");
    return engine->info().build;
}

EngineKind spread(const std::string& backend, Way way, std::uint32_t blocks) {
    return {.backend = backend, .spread = kernels::SpreadChoice{way, blocks}};
}

/// On a real GPU, 4 blocks are a cluster if it has those, and 16 are a grid.
std::vector<std::uint32_t> teams_of(const std::string& backend) {
    return backend == "emulated" ? std::vector{1U, 4U} : std::vector{1U, 4U, 16U};
}

#define SPREAD_TEST(name, function)                                                                                    \
    void function(const std::string& backend);                                                                         \
    TEST_CASE(name ", on an emulated GPU") { function("emulated"); }                                                   \
    TEST_CASE(name ", on cuda") { function("cuda"); }                                                                  \
    TEST_CASE(name ", on hip") { function("hip"); }                                                                    \
    void function(const std::string& backend)

SPREAD_TEST("blocks that meet seldom stop in the very cycle of an ending or a full ring", strides) {
    const Netlist netlist = Mesh(backend == "emulated" ? 14 : 40, Storage::registers).finished();
    for (const std::uint32_t blocks : teams_of(backend)) {
        for (const std::uint32_t ring_words : {0, 12}) {
            const std::string plan = compare(netlist, spread(backend, Way::repeats, blocks), ring_words);
            CHECK_THAT(plan, ContainsSubstring("repeats"));
            if (blocks > 1) CHECK_THAT(plan, !ContainsSubstring("stride 1,"));
        }
    }
}

SPREAD_TEST("repeats may be the entries of an array, or have memories, or share one", memories) {
    for (const Storage storage : {Storage::array, Storage::own_memories, Storage::shared_memory}) {
        for (const std::uint32_t blocks : teams_of(backend)) {
            const std::string plan = compare(Mesh(8, storage).finished(), spread(backend, Way::repeats, blocks));
            CHECK_THAT(plan, ContainsSubstring("repeats"));
        }
    }
}

SPREAD_TEST("a value that needs more than a block can hold takes several stages", stages) {
    Sketch design;
    std::vector<NetId> terms;
    for (std::uint32_t i = 0; i < (backend == "emulated" ? 300 : 12'000); ++i) {
        const Sketch::Reg term = design.reg(std::format("term{}", i), 32, i);
        design.flop(term, design.plus(design.binary(Op::multiply, term.q, term.q), i));
        terms.push_back(design.mux(design.slice(term.q, 3, 1), term.q, terms.empty() ? term.q : terms.back()));
    }
    NetId sum = terms[0];
    for (const NetId term : terms) sum = design.binary(Op::add, sum, term);
    design.output("sum", sum);
    for (const std::uint32_t blocks : teams_of(backend))
        compare(design.finished(), spread(backend, Way::layers, blocks));
}

SPREAD_TEST("of many sites that end an instance at once, the first failure is its cause", many_endings) {
    Sketch design;
    const NetId time = design.counter("time", 16, {.net = design.clock});
    for (std::uint32_t site = 0; site < 300; ++site) {
        const NetId due = design.equals(design.binary(Op::add, time, design.instance(16)), site % 7 == 0 ? 99 : 12);
        design.emit(due, design.plus(time, site), site < 140 ? Ending::finish : Ending::failure);
    }
    for (const std::uint32_t blocks : teams_of(backend))
        compare(design.finished(), spread(backend, Way::layers, blocks));
}

TEST_CASE("a plan fits its device: one block, then a cluster, then a grid") {
    const PlacedDesign design(Mesh(48, Storage::registers).finished());
    const kernels::Program program = kernels::lower(design);
    const auto plan = [&](const kernels::Room& room) {
        return *kernels::spread(program, *design.map.layout, kernels::cuda_target(), room).spread;
    };
    kernels::Room room{.processors = 64, .shared_bytes = 64 << 10};
    CHECK(plan(room).blocks == 1);

    room.cluster_blocks = 8;
    const kernels::Spread cluster = plan(room);
    CHECK((cluster.blocks > 1 && cluster.blocks <= 8 && !cluster.cooperative));

    room.cluster_blocks = 1;
    room.cooperative = true;
    const kernels::Spread grid = plan(room);
    CHECK((grid.cooperative && grid.blocks * grid.most_teams <= room.processors));

    CHECK(!kernels::spread(program, *design.map.layout, kernels::cuda_target(), room, {.most_nanoseconds = 1}).spread);

    room.lanes = 64;
    CHECK(plan(room).blocks == 1);
}

} // namespace
} // namespace replay::test
