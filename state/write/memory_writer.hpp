#pragma once

#include "state/file/catalog.hpp"
#include "state/file/stored_memories.hpp"
#include "state/write/heap_writer.hpp"

#include <unordered_map>

namespace replay {

/// Stores the sparse memories of one checkpoint after another. A page, or a whole list of pages, that is anywhere in
/// this checkpoint or the one before is not stored again.
class MemoryWriter {
public:
    MemoryWriter(HeapWriter& heap, const Layout& layout, const RunSetup& setup)
        : heap_(heap), each_(layout.sparse().size()), first_instance_(setup.first_instance) {}

    /// For a run that goes on: a page that its last checkpoint has.
    void remember(const PageKey& key, std::uint64_t address) { known_[key] = {.address = address}; }
    /// All those of each of the checkpoint's next instances.
    void add(std::span<const SparseMemory> memories, Checkpoint& checkpoint);
    /// Must follow the checkpoint's page table at once.
    void complete_checkpoint();

private:
    struct Known {
        std::uint64_t address = 0;
        std::uint64_t last_used = 0; ///< The number of a checkpoint.
    };
    std::uint64_t address_of(const PageKey& key, std::span<const std::byte> bytes);
    StoredMemory store(const SparseMemory& memory);

    HeapWriter& heap_;
    std::size_t each_;
    std::uint64_t first_instance_;
    std::unordered_map<PageKey, Known, PageKey::Hash> known_;
    std::uint64_t number_ = 1; ///< Of the checkpoint in progress.
    std::vector<StoredMemory> rows_;
};

} // namespace replay
