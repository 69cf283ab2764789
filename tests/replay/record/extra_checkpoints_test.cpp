#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "replay/record/recorder.hpp"
#include "replay/rerun/verify.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <thread>

using namespace replay;
using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t last_cycle = 400;

/// Its instances log, and fail one after another. It has wide logic that nothing reads, so that its cycles count as
/// much work and take no time.
std::shared_ptr<const Model> model_with_memory(std::uint64_t memory_words) {
    Sketch sketch;
    const NetId count = sketch.counter("count", 16, {.net = sketch.clock});
    const NetId id = sketch.instance(16);
    sketch.emit(sketch.equals(sketch.slice(count, 0, 3), 0), count);
    sketch.emit(sketch.equals(sketch.binary(Op::multiply, id, count), 300), count, Ending::failure);
    sketch.netlist().memories.push_back({.name = "mem", .width = 32, .depth = memory_words});
    sketch.netlist().memories[0].writes = {
        {{.net = sketch.clock}, count, sketch.resize(count, 32), sketch.constant(Bits::ones(32))}};
    NetId wide = sketch.resize(count, 1 << 16);
    for (int i = 0; i < 100; ++i) wide = sketch.binary(Op::add, wide, wide);
    sketch.netlist().signals.push_back({.name = "wide", .net = wide});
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

    Recorded(const std::shared_ptr<const Model>& model, std::uint64_t stop, std::chrono::duration<double> unsaved_time,
             std::chrono::milliseconds pause) {
        SlowHost host(pause);
        const NewRun setup{.file = folder.path() / "run.ckpt", .instances = 3, .init = Init::random};
        record(*model, setup,
               {.stop = {stop}, .backend = "interp", .interval = 1 << 20, .batch = 10, .unsaved_time = unsaved_time},
               host);
        run.emplace(File::open_to_read(setup.file), model);
    }

    std::size_t count() const { return run->file().checkpoints().size(); }
};

} // namespace

TEST_CASE("Extra checkpoints change no result") {
    const auto model = model_with_memory(16);
    const Recorded plain(model, last_cycle, 1h, 0ms);
    REQUIRE(plain.count() == 2);
    // How much a checkpoint costs, and so when the next is cheap, depends on the machine.
    std::optional<Recorded> timed;
    for (auto pause = 2ms; pause < 1s && (!timed || timed->count() == 2); pause *= 4)
        timed.emplace(model, last_cycle, 0s, pause);
    CHECK(timed->count() > 2);
    CHECK(timed->run->file().last_checkpoint().digests == plain.run->file().last_checkpoint().digests);
    Observer silent;
    const Verification verified = verify(*timed->run, {.backend = "interp"}, silent);
    CHECK_FALSE(verified.mismatch);
    CHECK(verified.intervals == timed->count() - 1);
}

TEST_CASE("No extra checkpoint follows a moment's work, however long that took") {
    CHECK(Recorded(model_with_memory(16), 20, 0s, 50ms).count() == 2);
}

TEST_CASE("Extra checkpoints wait until their size is cheap") {
    // The first checkpoint has 12 MiB that do not compress, which buy 12 seconds.
    const auto start = std::chrono::steady_clock::now();
    const Recorded large(model_with_memory(1 << 20), last_cycle, 0s, 2ms);
    if (std::chrono::steady_clock::now() - start > 10s) SKIP("this machine is too busy");
    CHECK(large.count() == 2);
}
