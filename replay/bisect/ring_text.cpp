#include "replay/bisect/ring_text.hpp"

#include "state/read/entry_stream.hpp"
#include <algorithm>
#include <map>

namespace replay {
namespace {

/// The content of one ring in one cycle.
struct Printed {
    std::string content;
    std::map<std::size_t, RingDifference::Entry> by_end; ///< Each entry, by where it ends in the content.

    std::optional<RingDifference::Entry> entry_at(std::size_t offset) const {
        const auto found = by_end.upper_bound(offset);
        return found == by_end.end() ? std::nullopt : std::optional(found->second);
    }
};

Printed printed_to(const Model& model, std::uint32_t ring, const RingEntries& entries) {
    Printed printed;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (model.outputs().ring_of(entries[i]) != ring) continue;
        printed.content += entry_content(model, entries[i]);
        printed.by_end.try_emplace(printed.content.size(), entries[i].cycle, model.outputs().text(entries[i]));
    }
    return printed;
}

} // namespace

std::string entry_content(const Model& model, const RingEntry& entry) {
    const ModelOutputs& rings = model.outputs();
    const std::string text = rings.text(entry);
    // A table's rows start with their cycle, and may leave fields out.
    if (!rings.heading(rings.ring_of(entry)).empty()) {
        const std::span<const std::byte> bytes = std::as_bytes(entry.payload);
        return text.substr(std::min(text.find(','), text.size())) +
               std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    return text + (rings.warning(entry).empty() ? "" : "!");
}

std::vector<RingDifference> ring_differences(const Pairing& pairing, const std::array<RingEntries, 2>& entries) {
    std::vector<RingDifference> differences;
    for (const RingPair& ring : pairing.rings()) {
        const Printed a = printed_to(pairing.run(0).model(), ring.numbers[0], entries[0]);
        const Printed b = printed_to(pairing.run(1).model(), ring.numbers[1], entries[1]);
        if (a.content == b.content) continue;
        const auto offset =
            static_cast<std::size_t>(std::ranges::mismatch(a.content, b.content).in1 - a.content.begin());
        differences.push_back({.ring = ring.name, .a = a.entry_at(offset), .b = b.entry_at(offset)});
    }
    return differences;
}

std::optional<InstanceCycle> first_stored_difference(const Pairing& pairing, std::span<const RingPair> rings,
                                                     const Window& window) {
    if (rings.empty()) return std::nullopt;
    std::map<std::pair<InstanceCycle, const RingPair*>, std::array<std::string, 2>> waiting;
    std::array streams{EntryStream(pairing.run(0).file(), window.from),
                       EntryStream(pairing.run(1).file(), window.from)};
    const auto read_to = [&](int side) { return streams.at(side).is_read() ? never : streams.at(side).read_to(); };
    while (std::min(read_to(0), read_to(1)) < window.to) {
        const int side = read_to(0) <= read_to(1) ? 0 : 1;
        const Run& run = pairing.run(side);
        streams.at(side).read_some([&](const RingEntry& entry) {
            if (entry.cycle < window.from || entry.cycle >= window.to ||
                entry.instance - window.first_instance >= window.instances)
                return;
            const auto ring = std::ranges::find(rings, run.model().outputs().ring_of(entry),
                                                [&](const RingPair& pair) { return pair.numbers.at(side); });
            if (ring != rings.end())
                waiting[{{entry.cycle, entry.instance}, &*ring}].at(side) += entry_content(run.model(), entry);
        });
        auto next = waiting.begin();
        for (; next != waiting.end() && next->first.first.cycle < std::min(read_to(0), read_to(1));
             next = waiting.erase(next)) {
            if (next->second[0] != next->second[1]) return next->first.first;
        }
    }
    return std::nullopt;
}

} // namespace replay
