#include "runtime/cpu/snapshots.hpp"

#include "support/parallel.hpp"

namespace replay {
namespace {

constexpr std::size_t part_slots = std::size_t{1} << 18;
constexpr std::size_t most_kept_words = std::size_t{8} << 20;

struct Part final : Snapshot {
    std::vector<PageKey> keys;
    std::vector<std::uint32_t> marks;
    std::unique_ptr<Word[]> words;
    std::size_t size = 0;

    std::size_t bytes() const override { return keys.size() * (sizeof(PageKey) + sizeof(Word)) + size * sizeof(Word); }
    void read(const std::function<void(const PageRun&)>& visit) override {
        visit({.keys = keys, .marks = marks, .words = {words.get(), size}});
    }
};

/// One page of one lane.
struct StridedPage {
    const Word* words;
    std::size_t size;
    std::size_t stride;

    void copy_to(Word* to) const {
        if (stride == 1) {
            std::copy_n(words, size, to);
            return;
        }
        for (std::size_t i = 0; i < size; ++i) to[i] = words[i * stride];
    }

    PageKey key() const {
        if (stride == 1) return PageKey::of({words, size});
        std::array<Word, page_words> small;
        std::vector<Word> large(size > page_words ? size : 0); // A first page, with hundreds of rings.
        Word* const together = large.empty() ? small.data() : large.data();
        copy_to(together);
        return PageKey::of({together, size});
    }
};

} // namespace

CpuSnapshots::CpuSnapshots(LaneMemory lanes, std::size_t part_words)
    : lanes_(std::move(lanes)), part_words_(part_words), pages_(page_count(*lanes_.layout)),
      keys_(lanes_.count * pages_), places_(keys_.size()) {
    const std::size_t words = lanes_.count * lanes_.layout->words();
    if (lanes_.group == 1 && words <= most_kept_words) kept_.resize(words);
}

/// Calls `visit(slot, page)` on as many cores as so many `words` are worth. The lanes of a group share cache lines, so
/// one thread takes the same page of them all.
template <typename Visit>
void CpuSnapshots::for_each_page(std::size_t first, std::size_t end, std::size_t words, const Visit& visit) const {
    constexpr std::size_t share = 16;
    const std::size_t stride = lanes_.group;
    const std::size_t first_group = first / pages_ / stride;
    const std::size_t tiles = lanes_.groups_between(first / pages_, (end - 1) / pages_) * pages_;
    parallel_for((tiles - 1) / share + 1, workers_for(words * sizeof(Word)), [&](std::size_t item, unsigned) {
        for (std::size_t tile = item * share; tile < std::min(tiles, (item + 1) * share); ++tile) {
            const std::size_t group = first_group + tile / pages_;
            const std::size_t page = tile % pages_;
            const Word* start = lanes_.state + (group * lanes_.lane_words + page_start(*lanes_.layout, page)) * stride;
            const std::size_t size = page_size(*lanes_.layout, page);
            for (std::size_t column = 0; column < stride; ++column) {
                const std::size_t slot = (group * stride + column) * pages_ + page;
                if (slot >= first && slot < end) visit(slot, StridedPage{start + column, size, stride});
            }
        }
    });
}

bool CpuSnapshots::is_as_kept(std::size_t slot, std::span<const Word> page) {
    if (kept_.empty()) return false;
    Word* const kept = &kept_[slot / pages_ * lanes_.layout->words() + page_start(*lanes_.layout, slot % pages_)];
    if (keys_[slot] != PageKey{} && std::equal(page.begin(), page.end(), kept)) return true;
    std::ranges::copy(page, kept);
    return false;
}

void CpuSnapshots::find_changes() {
    for_each_page(0, keys_.size(), lanes_.count * lanes_.layout->words(),
                  [&](std::size_t slot, const StridedPage& page) {
                      const PageKey key = is_as_kept(slot, {page.words, page.size}) ? keys_[slot] : page.key();
                      places_[slot] = key == keys_[slot] ? PageRun::left_out : 0;
                      keys_[slot] = key;
                  });
}

void CpuSnapshots::take(const Engine::TakeSnapshot& take) {
    find_changes();
    for (std::size_t slot = 0, page = 0; slot < keys_.size();) {
        const std::size_t first = slot;
        auto part = std::make_unique<Part>();
        for (; slot < std::min(keys_.size(), first + part_slots) && part->size < part_words_; ++slot) {
            const bool wanted =
                page == 0 || (places_[slot] != PageRun::left_out && !equal_neighbour(keys_, slot, pages_));
            places_[slot] = wanted ? static_cast<std::uint32_t>(part->size) : PageRun::left_out;
            if (wanted) part->size += page_size(*lanes_.layout, page);
            if (++page == pages_) page = 0;
        }
        part->keys.assign(keys_.data() + first, keys_.data() + slot);
        part->marks.assign(places_.data() + first, places_.data() + slot);
        part->words = std::make_unique_for_overwrite<Word[]>(part->size);
        for_each_page(first, slot, part->size, [&](std::size_t at, const StridedPage& source) {
            if (places_[at] != PageRun::left_out) source.copy_to(part->words.get() + places_[at]);
        });
        take(std::move(part));
    }
}

} // namespace replay
