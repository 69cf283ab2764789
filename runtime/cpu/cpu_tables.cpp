#include "runtime/cpu/cpu_tables.hpp"

#include "support/parallel.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <numeric>
#include <utility>

namespace replay {
namespace {

/// A buffer of this size stays in the cache.
constexpr std::uint32_t default_buffer_words = 1 << 15;
constexpr std::size_t cache_line = 64;
constexpr std::size_t least_slots = 256;

} // namespace

/// One table of one worker. It has cache lines of its own, since the kernel writes to it in every cycle.
class alignas(cache_line) CpuTables::Counts {
public:
    Counts(const kernels::TableShape& shape, std::uint32_t lanes, std::uint32_t limit)
        : key_words_(shape.key_words), limit_(limit != 0 ? limit : default_buffer_words / key_words_) {
        if (shape.counters != 0)
            counters_.resize(shape.counters + cache_line / sizeof(kernels::u64));
        else
            records_.resize(std::size_t{shape.room(limit_, lanes)} * key_words_);
    }

    kernels::TableBuffer buffer() {
        // The shift puts every lane into the one segment.
        return {.records = records_.data(),
                .used = &used_,
                .counters = counters_.data(),
                .limit = limit_,
                .segment_shift = 31,
                .copies = 1};
    }

    /// Roughly the work of take().
    std::size_t size() const { return used_ + counts_.size(); }

    void reduce() {
        for (std::size_t i = 0; i < used_; ++i) {
            const Word* key = &records_[i * key_words_];
            std::size_t& slot = slot_of(key);
            if (slot == 0) {
                keys_.insert(keys_.end(), key, key + key_words_);
                counts_.push_back(0);
                slot = counts_.size();
            }
            ++counts_[slot - 1];
            if (2 * counts_.size() > slots_.size()) grow();
        }
        used_ = 0;
    }

    Table take() {
        Table table(key_words_);
        for (Word key = 0; key < counters_.size(); ++key) {
            if (counters_[key] != 0) table.append({&key, 1}, std::exchange(counters_[key], 0));
        }
        reduce();
        std::vector<std::size_t> order(counts_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return key_less(key_of(a), key_of(b)); });
        for (const std::size_t row : order) table.append(key_of(row), counts_[row]);
        keys_.clear();
        counts_.clear();
        slots_.assign(least_slots, 0);
        return table;
    }

private:
    std::span<const Word> key_of(std::size_t row) const { return {&keys_[row * key_words_], key_words_}; }

    bool has_key(std::size_t row, const Word* key) const {
        Word difference = 0;
        for (std::size_t i = 0; i < key_words_; ++i) difference |= keys_[row * key_words_ + i] ^ key[i];
        return difference == 0;
    }

    /// The slot that has this key's row, or the empty one that is to get it.
    std::size_t& slot_of(const Word* key) {
        std::uint64_t hash = 0;
        for (std::size_t i = 0; i < key_words_; ++i) hash = (std::rotl(hash, 29) ^ key[i]) * 0x9e3779b97f4a7c15;
        const std::size_t mask = slots_.size() - 1;
        std::size_t at = hash >> std::countl_zero(mask);
        while (slots_[at] != 0 && !has_key(slots_[at] - 1, key)) at = (at + 1) & mask;
        return slots_[at];
    }

    void grow() {
        slots_.assign(2 * slots_.size(), 0);
        for (std::size_t row = 0; row < counts_.size(); ++row) slot_of(key_of(row).data()) = row + 1;
    }

    std::uint32_t key_words_;
    std::uint32_t limit_;
    std::uint32_t used_ = 0;
    std::vector<Word> records_;
    std::vector<kernels::u64> counters_;
    // The rows so far, in no order, and a hash table of their numbers plus one.
    std::vector<Word> keys_;
    std::vector<std::uint64_t> counts_;
    std::vector<std::size_t> slots_ = std::vector<std::size_t>(least_slots);
};

CpuTables::CpuTables(const kernels::Kernel& kernel, std::uint32_t lanes, unsigned workers, std::uint32_t limit)
    : workers_(workers), cycles_left_(kernel.tables.empty() ? 0 : lanes) {
    for (Worker& worker : workers_) {
        for (const kernels::TableShape& shape : kernel.tables) {
            worker.tables.push_back(std::make_unique<Counts>(shape, kernel.group, limit));
            worker.buffers.push_back(worker.tables.back()->buffer());
        }
    }
}

CpuTables::~CpuTables() = default;

kernels::TableAccess CpuTables::tallies(unsigned worker) {
    if (cycles_left_.empty()) return {};
    return {.tables = workers_[worker].buffers.data(), .cycles_left = cycles_left_.data()};
}

void CpuTables::reduce(unsigned worker) {
    for (const std::unique_ptr<Counts>& table : workers_[worker].tables) table->reduce();
}

Tables CpuTables::take() {
    std::size_t work = 0;
    for (const Worker& worker : workers_) {
        for (const std::unique_ptr<Counts>& table : worker.tables) work += table->size();
    }
    constexpr std::size_t least_shared = 1 << 16;
    TableSum sum;
    std::mutex adding;
    parallel_for(workers_.size(), work < least_shared ? 1 : usable_cores(), [&](std::size_t worker, unsigned) {
        for (std::uint32_t number = 0; number < workers_[worker].tables.size(); ++number) {
            Table table = workers_[worker].tables[number]->take();
            const std::scoped_lock lock(adding);
            sum.add(number, std::move(table));
        }
    });
    return sum.take();
}

} // namespace replay
