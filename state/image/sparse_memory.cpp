#include "state/image/sparse_memory.hpp"

#include <algorithm>
#include <array>
#include <cassert>

namespace replay {
namespace {

using Pages = SparseMemory::Pages;

const std::shared_ptr<const Pages>& no_pages() {
    static const auto none = std::make_shared<const Pages>();
    return none;
}

auto first_from(const Pages& pages, std::uint64_t number) {
    return std::ranges::lower_bound(pages, number, {}, &SparseMemory::NumberedPage::number);
}

std::shared_ptr<const Pages> merged(const std::shared_ptr<const Pages>& pages, const Pages& changes) {
    if (changes.empty()) return pages;
    Pages all;
    all.reserve(pages->size() + changes.size());
    auto next = pages->begin();
    for (const SparseMemory::NumberedPage& change : changes) {
        for (; next != pages->end() && next->number <= change.number; ++next) {
            if (next->number < change.number) all.push_back(*next);
        }
        if (change.page) all.push_back(change);
    }
    all.insert(all.end(), next, pages->end());
    return std::make_shared<const Pages>(std::move(all));
}

} // namespace

SparseMemory::SparseMemory(Paging paging, const Fills& fills, std::shared_ptr<const Pages> pages)
    : paging_(paging), page_size_(paging.words()), fills_(fills), pages_(std::move(pages)) {
    if (!pages_) pages_ = no_pages();
}

const Page* SparseMemory::find(std::uint64_t page) const {
    const auto found = first_from(*pages_, page);
    return found != pages_->end() && found->number == page ? found->page.get() : nullptr;
}

Word SparseMemory::word(std::uint64_t index) const {
    const std::uint64_t number = index / page_size_;
    if (const auto edited = edited_.find(number); edited != edited_.end()) return edited->second[index % page_size_];
    if (const Page* page = find(number)) return page->word(index % page_size_);
    return fills_.of(number)[index] & used_bits(paging_.width, paging_.depth, index);
}

std::span<Word> SparseMemory::edit(std::uint64_t page) {
    auto edited = edited_.find(page);
    if (edited == edited_.end()) {
        std::vector<Word> words(page_size_);
        read_page(page, words);
        edited = edited_.emplace(page, std::move(words)).first;
    }
    return edited->second;
}

void SparseMemory::set_word(std::uint64_t index, Word value) {
    if (word(index) != value) edit(index / page_size_)[index % page_size_] = value;
}

void SparseMemory::read_fill(std::uint64_t page, std::span<Word> into) const {
    const Fill& fill = fills_.of(page);
    if (fill.init == Init::zero) {
        std::ranges::fill(into, 0);
        return;
    }
    const std::uint64_t first = page * page_size_;
    const std::size_t period = words_for(paging_.width);
    const bool is_last = page + 1 == paging_.pages();
    for (std::size_t i = 0; i < page_size_; ++i)
        into[i] = i < period || is_last ? used_bits(paging_.width, paging_.depth, first + i) : into[i - period];
    for (std::size_t i = 0; i < page_size_; ++i) into[i] &= fill[first + i];
}

void SparseMemory::read_page(std::uint64_t page, std::span<Word> into) const {
    const auto edited = edited_.find(page);
    const Page* const found = find(page);
    if (edited == edited_.end() && found == nullptr) return read_fill(page, into);
    const std::span<const Word> words = edited != edited_.end() ? edited->second : found->words(into);
    if (words.data() != into.data()) std::ranges::copy(words, into.begin());
}

Page::Shared SparseMemory::page_with(std::uint64_t page, std::span<const Word> words) const {
    Page::Room room;
    const std::span<Word> fill(room.data(), page_size_);
    read_fill(page, fill);
    return std::ranges::equal(words, fill) ? nullptr : Page::of(words);
}

Page::Shared SparseMemory::page_if_equal(std::uint64_t page, std::span<const Word> words) const {
    const auto found = first_from(*pages_, page);
    Page::Room room;
    return found != pages_->end() && found->number == page && std::ranges::equal(found->page->words(room), words)
               ? found->page
               : nullptr;
}

std::shared_ptr<const Pages> SparseMemory::pages() const {
    if (edited_.empty()) return pages_;
    SparseMemory copy = *this;
    copy.seal();
    return copy.pages_;
}

void SparseMemory::seal() {
    Pages changes;
    for (auto edited = edited_.begin(); edited != edited_.end(); edited = edited_.erase(edited))
        changes.push_back({edited->first, page_with(edited->first, edited->second)});
    std::ranges::sort(changes, {}, &NumberedPage::number);
    pages_ = merged(pages_, changes);
}

SparseMemory SparseMemory::with(const Pages& changes) const { return {paging_, fills_, merged(pages(), changes)}; }

SparseMemory SparseMemory::on(const Fills& fills) const {
    const SparseMemory moved(paging_, fills, pages());
    Pages unneeded;
    Page::Room room;
    for (const auto& [number, page] : *moved.pages_) {
        if (!moved.page_with(number, page->words(room))) unneeded.push_back({number, nullptr});
    }
    return moved.with(unneeded);
}

void SparseMemory::take_prefix(const SparseMemory& other, std::uint64_t entries) {
    assert(paging_ == other.paging_ && fills_.boundary == 0 && other.fills_.boundary == 0);
    seal();
    const std::uint64_t whole = entries / paging_.entries();
    const std::shared_ptr<const Pages> theirs = other.pages();
    Pages all(theirs->begin(), first_from(*theirs, whole));
    all.insert(all.end(), first_from(*pages_, whole), pages_->end());
    pages_ = std::make_shared<const Pages>(std::move(all));
    if (whole > 0) fills_ = {.upper = fills_.upper, .lower = other.fills_.upper, .boundary = whole};

    const std::uint64_t end = entries * entry_stride(paging_.width);
    for (std::uint64_t index = whole * page_size_; index * word_bits < end; ++index) {
        const Word taken = low_mask(end - index * word_bits);
        set_word(index, (word(index) & ~taken) | (other.word(index) & taken));
    }
    seal();
}

std::size_t SparseMemory::bytes_in_use() const { return (pages_->size() + edited_.size()) * page_size_ * sizeof(Word); }

Digest SparseMemory::digest() const {
    assert(fills_.boundary == 0);
    const std::shared_ptr<const Pages> all = pages();
    std::vector<std::uint64_t> numbers{static_cast<std::uint64_t>(fills_.upper.init), fills_.upper.key};
    numbers.reserve(2 + 2 * all->size());
    for (const auto& [number, page] : *all) numbers.insert(numbers.end(), {number, page->key().digest});
    return Digest::of(std::as_bytes(std::span(numbers)));
}

bool SparseMemory::operator==(const SparseMemory& other) const {
    if (paging_ != other.paging_ || fills_ != other.fills_) return false;
    const std::array lists{pages(), other.pages()};
    return lists[0] == lists[1] || *lists[0] == *lists[1];
}

std::vector<std::uint64_t> differing_pages(const Pages& a, const Pages& b) {
    std::vector<std::uint64_t> numbers;
    if (&a == &b) return numbers;
    for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();) {
        const std::uint64_t number =
            std::min(x == a.end() ? UINT64_MAX : x->number, y == b.end() ? UINT64_MAX : y->number);
        const Page* const of_a = x != a.end() && x->number == number ? (x++)->page.get() : nullptr;
        const Page* const of_b = y != b.end() && y->number == number ? (y++)->page.get() : nullptr;
        if (of_a != of_b) numbers.push_back(number);
    }
    return numbers;
}

std::size_t bytes_in_use(std::span<const SparseMemory> memories) {
    std::size_t bytes = 0;
    for (const SparseMemory& memory : memories) bytes += sizeof memory + memory.bytes_in_use();
    return bytes;
}

} // namespace replay
