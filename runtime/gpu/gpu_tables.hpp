#pragma once

#include "kernels/device/tables.hpp"
#include "kernels/emit/kernel.hpp"
#include "runtime/gpu/driver.hpp"

namespace replay {

/// The trace tables of a GPU engine. Records never leave the device. Rows leave it sorted and distinct: when they are
/// taken, and before that only if there are too many to keep.
class GpuTables {
public:
    /// The kernel has tables. `limit` is EngineOptions::table_records. So many `sharers` share the device's memory.
    GpuTables(std::shared_ptr<GpuDriver> driver, const kernels::Kernel& kernel, std::uint32_t lanes,
              std::uint32_t limit, std::uint32_t sharers = 1);

    /// The most whose tables fit in a buffer of so many words.
    static std::size_t most_lanes(const kernels::Kernel& kernel, std::size_t buffer_words);

    /// For a Launch.
    kernels::TableAccess tallies() const { return tallies_; }
    /// Empties the buffers of records.
    void reduce();
    Tables take();

private:
    struct OnDevice {
        std::uint32_t number = 0;
        std::uint32_t capacity = 0; ///< In rows.
        kernels::Reduction job{};
    };
    class Arena;
    static void make_counters(OnDevice& table, Arena& arena, const kernels::TableShape& shape,
                              std::uint32_t most_copies);
    void make_buffer(OnDevice& table, Arena& arena, const kernels::TableShape& shape, std::size_t budget,
                     std::uint32_t limit) const;

    void reduce(OnDevice& table);
    void fold(OnDevice& table);
    void hand_over(OnDevice& table);
    void sum_counters(OnDevice& table);
    void start_count(const OnDevice& table, std::uint32_t rows);
    void read_count(OnDevice& table);
    Table download(const OnDevice& table);

    std::shared_ptr<GpuDriver> driver_;
    std::uint32_t segments_;
    GpuDriver::Handle combine_records_;
    GpuDriver::Handle add_rows_;
    GpuDriver::Handle collect_rows_;
    GpuDriver::Handle merge_rows_;
    GpuDriver::Handle sum_counters_;
    GpuDriver::Handle memory_;
    std::vector<OnDevice> tables_;
    kernels::TableAccess tallies_{};
    TableSum handed_over_;
};

} // namespace replay
