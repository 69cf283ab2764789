#include "replay/run/injections.hpp"

#include "replay/run/times.hpp"
#include "state/image/signals.hpp"
#include "support/error.hpp"

namespace replay {
namespace {

Selection find_stored_bit(const Model& model, std::string_view name) {
    const std::vector<Element>& elements = model.layout()->elements();
    if (const std::optional<Selection> found = find_signal(elements, name)) return *found;
    if (const Probe* probe = model.probe(); probe != nullptr && find_signal(probe->signals(), name))
        throw Error("cannot flip {}: it is not state, since it is computed from other signals or never written; flip a "
                    "register, a latch, or a memory that has a write port{}",
                    name, suggestions(elements, name));
    throw Error("cannot flip {}: no register, latch or memory has that name{}", name, suggestions(elements, name));
}

} // namespace

Injection parse_injection(const Model& model, std::string_view text, Observer& observer) {
    const std::size_t at = text.rfind('@');
    if (at == text.npos) throw Error("an injection is written NAME[BIT]@CYCLE, not '{}'", text);
    const Cycle cycle = parse_cycle(model, "the CYCLE of NAME[BIT]@CYCLE", text.substr(at + 1), Round::down, observer);
    const Selection bit = find_stored_bit(model, text.substr(0, at));
    if (has_handles(bit.type) || model.layout()->elements()[bit.ref.signal].role == ElementRole::machine)
        throw Error("cannot flip {}: its bits are the simulator's own, as are those of any string or container",
                    bit.name);
    if (bit.width != 1)
        throw Error("{0} has {1} bits; say which to flip, as in {0}[BIT]@{2}", bit.name, bit.width, cycle.value);
    return {.cycle = cycle,
            .element = model.layout()->elements()[bit.ref.signal].name,
            .entry = bit.ref.entry,
            .bit = bit.offset};
}

std::string describe(const Injection& injection, const Layout& layout) {
    return std::format("{}@{}", bit_name(*layout.find(injection.element), injection.entry, injection.bit),
                       injection.cycle.value);
}

bool fits(const Injection& injection, const Layout& layout) {
    const Element* element = layout.find(injection.element);
    return element != nullptr && injection.bit < element->width &&
           injection.entry < std::max<std::uint64_t>(element->depth, 1);
}

} // namespace replay
