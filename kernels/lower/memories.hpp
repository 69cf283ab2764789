#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/lower/paged_memories.hpp"

namespace replay::kernels {

/// A write port's values, and the flag that says whether it fired.
struct PortWrite {
    Ref fired;
    Value entry;
    Value data;
    Value mask;
};

/// The writes to the words of one entry.
struct EntryWrite {
    std::optional<Ref> page; ///< In a sparse memory.
    std::vector<WordWrite> words;
};

/// Turns reads and writes of entries into those of words.
class Memories {
public:
    /// Adds the design's regions and read-only words to the program.
    Memories(Assembler& as, const PlacedDesign& design);

    Value read(std::uint32_t memory, const Value& entry);
    /// What these ports write, in order.
    std::vector<EntryWrite> writes(std::uint32_t memory, std::span<const PortWrite> ports);
    /// As Op::receive.
    Value receive(std::uint32_t ring, const Value& position, const Value& cycle);

    const PageTables& tables() const { return tables_; }
    PageAccess page(std::uint32_t memory, Ref number) { return {as_, *places_[memory].paged, number}; }
    /// Where a memory that is not sparse starts, in the image or among the read-only words.
    Word base(std::uint32_t memory) const { return places_[memory].base; }
    /// Ends the sharing of earlier loads from it.
    void outdate(std::uint32_t memory);

private:
    Value read_stream(std::uint32_t ring, const Value& position);
    struct Place {
        Word base;
        std::uint64_t depth; ///< For a read-only memory, this and the next are its ReadOnlyForm.
        bool is_folded = false;
        const PageTables::Place* paged = nullptr;
    };
    struct Address {
        Ref in_range;
        Ref index;
        Ref shift; ///< Of a narrow entry within its word.
        std::optional<Ref> page;
    };
    Address address(std::uint32_t memory, const Value& entry);

    Assembler& as_;
    const PlacedDesign& design_;
    PageTables tables_;
    std::vector<Place> places_;
};

} // namespace replay::kernels
