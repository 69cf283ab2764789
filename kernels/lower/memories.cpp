#include "kernels/lower/memories.hpp"

#include "design/netlist/contents.hpp"
#include "design/netlist/reserved_names.hpp"
#include "kernels/input_table.hpp"
#include "kernels/lower/lower.hpp"
#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <bit>

namespace replay::kernels {
namespace {

/// Folds a later write to the same word into an earlier one, so that byte lanes cost one store.
void merge(Assembler& as, WordWrite& earlier, const WordWrite& later) {
    const Word earlier_bits = as.possible(earlier.mask);
    const Word later_bits = as.possible(later.mask);
    const Ref taken = (earlier_bits & later_bits) == 0 ? as.word(later_bits) : later.mask;
    const Ref kept = as.both(as.op(Code::bit_and, earlier.data, earlier_bits), as.op(Code::bit_xor, taken, ~Word{0}));
    earlier.data = as.either(kept, as.both(later.data, taken));
    earlier.mask = as.either(earlier.mask, later.mask);
    earlier.enabled = as.either(earlier.enabled, later.enabled);
}

} // namespace

Memories::Memories(Assembler& as, const PlacedDesign& design) : as_(as), design_(design), tables_(*design.map.layout) {
    Program& program = as.program();
    program.image_words = tables_.end;
    program.rom.resize(tables_.rom_words);
    const std::vector<ReadOnlyForm> forms = read_only_forms(design.netlist);
    for (std::size_t i = 0; i < design.netlist.memories.size(); ++i) {
        const Memory& memory = design.netlist.memories[i];
        if (memory.is_sparse) {
            const PageTables::Place& paged = tables_.places[design.map.memories[i]->sparse_index];
            places_.push_back({.base = 0, .depth = memory.depth, .paged = &paged});
            program.regions.insert(program.regions.end(), {paged.tables, paged.data, paged.fills});
            continue;
        }
        if (const Element* element = design.map.memories[i]) {
            places_.push_back({.base = static_cast<Word>(element->offset), .depth = memory.depth});
            program.regions.push_back(places_.back().base);
            continue;
        }
        places_.push_back(
            {.base = static_cast<Word>(program.rom.size()), .depth = forms[i].depth, .is_folded = forms[i].is_folded});
        program.rom.resize(program.rom.size() + words_for(forms[i].depth * entry_stride(memory.width)));
    }
    put_read_only_memories(design, program.rom);
}

void put_read_only_memories(const PlacedDesign& design, std::span<Word> rom) {
    std::size_t at = PageTables(*design.map.layout).rom_words;
    for (auto memory = design.netlist.memories.begin(); const ReadOnlyForm& form : read_only_forms(design.netlist)) {
        for (std::size_t word = 0; word < words_for(form.depth * entry_stride(memory->width)); ++word)
            rom[at++] = given_word(*memory, word).value;
        ++memory;
    }
}

Memories::Address Memories::address(std::uint32_t memory, const Value& entry) {
    const std::uint64_t depth = places_[memory].depth;
    const Ref in_range = lower_below(as_, entry, depth);
    const auto bits = std::min(entry.width(), static_cast<std::uint32_t>(std::bit_width(depth - 1)));
    const auto below = [&](const Value& value, std::uint64_t bound) {
        const Ref word = to_word(as_, value);
        return as_.possible(word) >= bound ? as_.select(in_range, word, as_.word(0)) : word;
    };
    Address at{.in_range = in_range};
    Ref number{};
    if (const PageTables::Place* paged = places_[memory].paged) {
        const auto low = std::min(bits, static_cast<std::uint32_t>(std::countr_zero(paged->paging.entries())));
        number = to_word(as_, entry.slice(0, low));
        at.page = below(entry.slice(low, bits - low), paged->paging.pages());
    } else {
        number = below(entry.slice(0, bits), depth);
    }

    const auto stride = static_cast<Word>(entry_stride(design_.netlist.memories[memory].width));
    const Word per_word = word_bits / stride;
    at.index = stride >= word_bits ? as_.op(Code::multiply, number, stride / word_bits)
                                   : as_.op(Code::divide, number, per_word);
    at.shift =
        stride >= word_bits ? as_.word(0) : as_.op(Code::multiply, as_.op(Code::remainder, number, per_word), stride);
    return at;
}

void Memories::outdate(std::uint32_t memory) {
    const PageTables::Place* paged = places_[memory].paged;
    as_.outdate(paged != nullptr ? paged->tables : base(memory));
    if (paged != nullptr) as_.outdate(paged->data);
}

Value Memories::read(std::uint32_t memory, const Value& entry) {
    const std::uint32_t width = design_.netlist.memories[memory].width;
    if (places_[memory].depth == 0) return resize(as_, {}, width);
    const Address at = address(memory, entry);
    const bool shared = design_.map.memories[memory] == nullptr;
    std::vector<Ref> words;
    for (Word i = 0; i < words_for(width); ++i) {
        const Ref index = as_.op(Code::add, at.index, i);
        const std::optional<Word> fixed = as_.constant_of(index);
        Ref word{};
        if (at.page)
            word = page(memory, *at.page).load(index);
        else if (places_[memory].is_folded && fixed)
            word = as_.word(as_.program().rom[base(memory) + *fixed]);
        else
            word = as_.load(shared ? Code::load_rom : Code::load, base(memory), index);
        words.push_back(as_.select(at.in_range, as_.op(Code::shift_right, word, at.shift), as_.word(0)));
    }
    return {words, width};
}

std::vector<EntryWrite> Memories::writes(std::uint32_t memory, std::span<const PortWrite> ports) {
    std::vector<EntryWrite> result;
    for (std::size_t first = 0; first < ports.size();) {
        std::vector<WordWrite> words;
        std::size_t next = first;
        const Ref fired = ports[first].fired;
        for (; next < ports.size() && ports[next].entry == ports[first].entry && ports[next].fired == fired; ++next) {
            const std::vector<Ref> data = to_loose_words(as_, ports[next].data);
            const std::vector<Ref> masks = to_words(as_, ports[next].mask);
            for (std::size_t i = 0; i < data.size(); ++i) {
                const WordWrite write{.enabled = as_.test(masks[i]), .data = data[i], .mask = masks[i]};
                if (next == first)
                    words.push_back(write);
                else
                    merge(as_, words[i], write);
            }
        }
        const Address at = address(memory, ports[first].entry);
        EntryWrite& entry = result.emplace_back(EntryWrite{.page = at.page});
        for (Word i = 0; i < words.size(); ++i) {
            const WordWrite& write = words[i];
            const Ref mask = as_.assuming(write.enabled, true, write.mask);
            entry.words.push_back({.enabled = as_.both(fired, as_.both(write.enabled, at.in_range)),
                                   .index = as_.op(Code::add, at.index, i),
                                   .data = as_.op(Code::shift_left, write.data, at.shift),
                                   .mask = as_.op(Code::shift_left, mask, at.shift)});
        }
        first = next;
    }
    return result;
}

Value Memories::read_stream(std::uint32_t ring, const Value& position) {
    namespace window_word = replay::machine::window_word;
    const Ref window = as_.load(Code::load_input, 0, as_.word(InputTable::blocks_word(ring)));
    const auto word_at = [&](Ref start, Word index) {
        return as_.load(Code::load_input, 0, as_.op(Code::add, start, index));
    };
    const Ref block = as_.op(Code::bit_and, to_word(as_, position.slice(window_word::block_shift, word_bits)),
                             word_at(window, window_word::block_mask));
    const Ref link = as_.op(Code::add, window, as_.op(Code::multiply, block, window_word::link_words));
    const Ref within =
        as_.op(Code::bit_and, to_word(as_, position.slice(0, word_bits)), word_at(window, window_word::word_mask));
    const Ref start = as_.op(Code::add, as_.op(Code::add, window, within),
                             word_at(link, window_word::directory + window_word::offset));
    const std::uint32_t width = design_.netlist.input_rings[ring].width;
    std::vector<Ref> words;
    for (Word i = 0; i < words_for(width); ++i) words.push_back(word_at(start, i));
    return {words, width};
}

Value Memories::receive(std::uint32_t ring, const Value& position, const Value& cycle) {
    const std::uint32_t width = design_.netlist.input_rings[ring].width;
    const auto word_at = [&](Ref index) { return as_.load(Code::load_input, 0, index); };
    if (is_stream(design_.netlist.input_rings[ring].name)) return read_stream(ring, position);
    const Ref number = to_word(as_, position);
    const Ref exists = as_.op(Code::less, number, word_at(as_.word(InputTable::count_word(ring))));
    const Ref listed = as_.op(Code::add, as_.op(Code::shift_right, number, InputTable::block_bits),
                              word_at(as_.word(InputTable::blocks_word(ring))));
    const Ref within = as_.op(Code::bit_and, number, InputTable::block_entries - 1);
    const Ref start = as_.op(Code::add, as_.op(Code::multiply, within, InputTable::entry_words(width)),
                             word_at(as_.select(exists, listed, as_.word(0))));
    std::vector<Ref> words;
    words.reserve(InputTable::entry_words(width));
    for (Word i = 0; i < InputTable::entry_words(width); ++i)
        words.push_back(word_at(as_.select(exists, as_.op(Code::add, start, i), as_.word(0))));

    const Value entry(words, 2 * word_bits + width);
    const Ref due = as_.both(exists, as_.invert(lower_less(as_, cycle, entry.slice(0, 2 * word_bits))));
    Value result = lower_mux(as_, due, entry.slice(2 * word_bits, width), resize(as_, {}, width));
    result.append({due, 1});
    return result;
}

} // namespace replay::kernels
