#include "replay/bisect/differences.hpp"

#include "replay/signals.hpp"

#include <map>

namespace replay {
namespace {

bool words_differ(ConstImage a, ConstImage b, std::size_t first, std::size_t count) {
    return !std::ranges::equal(a.subspan(first, count), b.subspan(first, count));
}

std::map<std::string, std::pair<Bits, std::string>> read_outputs(const Run& run, ConstImage image) {
    const Probe* probe = run.model().probe();
    if (probe == nullptr) return {};
    std::vector<SignalRef> refs;
    for (const std::uint32_t signal : probe->outputs()) refs.push_back({.signal = signal});
    const std::vector<Bits> values = probe->read(image, run.live_input(), refs);
    std::map<std::string, std::pair<Bits, std::string>> outputs;
    for (std::size_t i = 0; i < refs.size(); ++i) {
        const Element& signal = probe->signals()[refs[i].signal];
        outputs[signal.name] = {values[i], signal.source};
    }
    return outputs;
}

} // namespace

bool state_differs(const Layout& layout, ConstImage a, ConstImage b) {
    return status_of(a) != status_of(b) || cycle_of(a) != cycle_of(b) ||
           words_differ(a, b, layout.state_offset(), layout.words() - layout.state_offset());
}

bool history_differs(const Layout& layout, ConstImage a, ConstImage b) {
    return words_differ(a, b, image_word::outputs_digest, layout.state_offset() - image_word::outputs_digest);
}

StateDifferences state_differences(const Layout& layout, ConstImage a, ConstImage b) {
    StateDifferences differences{.status_a = status_of(a), .status_b = status_of(b)};
    for (const Element& element : layout.elements()) {
        if (!words_differ(a, b, element.offset, element.words())) continue;
        for (std::uint64_t entry = 0; entry < std::max<std::uint64_t>(element.depth, 1); ++entry) {
            Bits in_a = value_of(a, element, entry);
            Bits in_b = value_of(b, element, entry);
            if (in_a == in_b || ++differences.count > StateDifferences::most_listed) continue;
            differences.listed.push_back({.name = entry_name(element, entry),
                                          .a = std::move(in_a),
                                          .b = std::move(in_b),
                                          .source = element.source,
                                          .source_b = element.source,
                                          .numbering = element.numbering});
        }
    }
    return differences;
}

std::vector<RingDifference> ring_differences(const Layout& layout, ConstImage a, ConstImage b) {
    std::vector<RingDifference> rings;
    for (std::size_t ring = 0; ring < layout.rings().size(); ++ring) {
        const std::size_t first = image_word::ring_count(ring);
        if (words_differ(a, b, first, image_word::ring_count(ring + 1) - first))
            rings.push_back({.ring = layout.rings()[ring]});
    }
    return rings;
}

std::vector<Difference> output_differences(const Run& run_a, ConstImage a, const Run& run_b, ConstImage b) {
    const auto of_b = read_outputs(run_b, b);
    std::vector<Difference> differences;
    for (const auto& [name, ours] : read_outputs(run_a, a)) {
        const auto theirs = of_b.find(name);
        if (theirs != of_b.end() && theirs->second.first != ours.first)
            differences.push_back({.name = name, .a = ours.first, .b = theirs->second.first, .source = ours.second});
    }
    return differences;
}

} // namespace replay
