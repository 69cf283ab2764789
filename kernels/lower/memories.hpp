#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/lower/value.hpp"

namespace replay::kernels {

/// A write port's values, and the flag that says whether it fired.
struct PortWrite {
    Ref fired;
    Value entry;
    Value data;
    Value mask;
};

/// A masked write to one word of a memory.
struct WordWrite {
    Ref enabled;
    Ref index; ///< Within the memory, and safe to read even when not enabled.
    Ref data;
    Ref mask;
};

/// Turns reads and writes of entries into those of words.
class Memories {
public:
    /// Adds the design's regions and read-only words to the program.
    Memories(Assembler& as, const PlacedDesign& design);

    Value read(std::uint32_t memory, const Value& entry);
    /// The words that these ports write, in order.
    std::vector<WordWrite> writes(std::uint32_t memory, std::span<const PortWrite> ports);
    /// As Op::receive.
    Value receive(std::uint32_t ring, const Value& position, const Value& cycle);

    /// Where a memory starts, in the image or among the read-only words.
    Word base(std::uint32_t memory) const { return places_[memory].base; }

private:
    struct Place {
        Word base;
        std::uint64_t depth; ///< Without the entries at the end of a read-only memory that were never given.
    };
    struct Address {
        Ref in_range;
        Ref index;
        Ref shift; ///< Of a narrow entry within its word.
    };
    Address address(std::uint32_t memory, const Value& entry);

    Assembler& as_;
    const PlacedDesign& design_;
    std::vector<Place> places_;
};

} // namespace replay::kernels
