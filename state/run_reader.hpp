#pragma once

#include "state/catalog.hpp"

#include <functional>

namespace replay {

/// A run file as of its last commit. It is not for several threads at once. Any call may throw Error for damage.
class RunReader {
public:
    explicit RunReader(File file);
    RunReader(const RunReader&) = delete;
    RunReader& operator=(const RunReader&) = delete;

    const std::filesystem::path& path() const { return file_.path(); }
    const RunSetup& setup() const { return setup_; }
    const std::vector<Stretch>& stretches() const { return catalog_.stretches; }
    const InputLog& inputs() const { return catalog_.inputs; }
    /// At least one, in rising order.
    const std::vector<Checkpoint>& checkpoints() const { return catalog_.checkpoints; }
    Cycle first_cycle() const { return checkpoints().front().cycle; }
    Cycle last_cycle() const { return checkpoints().back().cycle; }
    /// The last one at or before `cycle`, which must not be before the run.
    const Checkpoint& checkpoint_before(Cycle cycle) const;
    const Stretch& stretch_of(Cycle cycle) const;

    const Record& last_commit() const { return records_.back(); }
    std::uint64_t heap_size() const { return heap_.size(); }
    /// Describes what a stopped writer left after the last commit. Empty if there is nothing.
    std::string torn_tail() const;
    /// Reads the body of every record.
    void check_records() const;
    [[noreturn]] void report_damage(std::string_view what) const { replay::report_damage(file_, what); }

    std::string stored_model() const;
    /// `first` counts from the file's first instance. The cost depends on `count` and the image's size alone.
    Images images(const std::shared_ptr<const Layout>& layout, const Checkpoint& checkpoint, std::uint32_t first,
                  std::uint32_t count) const;
    /// The heap addresses of those images' pages.
    std::vector<std::uint64_t> page_table(const Layout& layout, const Checkpoint& checkpoint, std::uint32_t first,
                                          std::uint32_t count) const;
    /// The entries between the checkpoint before and this one, by (cycle, instance).
    void for_each_entry(const Checkpoint& checkpoint, const std::function<void(const RingEntry&)>& visit) const;

private:
    File file_;
    std::uint64_t size_when_opened_;
    std::vector<Record> records_;
    mutable HeapReader heap_;
    Catalog catalog_;
    RunSetup setup_;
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
