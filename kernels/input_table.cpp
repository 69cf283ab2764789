#include "kernels/input_table.hpp"

#include "design/netlist/reserved_names.hpp"
#include "state/image/image.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace replay::kernels {
namespace {

void append_entry(std::vector<Word>& words, std::uint32_t width, const InputEntry& entry) {
    const std::size_t start = words.size();
    words.resize(start + InputTable::entry_words(width));
    write64(words, start, entry.cycle.value);
    copy_bits(words, (start + 2) * word_bits, entry.payload.words(), 0, std::min(width, entry.payload.width()));
}

} // namespace

InputTable::InputTable(const std::vector<InputRing>& rings) : words_(2 * rings.size()) {
    for (std::uint32_t ring = 0; ring < rings.size(); ++ring) {
        const std::vector<InputEntry>& preset = rings[ring].preset;
        rings_.push_back(
            {.width = rings[ring].width, .presets = preset.size(), .offset = words_.size(), .count = preset.size()});
        if (is_stream(rings[ring].name)) rings_.back().window.emplace(static_cast<Word>(words_for(rings[ring].width)));
        const std::uint64_t whole = preset.size() / block_entries;
        std::vector<Word>& rest = held_[{ring, whole}];
        for (std::size_t i = 0; i < preset.size(); ++i)
            append_entry(i < whole * block_entries ? words_ : rest, rings[ring].width, preset[i]);
    }
    fixed_words_ = words_.size();
    lay_out();
}

bool InputTable::hold(LiveInput live, std::set<Block> blocks) {
    bool changed = false;
    for (std::uint32_t ring = 0; ring < rings_.size(); ++ring) {
        if (rings_[ring].window) continue;
        const std::uint64_t count = presets(ring) + (ring < live.size() ? live[ring].size() : 0);
        changed |= std::exchange(rings_[ring].count, count) != count;
        blocks.emplace(ring, presets(ring) / block_entries);
    }
    std::erase_if(held_, [&](const auto& one) { return !blocks.contains(one.first); });
    for (const auto& [number, block] : blocks) {
        const Ring& ring = rings_[number];
        const std::uint64_t end = std::min((block + 1) * block_entries, ring.count);
        if (block < ring.presets / block_entries || end <= std::max(block * block_entries, ring.presets)) continue;
        std::vector<Word>& words = held_[{number, block}];
        std::uint64_t next = block * block_entries + words.size() / entry_words(ring.width);
        changed |= next < end;
        for (Log<LiveEntry>::Iterator one(live[number], next - ring.presets); next < end; ++next, ++one)
            append_entry(words, ring.width, (*one).entry);
    }
    if (changed) lay_out();
    return changed;
}

StreamWindow::Held InputTable::hold_stream(LiveInput live, std::uint32_t ring,
                                           std::span<const std::uint64_t> positions) {
    const StreamWindow::Held held = rings_[ring].window->hold(live[ring], positions);
    if (held.changed) lay_out();
    return held;
}

std::span<Word> InputTable::spare_entry(std::uint32_t ring) {
    return std::span(words_).subspan(words_[blocks_word(ring)] + StreamWindow::spare_entry,
                                     words_for(rings_[ring].width));
}

Cycle InputTable::last_cycle(const Block& block) const {
    const std::vector<Word>& words = held_.at(block);
    return {read64(words, words.size() - entry_words(rings_[block.first].width))};
}

void InputTable::lay_out() {
    words_.resize(fixed_words_);
    std::size_t least = 0; // A lane that stands still may look at a block that is not here, at offset 0.
    for (std::uint32_t number = 0; number < rings_.size(); ++number) {
        const Ring& ring = rings_[number];
        const std::size_t block_words = std::size_t{block_entries} * entry_words(ring.width);
        const std::size_t list = words_.size();
        words_[blocks_word(number)] = static_cast<Word>(list);
        if (ring.window) {
            words_.insert(words_.end(), ring.window->words().begin(), ring.window->words().end());
            continue;
        }
        words_[count_word(number)] = static_cast<Word>(ring.count);
        words_.resize(list + ring.count / block_entries + 1);
        for (std::uint64_t block = 0; block < ring.presets / block_entries; ++block)
            words_[list + block] = static_cast<Word>(ring.offset + block * block_words);
        for (const auto& [block, words] :
             std::ranges::subrange(held_.lower_bound({number, 0}), held_.lower_bound({number + 1, 0}))) {
            words_[list + block.second] = static_cast<Word>(words_.size());
            words_.insert(words_.end(), words.begin(), words.end());
        }
        if (ring.count > block_entries) least = std::max(least, block_words);
        if (words_.size() > INT32_MAX) throw Error("the run's inputs exceed the limit of 8 GiB");
        if (ring.count > UINT32_MAX) throw Error("an input ring takes at most {} entries", UINT32_MAX);
    }
    words_.resize(std::max(words_.size(), least));
}

} // namespace replay::kernels
