#include "runtime/gpu/gpu_tables.hpp"

#include "runtime/gpu/transfers.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace replay {
namespace {

using kernels::TableShape;

/// For the records and rows of all tables, unless the device has little room.
constexpr std::size_t most_budget_words = std::size_t{1} << 28;
constexpr std::size_t most_segment_records = 1 << 16;
constexpr std::uint32_t records_per_thread = 8;

} // namespace

/// Arrays in one allocation, since a WGSL kernel can reach only a few.
class GpuTables::Arena {
public:
    /// `pointer` gets its value from allocate().
    template <typename T>
    void add(T*& pointer, std::size_t count) {
        constexpr std::size_t alignment = 256;
        setters_.emplace_back(
            [&pointer, offset = bytes_](char* start) { pointer = reinterpret_cast<T*>(start + offset); });
        bytes_ += (count * sizeof(T) + alignment - 1) / alignment * alignment;
    }

    GpuDriver::Handle allocate(GpuDriver& driver) const {
        GpuDriver::Handle memory = driver.allocate(bytes_);
        for (const auto& set : setters_) set(static_cast<char*>(memory.get()));
        return memory;
    }

private:
    std::size_t bytes_ = 0;
    std::vector<std::function<void(char*)>> setters_;
};

// Of a buffer, a quarter is for the budget, a quarter for what each lane needs at least, and an eighth for counters.
std::size_t GpuTables::most_lanes(const kernels::Kernel& kernel, std::size_t buffer_words) {
    std::size_t words = 1;
    for (const TableShape& shape : kernel.tables)
        words += shape.counters != 0 ? 0 : (1 + shape.records_per_cycle) * shape.key_words;
    return buffer_words / 4 / words;
}

GpuTables::GpuTables(std::shared_ptr<GpuDriver> driver, const kernels::Kernel& kernel, std::uint32_t lanes,
                     std::uint32_t limit, std::uint32_t sharers)
    : driver_(std::move(driver)), segments_((lanes - 1) / driver_->target().block + 1),
      combine_records_(load_fixed_kernel(*driver_, "replay_combine_records")),
      add_rows_(load_fixed_kernel(*driver_, "replay_add_rows")),
      collect_rows_(load_fixed_kernel(*driver_, "replay_collect_rows")),
      merge_rows_(load_fixed_kernel(*driver_, "replay_merge_rows")),
      sum_counters_(load_fixed_kernel(*driver_, "replay_sum_counters")), tables_(kernel.tables.size()) {
    const std::size_t buffer_words = driver_->limits().buffer_bytes / sizeof(Word);
    const std::size_t budget =
        std::min(std::min(most_budget_words, driver_->free_memory() / 8 / sizeof(Word)) / sharers, buffer_words / 4);
    const auto buffered = static_cast<std::size_t>(std::ranges::count(kernel.tables, 0U, &TableShape::counters));
    std::size_t counters = 1;
    for (const TableShape& shape : kernel.tables) counters += shape.counters;
    const auto most_copies = static_cast<std::uint32_t>(
        std::bit_floor(std::clamp<std::size_t>(buffer_words / 16 / counters, 1, std::bit_ceil(lanes))));

    Arena arena;
    for (std::uint32_t i = 0; i < tables_.size(); ++i) {
        tables_[i].number = i;
        if (kernel.tables[i].counters != 0)
            make_counters(tables_[i], arena, kernel.tables[i], most_copies);
        else
            make_buffer(tables_[i], arena, kernel.tables[i], budget / buffered, limit);
    }
    kernels::TableBuffer* on_device = nullptr;
    arena.add(on_device, tables_.size());
    arena.add(tallies_.cycles_left, lanes);
    memory_ = arena.allocate(*driver_);

    std::vector<kernels::TableBuffer> buffers(tables_.size());
    std::ranges::transform(tables_, buffers.begin(), [](const OnDevice& table) { return table.job.buffer; });
    driver_->upload(on_device, buffers.data(), std::span(buffers).size_bytes());
    tallies_.tables = on_device;
}

void GpuTables::make_counters(OnDevice& table, Arena& arena, const TableShape& shape, std::uint32_t most_copies) {
    // Neighbouring lanes add to neighbouring copies, so that they do not queue up for one word.
    const std::uint32_t copies =
        std::min(most_copies, std::clamp(std::bit_floor((1U << 20) / shape.counters), 64U, 1024U));
    table.job = {.buffer = {.copies = copies}, .key_words = 1, .size = shape.counters};
    arena.add(table.job.buffer.counters, std::size_t{shape.counters} * copies);
    arena.add(table.job.rows, std::size_t{shape.counters} * (1 + Table::count_words));
}

/// The lanes of a block share a segment of the buffer. With one position for all, the blocks that start first would
/// fill it before the others had run a cycle, and every warp would queue up for the same word.
void GpuTables::make_buffer(OnDevice& table, Arena& arena, const TableShape& shape, std::size_t budget,
                            std::uint32_t limit) const {
    const kernels::Target target = driver_->target();
    assert(std::has_single_bit(target.block));
    const std::size_t row_words = shape.key_words + Table::count_words;
    std::size_t capacity = std::size_t{16} * limit;
    if (limit == 0) {
        limit = static_cast<std::uint32_t>(
            std::clamp<std::size_t>(budget / 2 / shape.key_words / segments_, target.block, most_segment_records));
        capacity = std::min(budget / 8 / row_words, std::size_t{4} * limit * segments_);
    }
    const std::uint32_t room = shape.room(limit, target.block);
    const std::uint32_t tile_records =
        std::min(limit, target.language == kernels::Language::wgsl ? kernels::most_wgsl_tile_records
                                                                   : kernels::most_tile_records);
    capacity = std::max<std::size_t>(capacity, std::size_t{4} * tile_records);
    table.capacity = static_cast<std::uint32_t>(capacity);
    kernels::Reduction& job = table.job;
    job = {.buffer = {.limit = limit, .room = room, .segment_shift = static_cast<Word>(std::countr_zero(target.block))},
           .key_words = shape.key_words,
           .tile_records = tile_records};
    arena.add(job.buffer.records, std::size_t{segments_} * room * shape.key_words);
    arena.add(job.buffer.used, segments_);
    arena.add(job.rows, capacity * row_words);
    arena.add(job.spare, capacity * row_words);
    arena.add(job.slots, std::bit_ceil(2 * capacity));
    arena.add(job.row_count, 1);
}

void GpuTables::start_count(const OnDevice& table, std::uint32_t rows) {
    driver_->upload(table.job.row_count, &rows, sizeof rows);
}

void GpuTables::read_count(OnDevice& table) {
    driver_->download(&table.job.size, table.job.row_count, sizeof table.job.size);
    driver_->synchronize();
}

Table GpuTables::download(const OnDevice& table) {
    std::vector<Word> rows(std::size_t{table.job.size} * (table.job.key_words + Table::count_words));
    driver_->download(rows.data(), table.job.rows, std::span(rows).size_bytes());
    driver_->synchronize();
    return Table(table.job.key_words, std::move(rows));
}

void GpuTables::reduce() {
    for (OnDevice& table : tables_) {
        if (table.job.buffer.records != nullptr) reduce(table);
    }
}

/// Takes as many tiles at once as would fit among the rows if all their keys differed.
void GpuTables::reduce(OnDevice& table) {
    kernels::Reduction& job = table.job;
    std::vector<Word> used(segments_);
    driver_->download(used.data(), job.buffer.used, std::span(used).size_bytes());
    driver_->synchronize();
    const std::uint32_t most = std::ranges::max(used);
    if (most == 0) return;
    assert(most <= job.buffer.room);

    job.segment_tiles = (most - 1) / job.tile_records + 1;
    const std::uint32_t fullest = std::min(most, job.tile_records);
    const std::uint32_t tiles = segments_ * job.segment_tiles;
    for (job.first_tile = 0; job.first_tile < tiles;) {
        if (job.size > table.capacity / 2) {
            fold(table);
            if (job.size > table.capacity / 4) hand_over(table);
        }
        const std::uint32_t count = std::min(tiles - job.first_tile, (table.capacity - job.size) / fullest);
        start_count(table, job.size);
        job.slot_count = std::bit_ceil(2 * fullest);
        driver_->launch(combine_records_, count, (fullest - 1) / records_per_thread + 1, &job);
        read_count(table);
        job.first_tile += count;
    }
    std::ranges::fill(used, 0);
    driver_->upload(job.buffer.used, used.data(), std::span(used).size_bytes());
}

/// Leaves one row for each key.
void GpuTables::fold(OnDevice& table) {
    kernels::Reduction& job = table.job;
    job.slot_count = std::bit_ceil(2 * job.size);
    start_count(table, 0);
    driver_->launch_for_each(add_rows_, job.size, &job);
    driver_->launch_for_each(collect_rows_, job.slot_count, &job);
    read_count(table);
    std::swap(job.rows, job.spare);
}

/// Sorts rows that are distinct, and moves them to the host.
void GpuTables::hand_over(OnDevice& table) {
    kernels::Reduction& job = table.job;
    for (job.run = 1; job.run < job.size; job.run *= 2) {
        driver_->launch_for_each(merge_rows_, job.size, &job);
        std::swap(job.rows, job.spare);
    }
    handed_over_.add(table.number, download(table));
    job.size = 0;
}

void GpuTables::sum_counters(OnDevice& table) {
    driver_->launch_for_each(sum_counters_, table.job.size, &table.job);
    const Table all = download(table);
    Table hit(1);
    for (std::size_t row = 0; row < all.size(); ++row) {
        if (all.count(row) != 0) hit.append(all.key(row), all.count(row));
    }
    handed_over_.add(table.number, std::move(hit));
}

Tables GpuTables::take() {
    reduce();
    for (OnDevice& table : tables_) {
        if (table.job.buffer.counters != nullptr) {
            sum_counters(table);
        } else if (table.job.size != 0) {
            fold(table);
            hand_over(table);
        }
    }
    return handed_over_.take();
}

} // namespace replay
