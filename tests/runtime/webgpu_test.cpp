// What only WebGPU has: small buffers, short launches, capped loops and no 64-bit arithmetic.
#include "kernels/device/pages.hpp"
#include "kernels/emit/wgsl.hpp"
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/backends.hpp"
#include "runtime/batches.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "runtime/gpu/pacer.hpp"
#include "state/image/snapshot.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

namespace replay::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::chrono_literals;

const EngineKind webgpu{"webgpu", 32};

std::shared_ptr<GpuDriver> open_driver() {
    if (const BackendStatus status = find_backend("webgpu"); !status.available) SKIP(status.detail);
    return open_gpu("webgpu");
}

/// The real device, with a lower limit on its buffers.
class SmallBuffers final : public GpuDriver {
public:
    SmallBuffers(std::shared_ptr<GpuDriver> real, std::size_t bytes) : real_(std::move(real)), bytes_(bytes) {}

    GpuLimits limits() const override { return {.buffer_bytes = bytes_, .loop_turns = real_->limits().loop_turns}; }
    Handle allocate(std::size_t bytes) override {
        REQUIRE(bytes <= bytes_);
        return real_->allocate(bytes);
    }

    EngineInfo info() const override { return real_->info(); }
    kernels::Target target() const override { return real_->target(); }
    std::size_t free_memory() override { return real_->free_memory(); }
    std::shared_ptr<GpuDriver> another_queue() const override { return real_->another_queue(); }
    Handle load_kernel(std::span<const std::string> units, const char* name) override {
        return real_->load_kernel(units, name);
    }
    Handle allocate_pinned(std::size_t bytes) override { return real_->allocate_pinned(bytes); }
    void upload(void* device, const void* host, std::size_t bytes) override { real_->upload(device, host, bytes); }
    void download(void* host, const void* device, std::size_t bytes) override { real_->download(host, device, bytes); }
    void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) override {
        real_->launch_shaped(kernel, shape, arguments);
    }
    void synchronize() override { real_->synchronize(); }

private:
    std::shared_ptr<GpuDriver> real_;
    std::size_t bytes_;
};

/// Writes all over a memory, logs, and counts into a table of each kind.
Netlist scribbler(std::uint64_t depth) {
    Sketch sketch;
    const Trigger rising{.net = sketch.clock};
    const Sketch::Reg x = sketch.reg("x", 32);
    const NetId entry = sketch.binary(Op::remainder, x.q, sketch.constant(32, depth));
    sketch.netlist().memories.push_back({.name = "memory", .width = 32, .depth = depth});
    sketch.netlist().memories[0].writes = {{rising, entry, x.q, sketch.constant(32, ~0U)}};
    const NetId mixed = sketch.binary(Op::multiply, sketch.plus(x.q, 1), sketch.constant(32, 0x9e3779b1));
    sketch.flop(x, sketch.binary(Op::add, mixed, sketch.instance(32)));
    sketch.emit(sketch.slice(x.q, 31, 1), sketch.cell(Op::read, 32, {entry}, 0));
    sketch.tally(0, rising, sketch.constant(1, 1), sketch.slice(x.q, 20, 12));
    sketch.tally(1, rising, sketch.constant(1, 1), sketch.slice(x.q, 29, 3));
    return sketch.finished();
}

std::unique_ptr<Engine> with_buffers_of(std::size_t bytes, const Netlist& netlist, const EngineOptions& options) {
    const PlacedDesign design(netlist);
    const auto driver = std::make_shared<SmallBuffers>(open_driver(), bytes);
    return make_gpu_engine(design, kernels::generate(kernels::lower(design, {}, true), driver->target()), driver,
                           options);
}

} // namespace

TEST_CASE("lanes that fill several WebGPU buffers run, load and snapshot as one engine") {
    // In the first, 224 lanes fit in a buffer. In the second, not even a group does.
    for (const auto [depth, lanes] : {std::pair(1100U, 500U), std::pair(40'000U, 11U)}) {
        CAPTURE(depth, lanes);
        const Netlist netlist = scribbler(depth);
        const EngineOptions options{.lanes = lanes, .ring_words = 2000, .keep_tables = true};
        const auto engine = with_buffers_of(1 << 20, netlist, options);
        std::vector<Cycle> stops;
        for (std::uint64_t lane = 0; lane < lanes; ++lane) stops.push_back({5 + lane * 7 % 20});
        const Outcome expected = run(*EngineKind{"interp"}.make(netlist, options), start(netlist, lanes), stops);
        require_same(run(*engine, start(netlist, lanes), stops), expected);

        std::vector<PageKey> keys;
        engine->snapshot([&](std::unique_ptr<Snapshot> part) {
            part->read([&](const PageRun& pages) { keys.insert(keys.end(), pages.keys.begin(), pages.keys.end()); });
        });
        std::vector<PageKey> wanted(lanes * page_count(*engine->layout()));
        hash_pages(expected.images, wanted);
        CHECK(keys == wanted);

        engine->load(start(netlist, lanes - 2), Lane{1});
        engine->set_stop(Cycle{3});
        Batches(*engine).finish();
        const std::vector<Identity> identities = engine->identities();
        for (std::uint32_t lane = 1; lane + 1 < lanes; ++lane)
            REQUIRE((instance_of(identities[lane]) == lane - 1 && cycle_of(identities[lane]) == Cycle{3}));
        CHECK(cycle_of(identities.back()) == stops.back());
    }
}

TEST_CASE("an instance that is larger than a WebGPU buffer is refused") {
    open_driver();
    CHECK_THROWS_WITH(with_buffers_of(1 << 20, scribbler(300'000), {}),
                      ContainsSubstring("allows 1048576 in a buffer; use another backend"));
}

TEST_CASE("one batch on webgpu may have more cycles than lavapipe lets a loop turn") {
    constexpr std::uint64_t cycles = 200'000;
    Sketch sketch;
    sketch.counter("slow", 32, {.net = sketch.clock});
    sketch.counter("fast", 32, {.net = sketch.add_clock("other", 1, 0)});
    const Netlist netlist = sketch.finished();
    const auto engine = webgpu.make(netlist, {.lanes = 2});
    engine->load(start(netlist, 2));
    engine->set_stops(std::array{Cycle{cycles}, Cycle{70'001}});
    RingEntries entries;
    const BatchResult result = engine->advance(UINT32_MAX, entries);
    CHECK((result.cycles == cycles + 70'001 && result.slowest == never && result.running == 2));
    const Images images = engine->capture();
    CHECK((read(images, 0, "slow") == cycles && read(images, 0, "fast") == 5 * cycles));
    CHECK((read(images, 1, "slow") == 70'001 && read(images, 1, "fast") == std::uint64_t{5} * 70'001));
}

TEST_CASE("one cycle on webgpu may have more turns than lavapipe allows, and fill the ring on its way") {
    constexpr std::uint64_t edges = 40'000;
    constexpr std::uint32_t lanes = 3;
    Sketch sketch;
    sketch.netlist().clocks[0].half_period = edges;
    const Trigger fast{.net = sketch.add_clock("fast", 1, 0)};
    const NetId count = sketch.counter("count", 32, fast);
    sketch.emit(fast, sketch.equals(sketch.slice(count, 0, 12), 0), count, Ending::none);
    const Netlist netlist = sketch.finished();
    const auto engine = webgpu.make(netlist, {.lanes = lanes, .ring_words = 20});
    const Outcome outcome = run(*engine, start(netlist, lanes), std::array{Cycle{3}, Cycle{0}, Cycle{1}});

    CHECK(read(outcome.images, 0, "count") == 3 * edges);
    CHECK(read(outcome.images, 1, "count") == 0);
    CHECK(read(outcome.images, 2, "count") == edges);
    std::array<Word, lanes> next{};
    for (std::size_t i = 0; i < outcome.entries.size(); ++i) {
        const RingEntry entry = outcome.entries[i];
        REQUIRE((entry.payload[0] == next.at(entry.instance) && entry.cycle.value == entry.payload[0] / edges));
        next[entry.instance] += 4096;
    }
    CHECK(next == std::array<Word, lanes>{30 * 4096, 0, 10 * 4096});
}

TEST_CASE("a WGSL loop that its driver cuts short is an error, never a wrong result") {
    const std::shared_ptr<GpuDriver> driver = open_driver();
    const std::string text = kernels::wgsl::head("replay_fill", 1, 1) + R"(
        fn replay_fill(block: u32, thread: u32) { for (var i = 0u; i < job.count.x; i++) { items[0] += i; } })";
    const auto sum_below = [&](std::uint32_t count) {
        const GpuDriver::Handle memory = driver->allocate(sizeof(kernels::u64));
        kernels::Fill job{.items = static_cast<kernels::u64*>(memory.get()), .count = count};
        driver->launch(driver->load_kernel(std::array{text}, "replay_fill"), 1, 1, &job);
        Word sum = 0;
        driver->download(&sum, memory.get(), sizeof sum);
        return sum;
    };
    CHECK(sum_below(65'000) == 32'500 * 64'999);
    try {
        const Word sum = sum_below(70'000);
        CHECK(sum == 35'000U * 69'999);
    } catch (const Error& error) {
        CHECK(driver->limits().loop_turns < 70'000);
        CHECK_THAT(error.what(), ContainsSubstring("ended a kernel's loops early"));
    }
}

TEST_CASE("webgpu finds the slowest lane among cycles of 64 bits") {
    Sketch sketch;
    sketch.counter("count", 8, {.net = sketch.clock});
    const Netlist netlist = sketch.finished();
    const auto engine = webgpu.make(netlist, {.lanes = 3});
    using Cycles = std::array<std::uint64_t, 3>;
    for (const Cycles& cycles : {Cycles{0x2'0000'0001, 0x1'ffff'fffd, 0x3'0000'0000}, Cycles{0x1'0000'0000, 77, 99},
                                 Cycles{~0ULL - 9, ~0ULL - 20, ~0ULL - 5}}) {
        Images images = start(netlist, 3);
        for (std::size_t lane = 0; lane < 3; ++lane) write64(images[lane], image_word::cycle, cycles[lane]);
        engine->load(images);
        engine->set_stop(never);
        RingEntries entries;
        CHECK(engine->advance(2, entries).slowest.value == cycles[1] + 2);
    }
}

TEST_CASE("WGSL divides 64 bits as the host does") {
    constexpr std::uint32_t lanes = 50'000;
    Sketch sketch;
    const Sketch::Reg a = sketch.reg("a", 64);
    const Sketch::Reg b = sketch.reg("b", 64);
    sketch.flop(a, sketch.binary(Op::divide, a.q, b.q));
    sketch.flop(b, sketch.binary(Op::remainder, a.q, b.q));
    const Netlist netlist = sketch.finished();
    const auto engine = webgpu.make(netlist, {.lanes = lanes});

    // A guess at a digit is wrong most often where digits are nearly all ones or all zeros.
    std::mt19937_64 random(64);
    const auto draw = [&] {
        std::uint64_t value = 0;
        for (int digit = 0; digit < 4; ++digit)
            value = value << 16 |
                    (std::array<std::uint64_t, 6>{0, 1, 0x8000, 0xffff, 0xfffe, random()}[random() % 6] & 0xffff);
        return std::max<std::uint64_t>(value >> (random() % 2 == 0 ? 0 : random() % 64), 1);
    };
    Images before = start(netlist, lanes);
    const std::size_t at_a = before.layout().find("a")->offset;
    const std::size_t at_b = before.layout().find("b")->offset;
    for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        write64(before[lane], at_a, draw());
        write64(before[lane], at_b, draw());
    }
    const Images after = run(*engine, before, Cycle{1}).images;
    std::uint32_t right = 0;
    for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        const std::uint64_t x = read64(before[lane], at_a);
        const std::uint64_t y = read64(before[lane], at_b);
        right += read64(after[lane], at_a) == x / y && read64(after[lane], at_b) == x % y ? 1 : 0;
    }
    CHECK(right == lanes);
}

TEST_CASE("launches settle at their time, and stay short when lanes wake or the device slows") {
    constexpr std::uint32_t lanes = 1 << 20;
    Pacer pacer({}, lanes, UINT32_MAX);
    // A device with room for a thousand lanes at once.
    const auto launch = [&](std::uint32_t active, std::chrono::duration<double> turn) {
        const auto taken = turn * pacer.turns() * std::max(active / 1000.0, 1.0);
        pacer.note(taken, {.waiting = active, .unfinished = active, .paused = active});
        return taken;
    };
    for (const std::uint32_t active : {1U, lanes, 1U, lanes}) {
        pacer.expect_all_lanes();
        for (int i = 0; i < 8; ++i) REQUIRE(launch(active, 1us) < 1.01 * Pacer::launch_time);
        CHECK(launch(active, 1us) > 0.9 * Pacer::launch_time);
    }
    launch(lanes, 5us);
    CHECK(launch(lanes, 5us) < 1.01 * Pacer::launch_time);

    // A launch that ends early because the batch does is no reason for a longer one.
    const std::uint32_t turns = pacer.turns();
    pacer.note(1us, {.waiting = lanes});
    CHECK(pacer.turns() == turns);

    // Nor does a device that is slow to answer get one turn at a time.
    Pacer shared({}, 1, UINT32_MAX);
    for (int i = 0; i < 40; ++i) shared.note(45ms + 1us * shared.turns(), {.waiting = 1, .paused = 1});
    CHECK(shared.turns() > 45'000);
    CHECK(shared.turns() < 200'000);

    Pacer capped({.loops_per_turn = 100, .loops_per_launch = 535}, 1, 65'535);
    for (int i = 0; i < 8; ++i) capped.note(1us, {.waiting = 1, .paused = 1});
    CHECK(capped.turns() == 650);
}

} // namespace replay::test
