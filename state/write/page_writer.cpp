#include "state/write/page_writer.hpp"

#include <cassert>

namespace replay {

PageWriter::PageWriter(HeapWriter& heap, std::shared_ptr<const Layout> layout, std::uint32_t instances,
                       std::vector<PageKey> keys, std::vector<std::uint64_t> addresses)
    : heap_(heap), layout_(std::move(layout)), pages_(page_count(*layout_)), slots_(pages_ * instances),
      keys_(std::move(keys)), addresses_(std::move(addresses)), digests_(pages_) {
    assert(keys_.size() == addresses_.size() && (keys_.empty() || keys_.size() == slots_));
}

bool PageWriter::add(const PageRun& run, Checkpoint& checkpoint) {
    assert(slot_ + run.keys.size() <= slots_);
    if (slot_ == 0) start_checkpoint();
    const auto is_given = [&](std::size_t i) { return run.marks.empty() || run.marks[i] != PageRun::left_out; };
    heap_.lending([&] {
        std::span<const Word> rest = run.words;
        for (std::size_t i = 0; i < run.keys.size(); ++i) {
            constexpr std::size_t ahead = 16; // Nearly every look-up would miss the cache.
            if (i + ahead < run.keys.size() && is_given(i + ahead))
                __builtin_prefetch(&known_[home_of(run.keys[i + ahead])]);
            const std::size_t size = is_given(i) ? page_size(*layout_, page_) : 0;
            assert(size <= rest.size());
            add_page(run.keys[i], rest.first(size), checkpoint);
            rest = rest.subspan(size);
        }
        assert(rest.empty());
        if (slot_ == slots_) checkpoint.page_table = heap_.append(std::as_bytes(std::span(addresses_))).start;
    });
    if (slot_ < slots_) return false;
    slot_ = 0;
    return true;
}

/// A checkpoint adds at most one entry for each page of named state. The table starts each with no more than that, by
/// forgetting the pages that are no longer in use, and so is never over four fifths full.
void PageWriter::start_checkpoint() {
    const std::size_t named = slots_ - slots_ / pages_;
    if (known_.empty() || known_count_ + named > known_.size() * 4 / 5) relearn(named);
}

void PageWriter::resize(std::shared_ptr<const Layout> layout) {
    assert(is_between_checkpoints() && slots_ == pages_);
    relearn(std::max(pages_, page_count(*layout)));
    layout_ = std::move(layout);
    slots_ = pages_ = page_count(*layout_);
    keys_.resize(slots_);
    addresses_.resize(slots_);
    digests_.resize(pages_);
}

void PageWriter::relearn(std::size_t most_named) {
    known_.assign(most_named * 5 / 2 + 1, {});
    known_count_ = 0;
    for (std::size_t slot = 0; slot < keys_.size(); ++slot) {
        if (slot % pages_ == 0 || equal_neighbour(keys_, slot, pages_)) continue;
        Known& known = find(keys_[slot]);
        if (known.key == PageKey{}) ++known_count_;
        known = {.key = keys_[slot], .address = addresses_[slot]};
    }
    keys_.resize(slots_);
    addresses_.resize(slots_);
}

void PageWriter::add_page(const PageKey& key, std::span<const Word> words, Checkpoint& checkpoint) {
    if (keys_[slot_] != key) {
        keys_[slot_] = key;
        addresses_[slot_] = address_of(key, words);
    }
    if (page_ == 0) head_.assign(words.begin(), words.end());
    digests_[page_] = key.digest;
    ++slot_;
    if (++page_ < pages_) return;

    page_ = 0;
    checkpoint.cycle = std::max(checkpoint.cycle, cycle_of(head_));
    checkpoint.running += status_of(head_) == Status::running ? 1 : 0;
    checkpoint.failed += status_of(head_) >= Status::failed ? 1 : 0;
    checkpoint.digests.add(*layout_, ConstImage(head_), digests_);
}

std::uint64_t PageWriter::address_of(const PageKey& key, std::span<const Word> words) {
    const auto store = [&] {
        assert(!words.empty()); // The engine left out a page that this writer never got.
        return heap_.append(std::as_bytes(words)).start;
    };
    if (page_ == 0) return store(); // It has its instance's number, so no other is like it.
    if (const std::optional<std::size_t> equal = equal_neighbour(keys_, slot_, pages_)) return addresses_[*equal];
    Known& known = find(key);
    if (known.key != key) {
        known = {.key = key, .address = store()};
        ++known_count_;
    }
    return known.address;
}

std::size_t PageWriter::home_of(const PageKey& key) const {
    __extension__ using Product = unsigned __int128;
    return static_cast<std::size_t>(Product{key.digest} * known_.size() >> 64);
}

/// The key's place, or the empty one where it belongs.
PageWriter::Known& PageWriter::find(const PageKey& key) {
    std::size_t at = home_of(key);
    while (known_[at].key != key && known_[at].key != PageKey{}) at = at + 1 == known_.size() ? 0 : at + 1;
    return known_[at];
}

} // namespace replay
