#pragma once

#include "kernels/lower/value.hpp"
#include "kernels/page_tables.hpp"

namespace replay::kernels {

/// A masked write to one word of a memory.
struct WordWrite {
    Ref enabled;
    Ref index; ///< Within the memory, or within the page of a sparse one. It is safe to read even when not enabled.
    Ref data;
    Ref mask;
};

/// Writes the accesses to one page of a sparse memory, as kernels/page_tables.hpp describes them.
///
/// A guard may leave zeros in place of any values here, and a load still runs. So each index is a sum of parts that are
/// safe alone, and never a difference.
class PageAccess {
public:
    /// `page` is within the memory.
    PageAccess(Assembler& as, const PageTables::Place& place, Ref page);

    Ref load(Ref index) { return as_.op(Code::bit_xor, own(index), under(index)); }
    /// 64 bits: the word's index in the whole memory.
    Value number_of(Ref index);
    /// Takes up to two slots for the words of one entry, and returns the next that is then free.
    Ref store(std::span<const WordWrite> writes, Ref next_free);

private:
    Ref own(Ref index) { return as_.load(Code::load, place_.data, within(slot_, index)); }
    bool is_wide() const { return place_.paging.width > 4 * word_bits; }
    std::pair<Ref, Word> split(Ref index) const;
    Ref within(Ref slot, Ref index);
    Ref under(Ref index);
    Ref fill(Ref index);
    Ref used_bits_at(Ref index);

    Assembler& as_;
    const PageTables::Place& place_;
    Ref page_;
    Ref in_directory_;
    Ref in_leaf_;
    Ref leaf_;
    Ref slot_;
    Ref shared_slot_;
};

} // namespace replay::kernels
