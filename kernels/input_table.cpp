#include "kernels/input_table.hpp"

#include "state/image/image.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay::kernels {

InputTable::InputTable(const std::vector<InputRing>& rings) : words_(2 * rings.size()) {
    for (std::uint32_t ring = 0; ring < rings.size(); ++ring) {
        widths_.push_back(rings[ring].width);
        words_[offset_word(ring)] = static_cast<Word>(2 * rings.size());
    }
    for (std::uint32_t ring = 0; ring < rings.size(); ++ring) append(ring, rings[ring].preset);
}

void InputTable::append(std::uint32_t ring, std::span<const InputEntry> entries) {
    const std::size_t stride = entry_words(widths_[ring]);
    const std::size_t added = entries.size() * stride;
    if (words_.size() + added > INT32_MAX) throw Error("the run's inputs exceed the limit of 8 GiB");
    std::size_t position = words_[offset_word(ring)] + words_[count_word(ring)] * stride;
    words_.insert(words_.begin() + static_cast<std::ptrdiff_t>(position), added, 0);
    for (const InputEntry& entry : entries) {
        write64(words_, position, entry.cycle.value);
        copy_bits(words_, (position + 2) * word_bits, entry.payload.words(), 0,
                  std::min(widths_[ring], entry.payload.width()));
        position += stride;
    }
    words_[count_word(ring)] += static_cast<Word>(entries.size());
    for (std::uint32_t later = ring + 1; later < widths_.size(); ++later)
        words_[offset_word(later)] += static_cast<Word>(added);
}

} // namespace replay::kernels
