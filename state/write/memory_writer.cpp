#include "state/write/memory_writer.hpp"

namespace replay {

void MemoryWriter::add(std::span<const SparseMemory> memories, Checkpoint& checkpoint) {
    for (; !memories.empty(); memories = memories.subspan(each_)) {
        checkpoint.digests.add(first_instance_ + rows_.size() / each_, memories.first(each_));
        for (const SparseMemory& memory : memories.first(each_)) rows_.push_back(store(memory));
    }
}

StoredMemory MemoryWriter::store(const SparseMemory& memory) {
    const auto pages = memory.pages();
    std::vector<StoredPage> list;
    list.reserve(pages->size());
    Page::Room room;
    for (const auto& [number, page] : *pages)
        list.push_back({.number = number, .address = address_of(page->key(), std::as_bytes(page->words(room)))});
    const auto bytes = std::as_bytes(std::span(list));
    const Digest digest = Digest::of(bytes);
    return {.init = static_cast<std::uint64_t>(memory.fills().upper.init),
            .key = memory.fills().upper.key,
            .list = list.empty() ? 0 : address_of({.digest = digest.low, .check = digest.high}, bytes),
            .pages = list.size()};
}

std::uint64_t MemoryWriter::address_of(const PageKey& key, std::span<const std::byte> bytes) {
    const auto [known, is_new] = known_.try_emplace(key);
    if (is_new) known->second.address = heap_.append(bytes).start;
    known->second.last_used = number_;
    return known->second.address;
}

void MemoryWriter::complete_checkpoint() {
    if (each_ == 0) return;
    heap_.append(std::as_bytes(std::span(rows_)));
    rows_.clear();
    std::erase_if(known_, [&](const auto& known) { return known.second.last_used != number_; });
    ++number_;
}

} // namespace replay
