#include "frontend/verilog/memory_files.hpp"

#include "design/passes/sparse_memories.hpp"
#include "frontend/verilog/exchange.hpp"
#include "state/image/sparse_memory.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

/// The contents of one memory while files are loaded. Of a large one, only the pages that are given exist.
class PagedContents {
public:
    explicit PagedContents(Memory& memory)
        : memory_(memory), page_words_(is_worth_paging(memory.width, memory.depth) ? Paging{memory.width}.words()
                                                                                   : UINT64_MAX / word_bits) {
        take({0, std::exchange(memory.initial, {}), std::exchange(memory.defined, {})});
        for (const MemoryPiece& piece : std::exchange(memory.pieces, {})) take(piece);
    }

    void put(std::uint64_t entry, const Bits& value) {
        const std::uint64_t bit = entry * entry_stride(memory_.width);
        MemoryPiece& page = page_up_to((bit + memory_.width - 1) / word_bits);
        copy_bits(page.initial, bit - page.first_word * word_bits, value.words(), 0, memory_.width);
        copy_bits(page.defined, bit - page.first_word * word_bits, ones_.words(), 0, memory_.width);
    }

    void give_back() && {
        for (auto& [number, page] : pages_) memory_.pieces.push_back(std::move(page));
        choose_if_sparse(memory_);
    }

private:
    MemoryPiece& page_up_to(std::uint64_t word) {
        MemoryPiece& page = pages_[word / page_words_];
        page.first_word = word - word % page_words_;
        page.initial.resize(std::max(page.initial.size(), word % page_words_ + 1));
        page.defined.resize(page.initial.size());
        return page;
    }

    void take(const MemoryPiece& piece) {
        for (std::size_t i = 0; i < std::min(piece.initial.size(), piece.defined.size()); ++i) {
            if (piece.defined[i] == 0) continue;
            MemoryPiece& page = page_up_to(piece.first_word + i);
            page.initial.back() = piece.initial[i];
            page.defined.back() = piece.defined[i];
        }
    }

    Memory& memory_;
    std::uint64_t page_words_;
    Bits ones_ = Bits::ones(memory_.width);
    std::map<std::uint64_t, MemoryPiece> pages_;
};

} // namespace

void load_memory_files(PrepareReply& reply, const std::filesystem::path& data_dir) {
    Netlist& netlist = reply.design.netlist;
    std::map<std::uint32_t, PagedContents> contents;
    for (const process::LateLoad& late : reply.design.late_loads) {
        const SourceLine place{netlist.files[late.origin.file], late.origin.line};
        const auto places = places_of_memory_file(late.name, place.file, data_dir);
        const auto* const path = std::ranges::find_if(places, [](const std::filesystem::path& one) {
            std::error_code missing;
            return is_regular_file(one, missing);
        });
        if (path == places.end()) throw Error("{}: {}", place, process::missing_memory_file(late.name));
        reply.files_read.push_back(*path);
        PagedContents& memory = contents.try_emplace(late.memory, netlist.memories[late.memory]).first->second;
        const auto store = [&](std::int64_t address, std::uint64_t /*word_in_row*/, const MemoryWord& word) {
            memory.put(static_cast<std::uint64_t>(address + late.bias), word.value(late.load.width));
        };
        for (const std::string& warning : load_memory_file(*path, late.load, store)) {
            std::string line = std::format("{}: '{}' {}", place, late.name, warning);
            if (std::ranges::count(reply.warnings, line) == 0) reply.warnings.push_back(std::move(line));
        }
    }
    for (auto& [number, memory] : contents) std::move(memory).give_back();
}

} // namespace replay
