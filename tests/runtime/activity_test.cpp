// Code for one lane on a CPU, which skips idle logic and is tuned to a trial run.
#include "kernels/activity/blocks.hpp"
#include "kernels/hot_cold/hot_cold.hpp"
#include "kernels/jit/native_kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "models/rtl/tuned_kernels.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "tests/runtime/engines.hpp"

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace replay::test {
namespace {

constexpr std::uint32_t rounds = 80;
constexpr Word factor = 69069;

Word scramble(Word value) {
    for (Word round = 0; round < rounds; ++round) value = value * factor + round + 1;
    return value;
}

/// `count` counts. `of_key` is a long function of `key`, which nothing sets, and `of_count` is that function of `count`
/// as it was when its low 12 bits were last 0.
Netlist mostly_idle() {
    Sketch sketch;
    const auto scrambled = [&](NetId value) {
        for (Word round = 0; round < rounds; ++round)
            value = sketch.plus(sketch.binary(Op::multiply, value, sketch.constant(32, factor)), round + 1);
        return value;
    };
    const NetId count = sketch.counter("count", 32, {.net = sketch.clock});
    const Sketch::Reg key = sketch.reg("key", 32);
    sketch.flop(key, key.q);
    sketch.flop(sketch.reg("of_key", 32), scrambled(key.q));
    const Sketch::Reg of_count = sketch.reg("of_count", 32);
    sketch.flop(of_count, sketch.mux(sketch.equals(sketch.slice(count, 0, 12), 0), of_count.q, scrambled(count)));
    return sketch.finished();
}

struct Subject {
    TunedKernels kernels{std::make_shared<const PlacedDesign>(mostly_idle())};
    Images images = make_design_model(mostly_idle())->images().initial(0, Init::zero, 0, 1);

    Word& word(std::string_view name) { return images[0][images.layout().find(name)->offset]; }

    std::unique_ptr<Engine> engine(Retuning retuning = {}) const {
        kernels::Kernel kernel = kernels.first();
        kernel.native->shape.seconds = 1e-5;
        auto code = load_native_code(kernel, std::move(retuning));
        return make_cpu_engine(*kernels.design, std::move(kernel), std::move(code), {.lanes = 1});
    }

    /// Sets the key, runs on, and checks the registers by arithmetic.
    void run_with(Engine& engine, Word key, std::uint64_t cycles, std::uint32_t batch) {
        word("key") = key;
        images = run(engine, images, Cycle{cycle_of(images[0]).value + cycles}, batch).images;
        REQUIRE(word("count") == static_cast<Word>(cycle_of(images[0]).value));
        REQUIRE(word("of_key") == scramble(key));
        REQUIRE(word("of_count") == scramble((word("count") - 1) & ~0xfffU));
    }
};

} // namespace

TEST_CASE("logic whose inputs are still, or whose enable is off, does not run") {
    const kernels::Program program = kernels::lower(PlacedDesign(mostly_idle()));
    REQUIRE(kernels::cycle_size(program) > 4 * rounds);
    std::vector<std::vector<Word>> lanes(1);
    const kernels::Graph graph(program, kernels::take_profile(program, lanes, false));
    double running = 0;
    for (const std::vector<kernels::Block>& section : kernels::find_blocks(graph, 1000)) {
        for (const kernels::Block& block : section)
            running += kernels::share_of(block.runs) * static_cast<double>(block.nodes.size());
    }
    CHECK(running > 1);
    CHECK(running < 20);
}

TEST_CASE("nor does a GPU run that logic in every cycle") {
    const kernels::Program program = kernels::lower(PlacedDesign(mostly_idle()));
    std::vector<std::vector<Word>> lanes(1);
    const kernels::Profile profile = kernels::take_profile(program, lanes, false);
    int depth = 0;
    std::array<std::uint32_t, 2> products{}; // Outside all guards, and within one.
    for (const kernels::Instruction& each : split_hot_cold(program, profile, *kernels::cuda_target().hot_cold).code) {
        if (each.code == kernels::Code::guard) ++depth;
        if (each.code == kernels::Code::guard_end) --depth;
        if (each.code == kernels::Code::multiply) ++products.at(depth == 0 ? 0 : 1);
    }
    CHECK(products[0] == 0);
    CHECK(products[1] == 2 * rounds);
}

TEST_CASE("the compile cache gives back a GPU's kernel as it was made") {
    const Subject subject;
    kernels::Target target = kernels::cuda_target();
    target.most_whole = 0;
    const kernels::Kernel made =
        kernels::generate(kernels::lower(*subject.kernels.design), target, [](const auto& program) {
            std::vector<std::vector<Word>> lanes(1);
            return take_profile(program, lanes, false);
        });
    subject.kernels.source_for(target);
    REQUIRE(subject.kernels.has_source_for(target));
    const kernels::Kernel kept = subject.kernels.source_for(target);
    CHECK((kept.units == made.units));
    CHECK(kept.rom == made.rom);
    CHECK(std::tie(kept.group, kept.block, kept.lane_words, kept.is_large) ==
          std::tie(made.group, made.block, made.lane_words, made.is_large));
}

TEST_CASE("logic that is asleep sees a register that was changed between two batches") {
    Subject subject;
    const auto engine = subject.engine();
    for (const std::uint64_t cycles : {5000, 1, 1, 9000})
        subject.run_with(*engine, subject.word("key") + 77, cycles, 1000);
}

TEST_CASE("the compile cache keeps the code that was tuned last, apart from code that tracks") {
    const Subject subject;
    const std::span<const Word> words = subject.images[0].words();
    const kernels::Kernel fresh = subject.kernels.tuned_to({{words.begin(), words.end()}});
    subject.kernels.retuning().keep(fresh);
    REQUIRE(subject.kernels.has_first());
    const kernels::Kernel kept = subject.kernels.first();
    CHECK(kept.native->bytes == fresh.native->bytes);
    CHECK(kept.lane_words == fresh.lane_words);
    CHECK(kept.native->shape.is_tuned);

    // A recording asks for tables, and without any it has the same code as a re-execution.
    TunedKernels recording = subject.kernels;
    recording.keep_tables = true;
    recording.retuning().keep(subject.kernels.tuned_to({{}}, true));
    CHECK_FALSE(subject.kernels.first().native->shape.is_tuned);

    TunedKernels tracking = subject.kernels;
    tracking.tracked = {0};
    CHECK(tracking.first().native->bytes != kept.native->bytes);
}

TEST_CASE("a run goes on exactly while its code is tuned again, whether or not that succeeds") {
    const bool fails = GENERATE(false, true);
    Subject subject;
    const auto calls = std::make_shared<std::atomic<int>>(0);
    const auto make = [calls, fails, design = subject.kernels.design](std::vector<std::vector<Word>> lanes,
                                                                      kernels::TeamOrder) {
        ++*calls;
        if (fails) throw Error("there is no memory");
        const auto profiler = [&](const kernels::Program& program) { return take_profile(program, lanes, true); };
        // With such small blocks, its scratch holds other things.
        kernels::Kernel kernel = kernels::generate_native(kernels::lower_for_one_lane(*design), profiler, {}, 8);
        kernel.native->shape.seconds = 1e-5;
        return kernel;
    };
    int kept = 0;
    subject.kernels.retuning().keep(subject.kernels.tuned_to({{}}, true));
    const auto engine = subject.engine({.make = make, .keep = [&](const kernels::Kernel&) { ++kept; }});
    // Code from a glance gives way at once, and the second call comes after that.
    for (Word key = 1; *calls < 2; ++key) subject.run_with(*engine, key, 10'007, 100);
    CHECK((kept == 0) == fails);
}

TEST_CASE("tuned code stays unless the new code wins their turns") {
    const bool is_faster = GENERATE(false, true);
    const Subject subject;
    kernels::Kernel kernel = subject.kernels.tuned_to({{}});
    kernel.native->shape.seconds = 1e-5;
    bool is_kept = false;
    const auto code = load_native_code(kernel, {.make = [kernel](const auto&, const auto&) { return kernel; },
                                                .keep = [&](const kernels::Kernel&) { is_kept = true; }});
    bool runs_new = false;
    int changes = 0;
    for (int gathered = 0; gathered < 2; runs_new = changes % 2 != 0) {
        const double seconds = runs_new == is_faster ? 1 : 2;
        if (code->count(100, seconds, [&] { return ++gathered, std::vector<Word>(); }) != 0) ++changes;
    }
    CHECK(changes > 2);
    CHECK(runs_new == is_faster);
    CHECK(is_kept == is_faster);
}

} // namespace replay::test
