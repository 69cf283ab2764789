#include "models/rtl/design_model.hpp"
#include "models/self_test/sketch.hpp"
#include "runtime/batches.hpp"

#include <catch2/catch_test_macros.hpp>

namespace replay::test {

TEST_CASE("entries are released only up to the slowest lane") {
    Sketch sketch;
    sketch.emit(sketch.constant(1, 1), sketch.instance(8));
    const auto model = make_design_model(sketch.finished());
    const auto engine = model->executor().make_engine({.backend = "interp", .lanes = 2});
    Images images = model->images().initial(0, Init::zero, 0, 2);
    write64(images[0], image_word::cycle, 6);
    engine->load(images);
    engine->set_stop({8});

    Batches batches(*engine, 4);
    const Batches::Step first = batches.step();
    CHECK(!first.done());
    CHECK(first.entries.size() == 4);
    const Batches::Step second = batches.step();
    CHECK(second.done());
    std::vector<std::pair<std::uint64_t, std::uint64_t>> order;
    for (std::size_t i = 0; i < second.entries.size(); ++i)
        order.emplace_back(second.entries[i].cycle.value, second.entries[i].instance);
    CHECK(order == decltype(order){{4, 1}, {5, 1}, {6, 0}, {6, 1}, {7, 0}, {7, 1}});
}

TEST_CASE("batches grow although some lanes have reached their stop") {
    const auto model = make_design_model(Sketch().finished());
    const auto engine = model->executor().make_engine({.backend = "interp", .lanes = 2});
    engine->load(model->images().initial(0, Init::zero, 0, 2));
    engine->set_stops(std::vector{Cycle{1}, never});
    Batches batches(*engine);
    const std::uint32_t first = batches.cycles();
    for (int i = 0; i < 6; ++i) batches.step();
    CHECK(batches.cycles() > first);
}

} // namespace replay::test
