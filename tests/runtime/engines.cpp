#include "tests/runtime/engines.hpp"

#include "kernels/jit/native_kernel.hpp"
#include "kernels/lower/lower.hpp"
#include "runtime/backends.hpp"
#include "runtime/batches.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "runtime/cpu/native/native_lane.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "runtime/gpu/spreading.hpp"
#include "runtime/interp/interp_engine.hpp"
#include "runtime/machine/machine_engine.hpp"
#include "runtime/sparse/sparse_engine.hpp"
#include "tests/runtime/emulated_gpu.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <mutex>
#include <random>
#include <utility>

namespace replay::test {
namespace {

/// Most things seem to happen seldom, and in a few patterns, so that blocks of every kind come of it.
kernels::Profile invent_profile(const kernels::Program& program, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    kernels::Profile profile{.patterns = std::vector<kernels::Samples>(8),
                             .steps = 1.0 + static_cast<double>(seed % 3)};
    std::vector<kernels::Samples>& patterns = profile.patterns;
    for (std::size_t i = 2; i < patterns.size(); ++i) {
        for (std::size_t sample = 0; sample < patterns[i].size(); ++sample)
            patterns[i][sample] = random() % (1024 >> i) < 2;
    }
    for (std::size_t i = 0; i < 8; ++i) patterns.push_back(~patterns[i]);
    const auto pattern = [&](bool is_inverse) {
        return static_cast<Word>(random() % (2 + seed % 7) + (is_inverse ? 8 : 0));
    };
    for (std::size_t i = 0; i < program.code.size(); ++i) {
        profile.changes.push_back(pattern(random() % 64 < seed % 5 * 4));
        profile.holds.push_back(pattern(random() % 2 == 0));
        profile.is_restless.push_back(random() % 16 == 0);
    }
    return profile;
}

/// Mostly the team, which now and then gives up, and a few cycles of one thread in between.
class FicklePace final : public Pace {
public:
    bool wants_team() const override { return random_() % 4 != 0; }
    std::uint32_t limit(std::uint32_t cycles) const override {
        return std::min<std::uint32_t>(cycles, 1 + random_() % 5);
    }
    bool is_losing(std::uint64_t cycles, double) const override { return random_() % (50 + cycles) == 0; }

private:
    mutable std::minstd_rand random_;
};

class TeamCode final : public CpuCode {
public:
    TeamCode(const kernels::Native& native, unsigned threads) : lane_(native, threads, std::make_unique<FicklePace>()) {
        REQUIRE(lane_.pace() != nullptr);
    }
    std::string description() const override { return "a team"; }
    std::uint64_t size() const override { return 1; }
    void run(const kernels::HostLaunch& job, std::uint32_t lane) const override {
        const std::scoped_lock lock(mutex_);
        lane_.run(job, lane);
    }

private:
    NativeLane lane_;
    mutable std::mutex mutex_;
};

/// The pools of sparse memories start as small as can be, so that they have to grow.
std::unique_ptr<Engine> on_pools(const std::shared_ptr<const PlacedDesign>& design, const EngineOptions& options,
                                 kernels::Kernel kernel,
                                 const std::function<std::unique_ptr<CompiledEngine>(kernels::Kernel)>& engine) {
    if (design->map.layout->sparse().empty()) return engine(std::move(kernel));
    const auto free_bytes = [bytes = std::uint64_t{0}]() mutable {
        return std::exchange(bytes, std::uint64_t{1} << 32);
    };
    std::unique_ptr<Engine> pooled = make_sparse_engine(
        design->map.layout, options.lanes,
        {.kernel = [=](std::size_t) { return kernel; }, .engine = engine, .free_bytes = free_bytes}, 0);
    return design->netlist.processes ? make_machine_engine(design, std::move(pooled), options) : std::move(pooled);
}

} // namespace

std::unique_ptr<Engine> EngineKind::make(const Netlist& netlist, EngineOptions options) const {
    return make(std::make_shared<const PlacedDesign>(netlist), std::move(options));
}

std::unique_ptr<Engine> EngineKind::make(const std::shared_ptr<const PlacedDesign>& design,
                                         EngineOptions options) const {
    options.backend = backend;
    if (backend == "interp") return make_interp_engine(design, options);
    const bool emulated = backend == "emulated";
    if (const BackendStatus status = find_backend(emulated ? "cpu" : backend); !status.available) SKIP(status.detail);

    std::shared_ptr<GpuDriver> driver;
    if (backend != "cpu") driver = emulated ? open_emulated_gpu() : open_gpu(backend);
    const auto on_gpu = [=](kernels::Kernel kernel) {
        return make_gpu_engine(*design, std::move(kernel), driver, options);
    };
    if (spread) {
        kernels::Room room = room_of(driver->limits(), options.lanes);
        if (emulated) { // Fibers are slow, and small blocks show more faults.
            room.most_threads = spread->way == kernels::SpreadChoice::Way::layers ? 32 : 512;
            if (spread->way == kernels::SpreadChoice::Way::layers) room.shared_bytes = 1024;
        }
        kernels::Program program = kernels::lower(*design, options.tracked, options.keep_tables);
        return on_pools(design, options,
                        kernels::spread(std::move(program), *design->map.layout, driver->target(), room, *spread),
                        on_gpu);
    }
    if (!driver && group == 1 && !from_source) {
        std::vector<std::vector<Word>> lanes(1);
        const kernels::Profiler profiler = [&](const kernels::Program& program) {
            return invented_profile ? invent_profile(program, *invented_profile) : take_profile(program, lanes, !split);
        };
        const std::uint32_t most_nodes = invented_profile ? 4U << *invented_profile % 6 : 1000;
        kernels::Program program = kernels::lower_for_one_lane(*design, options.tracked, options.keep_tables);
        return on_pools(design, options,
                        kernels::generate_native(std::move(program), profiler, {partitions}, most_nodes),
                        [=, kind = *this](kernels::Kernel kernel) {
                            auto code = kind.partitions != 0 ? std::make_unique<TeamCode>(*kernel.native, kind.threads)
                                                             : load_native_code(kernel, {});
                            return make_cpu_engine(*design, std::move(kernel), std::move(code), options);
                        });
    }
    kernels::Target target = driver ? driver->target() : kernels::cpu_target(group);
    if (post_reset) target.small.post_reset_percent = target.large.post_reset_percent = 100;
    target.resumable = resumable;
    if (split) {
        target.large.least_guarded = 2;
        target.most_whole = 0;
        target.part_size = backend == "webgpu" ? 300 : 100; // There each is a shader.
    }
    kernels::Profiler profiler;
    if (invented_profile && target.hot_cold) {
        const std::uint32_t size = 4U << *invented_profile % 5;
        target.hot_cold = {.hot_part = 3 * size, .cold_block = size, .least_guarded = 1 + size % 3};
        profiler = [&](const kernels::Program& program) { return invent_profile(program, *invented_profile); };
    }
    const auto generate = [&] {
        return kernels::generate(kernels::lower(*design, options.tracked, options.keep_tables), target, profiler);
    };
    if (driver) return on_pools(design, options, generate(), on_gpu);
    for (const HostIsa& isa : host_isas()) {
        if (group == 1 || isa.group == group || (isa.phased && target.phased)) {
            return on_pools(design, options, generate(), [=](kernels::Kernel kernel) {
                auto code = load_compiled_code(kernel, HostCompiler(isa));
                return make_cpu_engine(*design, std::move(kernel), std::move(code), options);
            });
        }
    }
    SKIP("this processor has no vectors of " << group << " lanes");
    return nullptr;
}

std::ostream& operator<<(std::ostream& out, const EngineKind& kind) {
    return out << kind.backend << " in groups of " << kind.group << (kind.split ? ", split" : "")
               << (kind.post_reset ? ", post_reset" : "") << (kind.resumable ? ", resumable" : "")
               << (kind.partitions != 0 ? ", in partitions: " + std::to_string(kind.partitions) : "")
               << (kind.spread ? ", spread over " + std::to_string(kind.spread->blocks) : "");
}

Outcome run(Engine& engine, const Images& images, std::span<const Cycle> stops, std::uint32_t batch) {
    engine.load(images);
    engine.set_stops(stops);
    RingEntries entries = Batches(engine, batch).finish();
    return {.images = engine.capture(), .entries = std::move(entries), .tables = engine.take_tables()};
}

Outcome run(Engine& engine, const Images& images, Cycle stop, std::uint32_t batch) {
    return run(engine, images, std::vector(images.size(), stop), batch);
}

void require_same(const Outcome& actual, const Outcome& expected) {
    const Layout& layout = expected.images.layout();
    const auto [ours, theirs] = std::ranges::mismatch(actual.images.words(), expected.images.words());
    if (theirs != expected.images.words().end()) {
        const auto position = static_cast<std::size_t>(theirs - expected.images.words().begin());
        std::string name = "identity or history";
        for (const Element& element : layout.elements()) {
            if (element.offset <= position % layout.words()) name = element.name;
        }
        INFO("lane " << position / layout.words() << ", word " << position % layout.words() << ", in " << name);
        REQUIRE(*ours == *theirs);
    }
    REQUIRE(std::ranges::equal(actual.images.memories(), expected.images.memories()));
    REQUIRE(actual.entries.size() == expected.entries.size());
    REQUIRE(actual.entries == expected.entries);
    require_same(actual.tables, expected.tables);
}

void require_same(const Tables& actual, const Tables& expected) {
    for (const auto& [number, table] : expected) {
        INFO("table " << number);
        REQUIRE(actual.contains(number));
        const std::span<const Word> words = actual.at(number).words();
        const auto [ours, theirs] = std::ranges::mismatch(words, table.words());
        INFO("word " << ours - words.begin());
        if (ours != words.end() && theirs != table.words().end()) REQUIRE(*ours == *theirs);
        REQUIRE(words.size() == table.words().size());
    }
    REQUIRE(actual.size() == expected.size());
}

} // namespace replay::test
