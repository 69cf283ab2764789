#include "kernels/lower/lower.hpp"
#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/gpu/gpu_engine.hpp"
#include "tests/runtime/emulated_gpu.hpp"
#include "tests/runtime/engines.hpp"

#include <catch2/catch_test_macros.hpp>

namespace replay::test {

TEST_CASE("a GPU batch is one launch and one synchronisation, ring entries included") {
    Sketch sketch;
    const NetId count = sketch.counter("count", 4, {.net = sketch.clock});
    sketch.emit(sketch.equals(count, 0), count);
    const PlacedDesign design(sketch.finished());
    const auto device = std::make_shared<EmulatedDevice>();
    const auto driver = open_emulated_gpu(device);
    const auto engine =
        make_gpu_engine(design, kernels::generate(kernels::lower(design), driver->target()), driver, {.lanes = 1000});
    engine->load(make_design_model(design.netlist)->images().initial(0, Init::zero, 0, 1000));
    engine->set_stop(never);

    RingEntries entries;
    // The first batch finds out how much of the ring to bring back.
    engine->advance(160, entries);
    device->launches = device->waits = 0;
    for (int batch = 0; batch < 5; ++batch) engine->advance(160, entries);
    CHECK(device->launches == 5);
    CHECK(device->waits == 5);
    CHECK(entries.size() == std::size_t{6} * 10 * 1000);
}

} // namespace replay::test
