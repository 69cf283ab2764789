#include "frontend/stimulus/inputs.hpp"

#include "frontend/stimulus/random.hpp"
#include "support/text/literals.hpp"

#include <algorithm>

namespace replay {

namespace {

NetId input_value(const Setting& value, std::uint32_t width, Builder& builder, RandomSource& random) {
    if (value.literal == "instance") return builder.instance(width);
    if (value.literal == "random") return random.draw(value.key, width, Redraw::every_cycle);
    if (value.literal == "random-once") return random.draw(value.key, width, Redraw::never);
    if (!parse_number(value.literal))
        value.fail(R"(input '{}' must be a number, "instance", "random" or "random-once")", value.key);
    return builder.constant(value.constant(width));
}

} // namespace

void add_reset(const Setting& table, Harness& harness) {
    table.allow({"port", "active", "cycles"});
    const Pins pins = harness.pins(table.at("port"), 1);
    const Setting& active = table.at("active");
    if (active.text() != "low" && active.text() != "high") active.fail(R"('active' must be "low" or "high")");
    const Cycle end{table.at("cycles").integer(0, INT64_MAX)};
    harness.end_of_reset = std::max(harness.end_of_reset, end);

    Builder& builder = harness.builder();
    const NetId cycle = builder.cell(Op::cycle, 64);
    const NetId in_reset = builder.binary(Op::less, cycle, builder.constant(64, end.value));
    harness.hold(pins, active.text() == "high" ? in_reset : builder.bit_not(in_reset), table);
}

void add_inputs(const Setting& table, Harness& harness) {
    RandomSource random(harness.builder());
    for (const Setting& value : table.members()) {
        const Pins pins = harness.pins({Setting::Kind::text, value.key, value.place, {}, value.key});
        harness.hold(pins, input_value(value, pins.width, harness.builder(), random), value);
    }
}

} // namespace replay
