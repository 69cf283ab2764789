#include "kernels/page_tables.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <array>

namespace replay::kernels {
namespace {

constexpr Word slot_words = PageTables::slot_words;

void write_fills(const SparseMemory::Fills& fills, std::span<Word> words) {
    words[PageTables::is_filled] = fills.are_zero() ? 0 : 1;
    words[PageTables::boundary] = static_cast<Word>(fills.boundary);
    for (const Fill& fill : {fills.upper, fills.lower}) {
        words[PageTables::ones] = fill.init == Init::ones ? ~Word{0} : 0;
        words[PageTables::random] = fill.init == Init::random ? ~Word{0} : 0;
        write64(words, PageTables::key_low, fill.key + split_mix::step);
        words = words.subspan(PageTables::words_of_a_fill);
    }
}

void add_page(const SparseMemory& memory, std::uint64_t page, std::span<Word> sum) {
    if (memory.is_blank()) return;
    std::array<Word, page_words> room;
    const std::span<Word> words(room.data(), memory.paging().words());
    memory.read_page(page, words);
    std::ranges::transform(words, sum, sum.begin(), std::bit_xor());
}

} // namespace

PageTables::PageTables(const Layout& layout) : places(layout.sparse().size()) {
    if (layout.words() > INT32_MAX)
        throw Error("one instance of this design has over 8 GiB of dense state, which only interp can run");
    end = static_cast<Word>(layout.words());
    if (places.empty()) return;
    for (Place& place : places) {
        place.tables = end++;
        place.data = end++;
    }
    next_free = end + slot_words;
    limit = next_free + 1;
    end = limit + 1;
    rom_words = slot_words;
    for (std::size_t i = 0; i < places.size(); ++i) {
        const Element& element = layout.elements()[layout.sparse()[i]];
        Place& place = places[i];
        place.paging = {element.width, element.depth};
        place.directory_words = static_cast<Word>(((place.paging.pages() - 1) >> leaf_bits) + 1);
        place.fills = end;
        place.directory = place.fills + fill_words;
        end = place.directory + place.directory_words;
        place.shared_directory = rom_words;
        rom_words += place.directory_words;
        most_slots += place.directory_words + place.paging.pages();
    }
}

SparseMemory under(const SparseMemory& shared, const SparseMemory::Fills& fills) {
    return {shared.paging(), fills, shared.pages()};
}

SparseMemory::Fills read_fills(std::span<const Word> words) {
    const auto fill_at = [](std::span<const Word> fill) -> Fill {
        if (fill[PageTables::random] != 0) return {Init::random, read64(fill, PageTables::key_low) - split_mix::step};
        return {fill[PageTables::ones] != 0 ? Init::ones : Init::zero};
    };
    return {.upper = fill_at(words),
            .lower = fill_at(words.subspan(PageTables::words_of_a_fill)),
            .boundary = words[PageTables::boundary]};
}

PoolWriter::PoolWriter(const PageTables& tables, std::span<const SparseMemory> own,
                       std::span<const SparseMemory> shared)
    : tables_(tables), memories_(own) {
    const SparseMemory::Pages none;
    for (std::uint32_t memory = 0; memory < own.size(); ++memory) {
        if (!shared.empty()) unders_.push_back(under(shared[memory], own[memory].fills()));
        std::uint64_t leaf = UINT64_MAX;
        for (const std::uint64_t page :
             differing_pages(*own[memory].pages(), shared.empty() ? none : *shared[memory].pages())) {
            if (page >> PageTables::leaf_bits != leaf) slots_.push_back({memory, true, page});
            leaf = page >> PageTables::leaf_bits;
            slots_.push_back({memory, false, page});
        }
    }
}

void PoolWriter::write_head(std::span<Word> head, Word pool, Word limit) const {
    const Word start = tables_.next_free;
    head[0] = static_cast<Word>(pool + slots() * slot_words);
    head[tables_.limit - start] = limit;
    for (std::size_t memory = 0; memory < memories_.size(); ++memory)
        write_fills(memories_[memory].fills(), head.subspan(tables_.places[memory].fills - start));
    for (Word slot = 0; slot < slots(); ++slot) {
        const auto& [memory, is_leaf, page] = slots_[slot];
        const PageTables::Place& place = tables_.places[memory];
        if (is_leaf)
            head[place.directory - start + (page >> PageTables::leaf_bits)] = pool + slot * slot_words - place.tables;
    }
}

void PoolWriter::write_shared_directories(std::span<Word> rom, Word pool) const {
    for (Word slot = 0; slot < slots(); ++slot) {
        const auto& [memory, is_leaf, page] = slots_[slot];
        if (is_leaf)
            rom[tables_.places[memory].shared_directory + (page >> PageTables::leaf_bits)] = pool + slot * slot_words;
    }
}

void PoolWriter::write_slot(std::size_t slot, std::span<Word> words, Word pool) const {
    const auto& [memory, is_leaf, page] = slots_[slot];
    if (!is_leaf) {
        memories_[memory].read_page(page, words.first(memories_[memory].paging().words()));
        if (!is_for_rom()) add_page(unders_[memory], page, words);
        return;
    }
    const Word origin = is_for_rom() ? 0 : tables_.places[memory].data;
    for (auto next = static_cast<Word>(slot + 1); next < slots() && !slots_[next].is_leaf; ++next)
        words[slots_[next].page % slot_words] = pool + next * slot_words - origin;
}

PoolReader::PoolReader(const PageTables& tables, std::span<const Word> head, Word pool,
                       std::span<const SparseMemory> shared, std::span<const SparseMemory> likely)
    : tables_(tables), pool_(pool), likely_(likely), slots_((head[0] - pool) / slot_words), changes_(shared.size()) {
    for (std::uint32_t memory = 0; memory < shared.size(); ++memory) {
        const PageTables::Place& place = tables.places[memory];
        unders_.push_back(under(shared[memory], read_fills(head.subspan(place.fills - tables.next_free))));
        const std::span<const Word> directory = head.subspan(place.directory - tables.next_free, place.directory_words);
        for (std::uint64_t leaf = 0; leaf < directory.size(); ++leaf) {
            if (directory[leaf] != 0) note(directory[leaf] + place.tables, {memory, true, leaf * slot_words});
        }
    }
}

void PoolReader::note(Word offset, const Slot& slot) {
    const std::size_t index = (offset - pool_) / slot_words;
    if (index >= slots_.size()) throw Error("a backend has damaged the page table of a sparse memory");
    slots_[index] = slot;
}

void PoolReader::read_slot(std::size_t slot, std::span<const Word> words) {
    const auto [memory, is_leaf, page] = slots_[slot];
    if (is_leaf) {
        for (Word i = 0; i < slot_words; ++i) {
            if (words[i] != 0) note(words[i] + tables_.places[memory].data, {memory, false, page + i});
        }
        return;
    }
    const SparseMemory& under = unders_[memory];
    std::span<const Word> values = words.first(under.paging().words());
    Page::Room sum;
    if (!under.is_blank()) {
        std::ranges::copy(values, sum.begin());
        add_page(under, page, std::span(sum).first(values.size()));
        values = std::span(sum).first(values.size());
    }
    const bool is_likely = !likely_.empty() && likely_[memory].fills() == under.fills();
    const Page::Shared same = is_likely ? likely_[memory].page_if_equal(page, values) : nullptr;
    changes_[memory].push_back({page, same ? same : under.page_with(page, values)});
}

void PoolReader::finish(std::span<SparseMemory> into) {
    for (std::size_t memory = 0; memory < into.size(); ++memory) {
        std::ranges::sort(changes_[memory], {}, &SparseMemory::NumberedPage::number);
        into[memory] = unders_[memory].with(changes_[memory]);
    }
}

std::vector<Word> lane_to_profile(const Layout& layout, ConstImage image) {
    constexpr std::size_t most_bytes = 64 << 20;
    std::vector<Word> lane(image.words().begin(), image.words().end());
    if (layout.sparse().empty()) return lane;
    const PageTables tables(layout);
    const std::vector<SparseMemory> blank = blank_memories(layout, 1);
    const PoolWriter pool(tables, bytes_in_use(image.memories()) <= most_bytes ? image.memories() : blank, blank);
    lane.resize(tables.end + pool.slots() * slot_words);
    pool.write_head(std::span(lane).subspan(tables.next_free), tables.end, UINT32_MAX);
    for (std::size_t slot = 0; slot < pool.slots(); ++slot)
        pool.write_slot(slot, std::span(lane).subspan(tables.end + slot * slot_words, slot_words), tables.end);
    return lane;
}

} // namespace replay::kernels
