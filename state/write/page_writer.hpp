#pragma once

#include "state/file/catalog.hpp"
#include "state/image/snapshot.hpp"
#include "state/write/heap_writer.hpp"

namespace replay {

/// Stores the pages of one checkpoint after another. A page that is anywhere in this checkpoint or the one before, in
/// any instance, is not stored again. It keeps 84 bytes for each page of each instance, however long the run.
class PageWriter {
public:
    /// A run that goes on gives the keys and addresses of its last checkpoint's pages.
    PageWriter(HeapWriter& heap, std::shared_ptr<const Layout> layout, std::uint32_t instances,
               std::vector<PageKey> keys = {}, std::vector<std::uint64_t> addresses = {});

    bool is_between_checkpoints() const { return slot_ == 0; }
    /// Between two checkpoints of one instance. The pages of the last stay known, wherever they move.
    void resize(std::shared_ptr<const Layout> layout);
    /// Adds the run's instances to `checkpoint`. With the last of them it sets the page table and returns true.
    bool add(const PageRun& run, Checkpoint& checkpoint);

private:
    /// A place in a hash table with linear probing.
    struct Known {
        PageKey key;
        std::uint64_t address = 0;
    };
    void start_checkpoint();
    void relearn(std::size_t most_named);
    void add_page(const PageKey& key, std::span<const Word> words, Checkpoint& checkpoint);
    std::uint64_t address_of(const PageKey& key, std::span<const Word> words);
    std::size_t home_of(const PageKey& key) const;
    Known& find(const PageKey& key);

    HeapWriter& heap_;
    std::shared_ptr<const Layout> layout_;
    std::size_t pages_;
    std::size_t slots_;
    // For each slot, as last stored.
    std::vector<PageKey> keys_;
    std::vector<std::uint64_t> addresses_;
    std::vector<Known> known_;
    std::size_t known_count_ = 0;

    // Where the checkpoint in progress stands, and what it has seen of that instance.
    std::size_t slot_ = 0;
    std::size_t page_ = 0;
    std::vector<Word> head_;
    std::vector<std::uint64_t> digests_;
};

} // namespace replay
