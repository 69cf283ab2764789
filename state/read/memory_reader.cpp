#include "state/read/memory_reader.hpp"

#include "state/image/snapshot.hpp"
#include "support/parallel.hpp"

namespace replay {

std::vector<StoredPage> MemoryReader::list(const StoredMemory& row, const Paging& paging) const {
    const auto report = [&] { report_damage(heap_.file(), "a sparse memory's list of pages is not valid"); };
    if (row.pages > paging.pages() || row.init > static_cast<std::uint64_t>(Init::random)) report();
    if (row.pages == 0) return {};
    heap_.require({.start = row.list, .size = row.pages * sizeof(StoredPage)});
    std::vector<StoredPage> pages(row.pages);
    heap_.read(row.list, std::as_writable_bytes(std::span(pages)));
    if (pages.back().number >= paging.pages() ||
        std::ranges::adjacent_find(pages, std::greater_equal(), &StoredPage::number) != pages.end())
        report();
    return pages;
}

void MemoryReader::read(std::span<const StoredMemory> rows, std::span<SparseMemory> into) const {
    std::map<std::array<std::uint64_t, 4>, std::shared_ptr<const SparseMemory::Pages>> lists;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const StoredMemory& row = rows[i];
        const Paging paging = into[i].paging();
        auto& pages = lists[{row.list, row.pages, paging.width, paging.depth}];
        if (!pages || row.init > static_cast<std::uint64_t>(Init::random)) pages = read_pages(row, paging);
        into[i] = {paging, {.upper = {static_cast<Init>(row.init), row.key}}, pages};
    }
    const std::scoped_lock lock(mutex_);
    if (keeps_last_) last_.assign(into.begin(), into.end());
    if (known_.size() <= 2 * alive_) return;
    std::erase_if(known_, [](const auto& known) { return known.second.expired(); });
    alive_ = known_.size();
}

std::shared_ptr<const SparseMemory::Pages> MemoryReader::read_pages(const StoredMemory& row,
                                                                    const Paging& paging) const {
    constexpr std::size_t pages_at_once = 2048;
    const std::vector<StoredPage> stored = list(row, paging);
    SparseMemory::Pages pages(stored.size());
    for (std::size_t first = 0; first < stored.size(); first += pages_at_once) {
        const std::size_t count = std::min(pages_at_once, stored.size() - first);
        read_missing(std::span(stored).subspan(first, count), paging.words(), std::span(pages).subspan(first, count));
    }
    return std::make_shared<const SparseMemory::Pages>(std::move(pages));
}

void MemoryReader::read_missing(std::span<const StoredPage> list, std::size_t words,
                                std::span<SparseMemory::NumberedPage> pages) const {
    std::vector<std::size_t> missing;
    std::unique_lock lock(mutex_);
    for (std::size_t i = 0; i < list.size(); ++i) {
        const auto known = known_.find(list[i].address);
        pages[i] = {list[i].number, known == known_.end() ? nullptr : known->second.lock()};
        if (!pages[i].page || pages[i].page->size() != words) missing.push_back(i);
    }
    lock.unlock();

    std::vector<Word> all(missing.size() * words);
    const auto words_of = [&](std::size_t index) { return std::span(all).subspan(index * words, words); };
    HeapReader::Gather gather(heap_);
    for (std::size_t k = 0; k < missing.size(); ++k)
        gather.add(list[missing[k]].address, std::as_writable_bytes(words_of(k)));
    gather.read();
    parallel_for(missing.size(), workers_for(all.size() * sizeof(Word)),
                 [&](std::size_t k, unsigned) { pages[missing[k]].page = Page::of(words_of(k)); });

    lock.lock();
    for (const std::size_t i : missing) known_[list[i].address] = pages[i].page;
}

} // namespace replay
