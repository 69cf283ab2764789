// How a checkpoint gets from an engine to a writer. Pages are counted through all instances: page P of the I-th
// instance has the *slot* I * page_count + P.
#pragma once

#include "state/image/pages.hpp"

#include <functional>

namespace replay {

/// The keys of all pages of these images, in order.
void hash_pages(const Images& images, std::span<PageKey> keys);

/// Whether a page equals the same page of the instance before, or the page before it. `slot` is in a later page than 0.
inline std::optional<std::size_t> equal_neighbour(std::span<const PageKey> keys, std::size_t slot, std::size_t pages) {
    if (slot >= pages && keys[slot - pages] == keys[slot]) return slot - pages;
    return keys[slot - 1] == keys[slot] ? std::optional(slot - 1) : std::nullopt;
}

/// Consecutive slots. A page other than an image's first may be left out if it is as in the checkpoint before, or has
/// an equal_neighbour().
struct PageRun {
    static constexpr std::uint32_t left_out = UINT32_MAX;

    std::span<const PageKey> keys;
    std::span<const std::uint32_t> marks; ///< `left_out` or not, for each page. Empty if none is left out.
    std::span<const Word> words;          ///< The other pages, end to end.
};

/// The next slots of a checkpoint, which no longer depend on the engine's lanes. Any thread may read it, once.
class Snapshot {
public:
    virtual ~Snapshot() = default;

    /// The host's memory that it keeps.
    virtual std::size_t bytes() const = 0;
    /// All those of each of the next instances. A checkpoint has them before its last slot.
    virtual std::span<const SparseMemory> memories() const { return {}; }
    /// Null unless the images of this checkpoint, which it must hold whole, have another size than those before.
    virtual std::shared_ptr<const Layout> new_layout() const { return nullptr; }
    /// A run is valid only during its visit.
    virtual void read(const std::function<void(const PageRun&)>& visit) = 0;
};

/// Leaves nothing out, and hashes when it is read.
std::unique_ptr<Snapshot> snapshot_of(Images images);
/// It has no slots.
std::unique_ptr<Snapshot> snapshot_of(std::vector<SparseMemory> memories);

/// How many threads it pays to start for one pass over so many bytes.
unsigned workers_for(std::size_t bytes);

} // namespace replay
