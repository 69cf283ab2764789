#include "runtime/sparse/pooled_lanes.hpp"

#include "support/error.hpp"
#include "support/parallel.hpp"

#include "state/image/pages.hpp"
#include <algorithm>
#include <cassert>

namespace replay {
namespace {

using kernels::PageTables;
using kernels::PoolReader;
using kernels::PoolWriter;

/// Calls `visit(first, count, words)` for a few slots at a time, with room for them in each of so many lanes. On the
/// host those should stay in the cache, and from a device they should take few round trips.
void for_each_window(std::size_t slots, std::size_t lanes, bool is_on_host, const auto& visit) {
    const std::size_t slots_at_once = is_on_host ? 16 : 512;
    const std::size_t step = std::max<std::size_t>(slots_at_once / lanes, 1);
    std::vector<Word> words(std::min(step, slots) * lanes * PageTables::slot_words);
    for (std::size_t first = 0; first < slots; first += step) {
        const std::size_t count = std::min(step, slots - first);
        visit(first, count, std::span(words).first(count * lanes * PageTables::slot_words));
    }
}

std::span<Word> slot_of(std::span<Word> words, std::size_t index) {
    return words.subspan(index * PageTables::slot_words, PageTables::slot_words);
}

} // namespace

PooledLanes::PooledLanes(std::unique_ptr<CompiledEngine> engine, bool is_on_host, std::vector<SparseMemory> shared)
    : engine_(std::move(engine)), is_on_host_(is_on_host), tables_(*engine_->layout()),
      pool_(engine_->kernel().lane_words),
      limit_(
          static_cast<Word>(engine_->kernel().stride() - engine_->kernel().slots_per_cycle * PageTables::slot_words)) {
    start_pools();
    share(std::move(shared));
}

void PooledLanes::start_pools() {
    std::vector<Word> starts;
    for (std::uint32_t lane = 0; lane < engine_->lanes(); ++lane) starts.insert(starts.end(), {pool_, limit_});
    engine_->write_span(0, tables_.next_free, 2, starts);
}

void PooledLanes::rest() {
    if (!is_on_host_) return;
    engine_->vacate();
    last_read_.store(nullptr);
    start_pools();
    if (mapped_rom_) mapped_rom_->rest();
}

std::vector<Word> PooledLanes::slots_in_use(std::uint32_t first, std::uint32_t count) const {
    std::vector<Word> slots(count);
    engine_->read_span(first, tables_.next_free, 1, slots);
    for (Word& next_free : slots) next_free = (next_free - pool_) / PageTables::slot_words;
    return slots;
}

void PooledLanes::share(std::vector<SparseMemory> memories) {
    for (SparseMemory& memory : memories) memory.seal();
    const kernels::Kernel& kernel = engine_->kernel();
    const PoolWriter pages(tables_, memories);
    const std::size_t size = kernel.rom.size() + pages.slots() * PageTables::slot_words;
    if (size > INT32_MAX) return share(blank_memories(*engine_->layout(), 1)); // Beyond the reach of a gather.

    engine_->use_rom(kernel.rom); // The old pages go before the new ones come.
    mapped_rom_.reset();
    if (pages.slots() > 0 && !map_rom(memories)) copy_rom(pages);
    shared_ = std::move(memories);
}

bool PooledLanes::map_rom(std::span<const SparseMemory> memories) {
    if (!is_on_host_ || !Spilling::is_on() || bytes_in_use(memories) < Spilling::least_bytes / 4) return false;
    try {
        engine_->borrow_rom(mapped_rom_.emplace(engine_->kernel(), tables_, memories).words());
    } catch (const Error&) {
        return false; // A full folder is no reason to fail while memory has room.
    }
    return true;
}

void PooledLanes::copy_rom(const PoolWriter& pages) {
    const kernels::Kernel& kernel = engine_->kernel();
    std::vector<Word> rom(kernel.rom.size() + pages.slots() * PageTables::slot_words);
    std::ranges::copy(kernel.rom, rom.begin());
    const auto pool = static_cast<Word>(kernel.rom.size() - kernel.rom_start);
    pages.write_shared_directories(std::span(rom).subspan(kernel.rom_start), pool);
    for (std::size_t slot = 0; slot < pages.slots(); ++slot)
        pages.write_slot(slot, slot_of(std::span(rom).subspan(kernel.rom.size()), slot), pool);
    engine_->use_rom(std::move(rom));
}

std::size_t PooledLanes::copied_pages() const {
    return mapped_rom_ ? mapped_rom_->copied_pages() : bytes_in_use(shared_) / sizeof(Page::Room);
}

std::vector<PoolWriter> PooledLanes::plan(std::span<const SparseMemory> memories) const {
    std::vector<PoolWriter> plans;
    for (; !memories.empty(); memories = memories.subspan(shared_.size()))
        plans.emplace_back(tables_, memories.first(shared_.size()), shared_);
    return plans;
}

// The lanes of a group lie word by word, so they move together.
void PooledLanes::for_each_group(std::uint32_t first, std::size_t count, const auto& visit) const {
    const std::size_t group = engine_->kernel().group;
    const std::size_t groups = (first + count - 1) / group + 1 - first / group;
    parallel_for(
        groups, static_cast<unsigned>(std::min<std::size_t>(groups, usable_cores())), [&](std::size_t index, unsigned) {
            const std::size_t start = std::max<std::size_t>((first / group + index) * group, first);
            visit(static_cast<std::uint32_t>(start), std::min((start / group + 1) * group, first + count) - start);
        });
}

void PooledLanes::write(std::uint32_t first, std::span<const PoolWriter> plans) {
    for_each_group(first, plans.size(), [&](std::uint32_t lane, std::size_t count) {
        write_group(lane, plans.subspan(lane - first, count));
    });
}

void PooledLanes::write_group(std::uint32_t first, std::span<const PoolWriter> plans) {
    // Slots that were in use and are no longer must be zeros again.
    std::size_t slots = std::ranges::max(slots_in_use(first, static_cast<std::uint32_t>(plans.size())));
    std::vector<Word> heads(plans.size() * tables_.head_words());
    for (std::size_t i = 0; i < plans.size(); ++i) {
        plans[i].write_head(std::span(heads).subspan(i * tables_.head_words()), pool_, limit_);
        slots = std::max(slots, plans[i].slots());
    }
    engine_->write_span(first, tables_.next_free, tables_.head_words(), heads);
    for_each_window(slots, plans.size(), is_on_host_, [&](std::size_t start, std::size_t count, std::span<Word> words) {
        std::ranges::fill(words, 0);
        for (std::size_t i = 0; i < plans.size(); ++i) {
            for (std::size_t slot = start; slot < std::min(start + count, plans[i].slots()); ++slot)
                plans[i].write_slot(slot, slot_of(words, i * count + slot - start), pool_);
        }
        engine_->write_span(first, pool_ + start * PageTables::slot_words, count * PageTables::slot_words, words);
    });
}

void PooledLanes::read(std::uint32_t first, std::span<SparseMemory> memories) {
    const std::size_t each = shared_.size();
    for_each_group(first, memories.size() / each, [&](std::uint32_t lane, std::size_t count) {
        read_group(lane, memories.subspan((lane - first) * each, count * each));
    });
    constexpr std::size_t most_kept_bytes = 32 << 20;
    const std::span<const SparseMemory> kept =
        memories.first(bytes_in_use(memories.first(each)) <= most_kept_bytes ? each : 0);
    last_read_ = std::make_shared<const std::vector<SparseMemory>>(kept.begin(), kept.end());
}

void PooledLanes::read_group(std::uint32_t first, std::span<SparseMemory> memories) const {
    const std::size_t lanes = memories.size() / shared_.size();
    std::vector<Word> heads(lanes * tables_.head_words());
    engine_->read_span(first, tables_.next_free, tables_.head_words(), heads);
    const std::shared_ptr<const std::vector<SparseMemory>> last = last_read_;
    std::vector<PoolReader> readers;
    std::size_t slots = 0;
    for (std::size_t i = 0; i < lanes; ++i) {
        readers.emplace_back(tables_, std::span(heads).subspan(i * tables_.head_words()), pool_, shared_,
                             last ? *last : std::span<const SparseMemory>());
        slots = std::max(slots, readers.back().slots());
    }
    for_each_window(slots, lanes, is_on_host_, [&](std::size_t start, std::size_t count, std::span<Word> words) {
        engine_->read_span(first, pool_ + start * PageTables::slot_words, count * PageTables::slot_words, words);
        for (std::size_t i = 0; i < lanes; ++i) {
            for (std::size_t slot = start; slot < std::min(start + count, readers[i].slots()); ++slot)
                readers[i].read_slot(slot, slot_of(words, i * count + slot - start));
        }
    });
    for (std::size_t i = 0; i < lanes; ++i) readers[i].finish(memories.subspan(i * shared_.size(), shared_.size()));
}

void PooledLanes::take_over(const PooledLanes& smaller, std::uint32_t count) {
    assert(pool_ == smaller.pool_ && count > 0);
    const Layout& layout = *engine_->layout();
    const std::uint32_t step = images_within(layout, std::size_t{16} << 20, count);
    const unsigned workers =
        images_within(ImageSize{step * layout.image_bytes()}, std::size_t{512} << 20, usable_cores());
    parallel_for((count - 1) / step + 1, workers, [&](std::size_t piece, unsigned) {
        const auto first = static_cast<std::uint32_t>(piece * step);
        std::vector<Word> images(std::min(step, count - first) * layout.words());
        smaller.engine_->read_lanes(first, images);
        engine_->write_lanes(first, images);
    });
    for_each_group(0, count, [&](std::uint32_t first, std::size_t lanes) {
        std::vector<Word> heads(lanes * tables_.head_words());
        smaller.engine_->read_span(first, tables_.next_free, tables_.head_words(), heads);
        Word end = pool_;
        for (std::size_t head = 0; head < heads.size(); head += tables_.head_words()) {
            end = std::max(end, heads[head]);
            heads[head + tables_.limit - tables_.next_free] = limit_;
        }
        engine_->write_span(first, tables_.next_free, tables_.head_words(), heads);
        for_each_window((end - pool_) / PageTables::slot_words, lanes, is_on_host_,
                        [&](std::size_t start, std::size_t count, std::span<Word> words) {
                            const std::size_t offset = pool_ + start * PageTables::slot_words;
                            smaller.engine_->read_span(first, offset, count * PageTables::slot_words, words);
                            engine_->write_span(first, offset, count * PageTables::slot_words, words);
                        });
    });
}

Word PooledLanes::word_at(std::uint32_t lane, std::size_t offset) const {
    Word word = 0;
    engine_->read_span(lane, offset, 1, {&word, 1});
    return word;
}

void PooledLanes::put_word(std::uint32_t lane, std::size_t offset, Word value) {
    engine_->write_span(lane, offset, 1, {&value, 1});
}

PooledLanes::Path PooledLanes::find(std::uint32_t lane, const Element& element, std::uint64_t page) const {
    const PageTables::Place& place = tables_.places[element.sparse_index];
    Path path{.in_directory = static_cast<Word>(place.directory + (page >> PageTables::leaf_bits))};
    if (const Word leaf = word_at(lane, path.in_directory); leaf != 0) {
        path.leaf = leaf + place.tables;
        if (const Word slot = word_at(lane, path.leaf + page % PageTables::slot_words); slot != 0)
            path.page = slot + place.data;
    }
    return path;
}

void PooledLanes::read_under(std::uint32_t lane, const Element& element, std::uint64_t word,
                             std::span<Word> values) const {
    std::array<Word, PageTables::fill_words> fills{};
    engine_->read_span(lane, tables_.places[element.sparse_index].fills, fills.size(), fills);
    const SparseMemory under = kernels::under(shared_[element.sparse_index], kernels::read_fills(fills));
    for (Word& value : values) value = under.word(word++);
}

void PooledLanes::read_words(std::uint32_t lane, const Element& element, std::uint64_t word,
                             std::span<Word> values) const {
    const std::size_t size = tables_.places[element.sparse_index].paging.words();
    read_under(lane, element, word, values);
    const Path path = find(lane, element, word / size);
    if (path.page == 0) return;
    std::vector<Word> own(values.size());
    engine_->read_span(lane, path.page + word % size, own.size(), own);
    std::ranges::transform(values, own, values.begin(), std::bit_xor());
}

bool PooledLanes::write_words(std::uint32_t lane, const Element& element, std::uint64_t word,
                              std::span<const Word> values) {
    const PageTables::Place& place = tables_.places[element.sparse_index];
    const std::uint64_t page = word / place.paging.words();
    std::vector<Word> own(values.size());
    read_under(lane, element, word, own);
    std::ranges::transform(values, own, own.begin(), std::bit_xor());

    Path path = find(lane, element, page);
    if (path.page == 0) {
        if (std::ranges::count(own, 0) == std::ssize(own)) return true;
        path.page = word_at(lane, tables_.next_free) + (path.leaf == 0 ? PageTables::slot_words : 0);
        if (std::uint64_t{path.page} + PageTables::slot_words > limit_) return false;
        if (path.leaf == 0) {
            path.leaf = path.page - PageTables::slot_words;
            put_word(lane, path.in_directory, path.leaf - place.tables);
        }
        put_word(lane, path.leaf + page % PageTables::slot_words, path.page - place.data);
        put_word(lane, tables_.next_free, path.page + PageTables::slot_words);
    }
    engine_->write_span(lane, path.page + word % place.paging.words(), own.size(), own);
    return true;
}

} // namespace replay
