#pragma once

#include "kernels/page_tables.hpp"
#include "runtime/compiled_engine.hpp"
#include "runtime/sparse/mapped_rom.hpp"

#include <atomic>
#include <memory>

namespace replay {

/// Moves sparse memories in and out of the lanes of a compiled engine, whose pools have one fixed size.
/// kernels/page_tables.hpp describes what the lanes hold.
class PooledLanes {
public:
    /// All lanes start with the shared pages.
    PooledLanes(std::unique_ptr<CompiledEngine> engine, bool is_on_host, std::vector<SparseMemory> shared);

    CompiledEngine& engine() const { return *engine_; }
    /// The most slots that a lane may have in use and run on.
    std::uint64_t capacity() const { return (limit_ - pool_) / kernels::PageTables::slot_words; }
    /// Of each lane.
    std::vector<Word> slots_in_use(std::uint32_t first, std::uint32_t count) const;

    const std::vector<SparseMemory>& shared() const { return shared_; }
    /// It leaves the memories of all lanes wrong, until they are written.
    void share(std::vector<SparseMemory> memories);

    /// How many of those pages it had to copy.
    std::size_t copied_pages() const;
    /// Gives up the host's memory. It leaves all lanes wrong, until they are loaded.
    void rest();

    /// One for each lane that has these memories.
    std::vector<kernels::PoolWriter> plan(std::span<const SparseMemory> memories) const;
    /// Each must be within the capacity.
    void write(std::uint32_t first, std::span<const kernels::PoolWriter> plans);
    void read(std::uint32_t first, std::span<SparseMemory> memories);
    /// Copies the first lanes, word for word, from smaller ones of the same code that share the same pages.
    void take_over(const PooledLanes& smaller, std::uint32_t count);

    // These take words of one page of one lane.
    void read_words(std::uint32_t lane, const Element& element, std::uint64_t word, std::span<Word> values) const;
    /// Returns false, having written nothing, if the lane lacks the room.
    bool write_words(std::uint32_t lane, const Element& element, std::uint64_t word, std::span<const Word> values);

private:
    /// Offsets in a lane, or 0 for what it lacks.
    struct Path {
        Word in_directory = 0;
        Word leaf = 0;
        Word page = 0;
    };
    void start_pools();
    bool map_rom(std::span<const SparseMemory> memories);
    void copy_rom(const kernels::PoolWriter& pages);
    Path find(std::uint32_t lane, const Element& element, std::uint64_t page) const;
    void read_under(std::uint32_t lane, const Element& element, std::uint64_t word, std::span<Word> values) const;
    Word word_at(std::uint32_t lane, std::size_t offset) const;
    void put_word(std::uint32_t lane, std::size_t offset, Word value);

    /// Calls `visit(first, count)`, on all cores, for the lanes of each group among some.
    void for_each_group(std::uint32_t first, std::size_t count, const auto& visit) const;
    void write_group(std::uint32_t first, std::span<const kernels::PoolWriter> plans);
    void read_group(std::uint32_t first, std::span<SparseMemory> memories) const;

    std::unique_ptr<CompiledEngine> engine_;
    bool is_on_host_;
    kernels::PageTables tables_;
    Word pool_;
    Word limit_;
    std::vector<SparseMemory> shared_;
    /// Of one lane, if they are small. Few pages change until the next read. Several threads may read at once.
    std::atomic<std::shared_ptr<const std::vector<SparseMemory>>> last_read_;
    std::optional<MappedRom> mapped_rom_;
};

} // namespace replay
