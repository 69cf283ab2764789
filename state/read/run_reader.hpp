#pragma once

#include "state/file/catalog.hpp"
#include "state/file/file.hpp"
#include "state/file/stored_memories.hpp"
#include "state/image/tables.hpp"

#include <functional>

namespace replay {

class HeapReader;
class MemoryReader;
class RunIndex;
class Salvage;

/// Some instances at one checkpoint. `first` counts from the file's first instance.
struct ImageRange {
    const Checkpoint* checkpoint = nullptr;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
};

/// A run file up to its last whole checkpoint, or its last commit while a writer is at work. Opening it and finding a
/// checkpoint read a few records however long the run is. Several threads may use it at once. Any call may throw
/// Damage.
class RunReader {
public:
    explicit RunReader(File file);
    /// What is left of a damaged file. It has no index, and its checkpoints may be unreadable.
    RunReader(File file, const Salvage& salvage);
    RunReader(const RunReader&) = delete;
    RunReader& operator=(const RunReader&) = delete;
    ~RunReader();

    const std::filesystem::path& path() const { return file_.path(); }
    /// For a writer that has read all it needs, and may replace the file. Any later read fails.
    void close() { file_.close(); }
    const RunSetup& setup() const { return setup_; }
    const std::vector<Stretch>& stretches() const { return catalog_.stretches; }
    /// A long one is read from the file as it is used, and so is a copy of it.
    const InputLog& inputs() const { return catalog_.inputs; }
    /// See Catalog::reach.
    auto reach_of_assignments() const { return std::views::values(catalog_.reach); }
    const Stretch& stretch_of(Cycle cycle) const;

    const Checkpoint& first_checkpoint() const { return first_; }
    const Checkpoint& last_checkpoint() const { return last_; }
    Cycle first_cycle() const { return first_.cycle; }
    Cycle last_cycle() const { return last_.cycle; }
    /// The last one at or before `cycle`, which must not be before the run. It lasts as long as the reader, and is an
    /// element of checkpoints() once that has been called.
    const Checkpoint& checkpoint_before(Cycle cycle) const;
    /// At least one, in rising order. The first call reads every catalog.
    const std::vector<Checkpoint>& checkpoints() const;
    /// The same in constant memory.
    void for_each_checkpoint(const std::function<void(const Checkpoint&)>& visit) const;

    const RunIndex& index() const { return *index_; }
    const HeapReader& heap() const { return *heap_; }
    std::uint64_t heap_size() const;
    /// Describes what follows the last whole commit, unless a writer is at work. Empty if there is nothing.
    std::string torn_tail() const;
    /// Reports damage if that tail holds what only repair can recover, and so must not be dropped.
    void require_droppable_tail() const;
    /// Reads the body of every record, and checks the index against them.
    void check_records() const;
    [[noreturn]] void report_damage(std::string_view what) const;

    std::string stored_model() const;
    /// `first` counts from the file's first instance. The cost depends on `count` and the image's size alone.
    Images images(const std::shared_ptr<const Layout>& layout, const Checkpoint& checkpoint, std::uint32_t first,
                  std::uint32_t count) const;
    /// The images of all the ranges, end to end. It uses all cores, and decompresses each frame at most once.
    Images images(const std::shared_ptr<const Layout>& layout, std::span<const ImageRange> ranges) const;
    /// Their words alone, into the caller's memory, which has exactly their size.
    void read_images(const Layout& layout, std::span<const ImageRange> ranges, std::span<Word> into) const;
    /// Visits each page of those images' sparse memories, with the memory's index among Images::memories().
    using VisitPage = std::function<void(std::size_t memory, std::size_t index, const StoredPage& page)>;
    void for_each_sparse_page(const Layout& layout, const ImageRange& range, const VisitPage& visit) const;
    /// About the most memory that an image takes, beyond what all share with the first.
    ImageSize image_size(const Layout& layout) const;
    /// The pages of the sparse memories of all instances.
    std::uint64_t sparse_pages(const Layout& layout, const Checkpoint& checkpoint) const;
    /// The heap addresses of those images' pages.
    std::vector<std::uint64_t> page_table(const Layout& layout, const Checkpoint& checkpoint, std::uint32_t first,
                                          std::uint32_t count) const;
    /// The entries between the checkpoint before and this one, by (cycle, instance). Returns those that it
    /// has left once it had enough.
    Extent for_each_entry(const Checkpoint& checkpoint, const std::function<void(const RingEntry&)>& visit,
                          std::uint64_t enough_bytes = UINT64_MAX) const;
    /// What the trace tables gained between the checkpoint before and this one. TableSum adds intervals up.
    Tables tables(const Checkpoint& checkpoint) const;

private:
    struct Loaded;
    void check_events();
    void check(const Checkpoint& checkpoint) const;
    Checkpoint find_checkpoint(Cycle cycle) const;
    std::vector<std::uint64_t> page_tables(const Layout& layout, std::span<const ImageRange> ranges) const;
    std::vector<StoredMemory> memory_rows(const Layout& layout, std::span<const ImageRange> ranges) const;

    File file_;
    std::unique_ptr<RunIndex> index_;
    std::unique_ptr<HeapReader> heap_;
    std::unique_ptr<MemoryReader> memories_;
    std::unique_ptr<Loaded> loaded_;
    Catalog catalog_; ///< Without the checkpoints.
    RunSetup setup_;
    Checkpoint first_;
    Checkpoint last_;
};

/// What comes before each ring entry's payload in the heap.
struct StoredEntry {
    std::uint64_t cycle = 0;
    std::uint64_t instance = 0;
    std::uint32_t site = 0;
    std::uint32_t words = 0;
};
static_assert(sizeof(StoredEntry) == 24);

} // namespace replay
