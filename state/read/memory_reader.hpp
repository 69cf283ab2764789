#pragma once

#include "state/file/heap_reader.hpp"
#include "state/file/stored_memories.hpp"
#include "state/image/sparse_memory.hpp"

namespace replay {

/// Reads sparse memories from a heap. A page that is still in memory from an earlier call is not read again.
/// Several threads may use it at once. Any call may throw Damage.
class MemoryReader {
public:
    /// With `keeps_last`, the pages of one call stay for the next, as the instances of a sweep share many.
    MemoryReader(const HeapReader& heap, bool keeps_last) : heap_(heap), keeps_last_(keeps_last) {}

    std::vector<StoredPage> list(const StoredMemory& row, const Paging& paging) const;
    /// Each of `into` has the shape of its row's memory.
    void read(std::span<const StoredMemory> rows, std::span<SparseMemory> into) const;

private:
    std::shared_ptr<const SparseMemory::Pages> read_pages(const StoredMemory& row, const Paging& paging) const;
    void read_missing(std::span<const StoredPage> list, std::size_t words,
                      std::span<SparseMemory::NumberedPage> pages) const;

    const HeapReader& heap_;
    bool keeps_last_;
    mutable std::mutex mutex_;
    mutable std::unordered_map<std::uint64_t, std::weak_ptr<const Page>> known_; ///< By address.
    mutable std::size_t alive_ = 0; ///< As many as were left when those that had gone were last dropped.
    mutable std::vector<SparseMemory> last_;
};

} // namespace replay
