#include "runtime/interp/history_keeper.hpp"

#include "design/netlist/history.hpp"

#include <array>

namespace replay::interp {
namespace {

Word stamp(ConstImage image) {
    return image[image_word::cycle] * history::stamp_low + image[image_word::cycle + 1] * history::stamp_high;
}

/// A `sign` of -1 takes the words out again.
void add_words(Image image, std::size_t digest, Word salt, std::span<const Word> words, Word sign = 1) {
    for (const Word word : words) {
        Word a = (word + salt) * history::first;
        a ^= a >> 15;
        a *= history::second;
        a ^= a >> 13;
        Word b = (a + word) * history::third;
        b ^= b >> 16;
        image[digest] += sign * a;
        image[digest + 1] += sign * b;
        salt += history::index_step;
    }
}

std::array<Word, 2> sum_of_text(std::span<const Word> entry) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < entry.size(); i += 2) {
        std::uint64_t x = (i + 1 < entry.size() ? read64(entry, i) : entry[i]) + (i / 2 + 1) * 0x9e3779b97f4a7c15;
        x = (x ^ x >> 32) * 0xbf58476d1ce4e5b9;
        sum += x ^ x >> 29;
    }
    return {static_cast<Word>(sum), static_cast<Word>(sum >> word_bits)};
}

} // namespace

HistoryKeeper::HistoryKeeper(const PlacedDesign& design, std::span<const std::uint32_t> tracked)
    : design_(design), outputs_key_(history::outputs_key(design.netlist)) {
    for (const Emit& emit : design.netlist.emits) site_keys_.push_back(history::key(emit.format));
    const std::vector<Element>& elements = design.map.layout->elements();
    if (!tracked.empty()) tracked_keys_.resize(elements.size());
    for (const std::uint32_t index : tracked) tracked_keys_[index] = history::key(elements[index].name);
}

void HistoryKeeper::add_outputs(Image image, std::span<const Word> packed) const {
    if (tracked_keys_.empty() || design_.tracks_outputs)
        add_words(image, image_word::outputs_digest, outputs_key_ + stamp(image), packed);
}

void HistoryKeeper::add_entry(Image image, std::uint32_t site, std::span<const Word> payload) const {
    const std::uint32_t ring = design_.netlist.emits[site].ring;
    const std::uint64_t count = read64(image, image_word::ring_count(ring));
    const Word salt = site_keys_[site] + stamp(image) + static_cast<Word>(count) * history::count_step;
    const Word zero = 0;
    std::array<Word, 2> sum{};
    if (design_.netlist.emits[site].is_verbatim) payload = sum = sum_of_text(payload);
    add_words(image, image_word::ring_digest(ring), salt, payload.empty() ? std::span(&zero, 1) : payload);
    write64(image, image_word::ring_count(ring), count + 1);
}

void HistoryKeeper::add_tracked_registers(Image image) const {
    for (std::size_t i = 0; i < tracked_keys_.size(); ++i) {
        const Element& element = design_.map.layout->elements()[i];
        const std::optional<Word>& key = tracked_keys_[i];
        if (!key || element.depth != 0) continue;
        add_words(image, image_word::outputs_digest, *key + stamp(image),
                  image.subspan(element.offset, element.words()));
    }
}

void HistoryKeeper::add_memory_change(Image image, const Element& memory, std::uint64_t index, Word value) const {
    if (tracked_keys_.empty()) return;
    const std::optional<Word>& key = tracked_keys_[&memory - design_.map.layout->elements().data()];
    if (!key) return;
    // New minus old: the sum over a cycle then depends on what changed, not on which ports wrote it.
    const Word salt = *key + stamp(image) + static_cast<Word>(index) * history::index_step;
    add_words(image, image_word::outputs_digest, salt, std::span(&value, 1));
    const Word before = word_of(image, memory, index);
    add_words(image, image_word::outputs_digest, salt, std::span(&before, 1), ~Word{0});
}

} // namespace replay::interp
