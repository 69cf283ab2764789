#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "replay/record/ongoing_run.hpp"
#include "replay/rerun/verify.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <thread>

using namespace replay;
using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t last_cycle = 400;

/// Its instances log, and fail one after another.
std::shared_ptr<const Model> model_with_memory(std::uint64_t memory_words) {
    Sketch sketch;
    const NetId count = sketch.counter("count", 16, {.net = sketch.clock});
    const NetId id = sketch.instance(16);
    sketch.emit(sketch.equals(sketch.slice(count, 0, 3), 0), count);
    sketch.emit(sketch.equals(sketch.binary(Op::multiply, id, count), 300), count, Ending::failure);
    sketch.netlist().memories.push_back({.name = "mem", .width = 32, .depth = memory_words});
    sketch.netlist().memories[0].writes = {
        {{.net = sketch.clock}, count, sketch.resize(count, 32), sketch.constant(Bits::ones(32))}};
    return make_design_model(sketch.finished());
}

/// Slow enough for the writer to commit and for a small checkpoint to be cheap.
struct SlowHost final : RunHost {
    explicit SlowHost(std::chrono::milliseconds pause) : pause(pause) {}
    void progress(std::string_view, double, double) override { std::this_thread::sleep_for(pause); }
    std::chrono::milliseconds pause;
};

struct Recorded {
    TemporaryFolder folder;
    std::optional<Run> run;

    Recorded(const std::shared_ptr<const Model>& model, std::uint64_t stop, ExtraCheckpoints::Limits limits,
             std::chrono::milliseconds pause) {
        SlowHost host(pause);
        const NewRun setup{.file = folder.path() / "run.ckpt", .instances = 3, .init = Init::random};
        record(*model, setup, {.stop = {stop}, .backend = "interp", .interval = 1 << 20, .batch = 10, .extra = limits},
               host);
        run.emplace(File::open_to_read(setup.file), model);
    }

    std::size_t count() const { return run->file().checkpoints().size(); }
};

} // namespace

TEST_CASE("Extra checkpoints change no result") {
    const auto model = model_with_memory(16);
    const Recorded plain(model, last_cycle, {1h}, 0ms);
    REQUIRE(plain.count() == 2);
    // How much a checkpoint costs, and so when the next is cheap, depends on the machine.
    std::optional<Recorded> timed;
    for (auto pause = 2ms; pause < 1s && (!timed || timed->count() == 2); pause *= 4)
        timed.emplace(model, last_cycle, ExtraCheckpoints::Limits{0s}, pause);
    CHECK(timed->count() > 2);
    CHECK(timed->run->file().last_checkpoint().digests == plain.run->file().last_checkpoint().digests);
    Observer silent;
    const Verification verified = verify(*timed->run, {.backend = "interp"}, silent);
    CHECK_FALSE(verified.mismatch);
    CHECK(verified.intervals == timed->count() - 1);
}

TEST_CASE("An extra checkpoint is due after its time or twenty times its cost, whatever its size") {
    const ExtraCheckpoints extra({3s}, 100s);
    constexpr double huge = 1e12;
    CHECK_FALSE(extra.is_due(102.9s, {}));
    CHECK(extra.is_due(103s, {.time = 1ms, .bytes = huge}));
    CHECK_FALSE(extra.is_due(119s, {.time = 1s}));
    CHECK(extra.is_due(120s, {.time = 1s, .bytes = huge}));
}

TEST_CASE("Extra checkpoints of a day add about 1 MiB a second for good, and are copied at most once") {
    constexpr std::uint64_t size = 100 << 20;
    constexpr CheckpointCost cost{.time = 100ms, .bytes = size};
    ExtraCheckpoints extra({3s}, 0s);
    std::set<Cycle> stored{Cycle{}};
    std::size_t written = 0;
    std::size_t copied = 0;
    for (std::uint64_t second = 1; second <= 86'400; ++second) {
        const std::chrono::seconds now(second);
        if (!extra.is_due(now, cost)) continue;
        REQUIRE(second - stored.rbegin()->value == 3);
        extra.note_extra(now, {second}, cost);
        stored.insert({second});
        ++written;
        const std::vector<Cycle> dropped = extra.take_superseded(stored.size() * size);
        for (const Cycle cycle : dropped) {
            if (cycle.value != second) stored.erase(cycle);
        }
        if (!dropped.empty()) copied += stored.size();
        REQUIRE(stored.size() <= 2 * second / 100 + 8);
    }
    CHECK(copied <= written * 11 / 10);
}

TEST_CASE("Dropping provisional checkpoints changes no result") {
    const auto model = model_with_memory(16);
    const TemporaryFolder folder;
    const NewRun setup{.file = folder.path() / "run.ckpt", .instances = 3, .init = Init::random};
    RunHost host;
    record(*model, setup, {.stop = {last_cycle}, .backend = "interp", .interval = 100, .extra = {1h}}, host);
    const Run before(setup.file);
    const File file = drop_checkpoints(File::open_to_write(setup.file), model->layout(),
                                       std::array{Cycle{100}, Cycle{300}, Cycle{400}}, {});

    const Run after(setup.file);
    std::vector<std::uint64_t> cycles;
    for (const Checkpoint& checkpoint : after.file().checkpoints()) cycles.push_back(checkpoint.cycle.value);
    CHECK(cycles == std::vector<std::uint64_t>{0, 200, 400});
    CHECK(after.file().last_checkpoint().digests == before.file().last_checkpoint().digests);
    CHECK_FALSE(verify(after, {.backend = "interp"}, host).mismatch);
}

TEST_CASE("A run goes on in the file that has lost its provisional checkpoints") {
    // At this rate even the smallest checkpoint is provisional.
    const ExtraCheckpoints::Limits limits{.unsaved_time = 0s, .kept_bytes_per_second = 0, .provisional_bytes = 0};
    const auto model = model_with_memory(16);
    const TemporaryFolder folder;
    const std::filesystem::path path = folder.path() / "run.ckpt";
    const NewRun setup{.file = path, .instances = 200, .init = Init::random};
    RunHost host;
    OngoingRun run(*model, setup, {.stop = never, .backend = "interp", .interval = 1 << 20, .extra = limits}, host);
    std::set<Cycle> seen;
    while (seen.size() <= Run(path).file().checkpoints().size()) {
        REQUIRE(run.now() < Cycle{300});
        run.run_to(run.now() + 1);
        std::this_thread::sleep_for(50ms);
        run.save_if_behind();
        for (const Run stored(path); const Checkpoint& checkpoint : stored.file().checkpoints())
            seen.insert(checkpoint.cycle);
    }
    run.run_to(run.now() + 5);
    run.finish();

    NewRun plain = setup;
    plain.file = folder.path() / "plain.ckpt";
    record(*model, plain, {.stop = run.now(), .backend = "interp"}, host);
    CHECK(Run(path).file().last_checkpoint().digests == Run(plain.file).file().last_checkpoint().digests);
    CHECK_FALSE(verify(Run(path), {.backend = "interp"}, host).mismatch);
}
