#include "runtime/sparse/mapped_rom.hpp"

#include "support/error.hpp"
#include "support/scratch_file.hpp"

#include <algorithm>
#include <sys/mman.h>
#include <utility>

namespace replay {
namespace {

using kernels::PageTables;

constexpr std::size_t slot_words = PageTables::slot_words;
/// Linux maps so many pages of a file round the one that is read. It is also a whole number of any system's pages.
constexpr std::size_t cluster_slots = 16;
constexpr std::size_t cluster_words = cluster_slots * slot_words;

void for_each_page(std::span<const SparseMemory> memories, const auto& visit) {
    for (std::size_t memory = 0; memory < memories.size(); ++memory) {
        const auto pages = memories[memory].pages();
        for (std::size_t i = 0; i < pages->size(); ++i) {
            const std::uint64_t leaf = (*pages)[i].number >> PageTables::leaf_bits;
            visit(memory, (*pages)[i], i == 0 || (*pages)[i - 1].number >> PageTables::leaf_bits != leaf);
        }
    }
}

/// Which pages to read where they lie. One among strangers is copied, since they would all count as memory in use.
class Placement {
public:
    Placement(std::span<const SparseMemory> memories, std::size_t words_before) {
        std::size_t slots = 0;
        for_each_page(memories, [&](std::size_t, const auto& one, bool starts_leaf) {
            slots += starts_leaf ? 2 : 1;
            if (file_ == nullptr) file_ = one.page->file();
        });
        const std::size_t most_words = std::min<std::size_t>(words_before + slots * slot_words, INT32_MAX);
        const std::size_t reach = (INT32_MAX - most_words) / cluster_words; // Of a gather.
        for_each_page(memories, [&](std::size_t, const auto& one, bool) {
            const std::size_t cluster = one.page->slot() / cluster_slots;
            if (file_ == nullptr || one.page->file() != file_ || cluster + 1 >= reach) return;
            if (cluster >= uses_.size()) uses_.resize(cluster + 1);
            ++uses_[cluster];
        });
        // The fullest clusters first, while the strangers in them add at most a quarter.
        for (std::size_t strangers = 0; least_uses_ > 1; --least_uses_) {
            strangers += std::ranges::count(uses_, least_uses_ - 1) * (cluster_slots - least_uses_ + 1);
            if (strangers > slots / 4) break;
        }
    }

    const ScratchFile* file() const { return file_; }
    std::size_t file_words() const { return uses_.size() * cluster_words; }
    bool stays(const Page& page) const {
        const std::size_t cluster = page.slot() / cluster_slots;
        return page.file() == file_ && cluster < uses_.size() && uses_[cluster] >= least_uses_;
    }

private:
    const ScratchFile* file_ = nullptr;
    std::vector<std::uint32_t> uses_; ///< By cluster.
    std::uint32_t least_uses_ = cluster_slots;
};

} // namespace

MappedRom::MappedRom(const kernels::Kernel& kernel, const PageTables& tables, std::span<const SparseMemory> memories) {
    const Placement placement(memories, kernel.rom.size());
    std::size_t leaves = 0;
    for_each_page(memories, [&](std::size_t, const auto& one, bool starts_leaf) {
        leaves += starts_leaf ? 1 : 0;
        copied_pages_ += placement.stays(*one.page) ? 0 : 1;
    });
    const std::size_t copies_start = kernel.rom.size() + leaves * slot_words;
    const std::size_t file_start =
        (copies_start + copied_pages_ * slot_words) / cluster_words * cluster_words + cluster_words;

    const ScratchFile own;
    const auto write = [&](std::size_t offset, std::span<const Word> words) {
        own.write(offset * sizeof(Word), {reinterpret_cast<const char*>(words.data()), words.size_bytes()});
    };
    std::vector<Word> head = kernel.rom;
    head.reserve(copies_start);
    std::size_t next_copy = copies_start;
    std::vector<Word> copies; // Long writes take a fraction of the time.
    const auto flush = [&] {
        write(next_copy - copies.size(), copies);
        copies.clear();
    };
    Page::Room room;
    for_each_page(memories, [&](std::size_t memory, const auto& one, bool starts_leaf) {
        if (starts_leaf) {
            head[kernel.rom_start + tables.places[memory].shared_directory + (one.number >> PageTables::leaf_bits)] =
                static_cast<Word>(head.size() - kernel.rom_start);
            head.resize(head.size() + slot_words);
        }
        std::size_t offset = file_start + one.page->slot() * slot_words;
        if (!placement.stays(*one.page)) {
            offset = std::exchange(next_copy, next_copy + slot_words);
            const std::span<const Word> words = one.page->words(room);
            copies.insert(copies.end(), words.begin(), words.end());
            copies.resize(copies.size() + slot_words - words.size());
            if (copies.size() >= 4 * cluster_words) flush();
        }
        head[head.size() - slot_words + one.number % slot_words] = static_cast<Word>(offset - kernel.rom_start);
    });
    flush();
    write(0, head);

    bytes_ = (file_start + placement.file_words()) * sizeof(Word);
    void* const start = mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw Error("the host has no {} MiB of addresses left", bytes_ >> 20);
    mapping_.reset(start, [bytes = bytes_](void* address) { munmap(address, bytes); });
    const std::span words(static_cast<Word*>(start), bytes_ / sizeof(Word));
    own.map_over(std::as_writable_bytes(words.first(file_start)));
    if (placement.file_words() > 0) placement.file()->map_over(std::as_writable_bytes(words.subspan(file_start)));
}

void MappedRom::rest() const { madvise(mapping_.get(), bytes_, MADV_DONTNEED); }

} // namespace replay
