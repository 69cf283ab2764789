#include "kernels/lower/lower.hpp"
#include "runtime/backends.hpp"
#include "runtime/cuda/cuda_driver.hpp"
#include "runtime/design_model.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "tests/runtime/engines.hpp"
#include "tests/runtime/sketch.hpp"

#include <catch2/catch_test_macros.hpp>

namespace replay::test {
namespace {

/// Passes everything on, and counts.
struct CountingDriver final : GpuDriver {
    std::shared_ptr<GpuDriver> real = open_cuda();
    int launches = 0;
    int waits = 0;

    EngineInfo info() const override { return real->info(); }
    kernels::Target target() const override { return real->target(); }
    Handle load_kernel(std::span<const std::string> units, const char* name) override {
        return real->load_kernel(units, name);
    }
    Handle allocate(std::size_t bytes) override { return real->allocate(bytes); }
    Handle allocate_pinned(std::size_t bytes) override { return real->allocate_pinned(bytes); }
    void upload(void* device, const void* host, std::size_t bytes) override { real->upload(device, host, bytes); }
    void download(void* host, const void* device, std::size_t bytes) override { real->download(host, device, bytes); }
    void launch(const Handle& kernel, std::uint32_t blocks, std::uint32_t threads, void* argument) override {
        ++launches;
        real->launch(kernel, blocks, threads, argument);
    }
    void synchronize() override {
        ++waits;
        real->synchronize();
    }
};

} // namespace

TEST_CASE("a GPU batch is one launch and one synchronisation, ring entries included") {
    if (const BackendStatus status = find_backend("cuda"); !status.available) SKIP(status.detail);
    Sketch sketch;
    const NetId count = sketch.counter("count", 4, {.net = sketch.clock});
    sketch.emit(sketch.equals(count, 0), count);
    const PlacedDesign design(sketch.finished());
    const auto driver = std::make_shared<CountingDriver>();
    const auto engine =
        make_gpu_engine(design, kernels::generate(kernels::lower(design), driver->target()), driver, {.lanes = 1000});
    engine->load(make_design_model(design.netlist)->initial_images(0, Init::zero, 0, 1000));
    engine->set_stop(never);

    RingEntries entries;
    // The first batch finds out how much of the ring to bring back.
    engine->advance(160, entries);
    driver->launches = driver->waits = 0;
    for (int batch = 0; batch < 5; ++batch) engine->advance(160, entries);
    CHECK(driver->launches == 5);
    CHECK(driver->waits == 5);
    CHECK(entries.size() == std::size_t{6} * 10 * 1000);
}

} // namespace replay::test
