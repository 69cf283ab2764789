#include "kernels/lower/paged_memories.hpp"

#include "kernels/lower/operations.hpp"

#include <array>

namespace replay::kernels {
namespace {

Value long_constant(Assembler& as, std::uint64_t value) { return constant_value(as, Bits(long_bits, value)); }

/// As split_mix::finalise().
Value finalise(Assembler& as, Value x) {
    const auto fold = [&](std::uint32_t shift) {
        return lower_binary(as, Op::bit_xor, x, resize(as, x.slice(shift, long_bits - shift), long_bits));
    };
    x = lower_binary(as, Op::multiply, fold(30), long_constant(as, split_mix::first));
    x = lower_binary(as, Op::multiply, fold(27), long_constant(as, split_mix::second));
    return fold(31);
}

} // namespace

PageAccess::PageAccess(Assembler& as, const PageTables::Place& place, Ref page)
    : as_(as), place_(place), page_(page), in_directory_(as.op(Code::shift_right, page, PageTables::leaf_bits)),
      in_leaf_(as.op(Code::bit_and, page, PageTables::slot_words - 1)),
      leaf_(as.load(Code::load, place.tables, as.op(Code::add, in_directory_, place.directory - place.tables))),
      slot_(as.load(Code::load, place.tables, as.op(Code::add, leaf_, in_leaf_))),
      shared_slot_(
          as.load(Code::load_rom, 0,
                  as.op(Code::add, as.load(Code::load_rom, place.shared_directory, in_directory_), in_leaf_))) {}

/// The words of a wide entry then share all of their address but a constant, and the code keeps one value, not many.
std::pair<Ref, Word> PageAccess::split(Ref index) const {
    const Instruction& sum = as_.program()[index];
    const std::optional<Word> offset = sum.code == Code::add ? as_.constant_of(sum.args[1]) : std::nullopt;
    return offset && is_wide() ? std::pair(sum.args[0], *offset) : std::pair(index, Word{0});
}

Ref PageAccess::within(Ref slot, Ref index) {
    const auto [entry, offset] = split(index);
    return as_.op(Code::add, as_.op(Code::add, slot, entry), offset);
}

Value PageAccess::number_of(Ref index) {
    const Value first = lower_binary(as_, Op::multiply, resize(as_, {page_, word_bits}, long_bits),
                                     long_constant(as_, place_.paging.words()));
    const auto [entry, offset] = split(index);
    const Value number = lower_binary(as_, Op::add, first, resize(as_, {entry, word_bits}, long_bits));
    return offset == 0 ? number : lower_binary(as_, Op::add, number, long_constant(as_, offset));
}

Ref PageAccess::under(Ref index) {
    const Ref shared = as_.load(Code::load_rom, 0, within(shared_slot_, index));
    const Ref is_filled = as_.test(as_.load(Code::load, place_.fills, as_.word(PageTables::is_filled)));
    const Ref lacks_shared = as_.op(Code::equal, shared_slot_, 0);
    const Ref word = as_.select(as_.both(is_filled, lacks_shared), fill(index), shared);
    // Mostly nothing lies under a page, and one test of that is less work than the loads of a wide entry.
    return is_wide() ? as_.select(as_.both(as_.invert(is_filled), lacks_shared), as_.word(0), word) : word;
}

Ref PageAccess::fill(Ref index) {
    const Ref is_lower = as_.op(Code::less, page_, as_.load(Code::load, place_.fills, as_.word(PageTables::boundary)));
    const auto word = [&](Word which) {
        return as_.load(Code::load, place_.fills,
                        as_.op(Code::add, as_.spread(is_lower, PageTables::words_of_a_fill), which));
    };
    const Value key(std::array{word(PageTables::key_low), word(PageTables::key_high)}, long_bits);
    const Value random = finalise(as_, lower_binary(as_, Op::add, key, number_of(index)));
    const Ref filled = as_.either(as_.both(to_word(as_, random.slice(0, word_bits)), word(PageTables::random)),
                                  word(PageTables::ones));
    return as_.both(filled, used_bits_at(index));
}

Ref PageAccess::used_bits_at(Ref index) {
    const Paging& paging = place_.paging;
    const auto each = static_cast<Word>(words_for(paging.width));
    const std::uint64_t last = words_for(paging.depth * entry_stride(paging.width)) - 1;
    const Ref first_bits = as_.word(used_bits(paging.width, paging.depth, 0));
    const Ref last_bits = as_.word(used_bits(paging.width, paging.depth, last));
    if (each > 1)
        return as_.select(as_.op(Code::equal, as_.op(Code::remainder, index, each), each - 1), last_bits, first_bits);
    return as_.select(lower_equal(as_, number_of(index), long_constant(as_, last)), last_bits, first_bits);
}

Ref PageAccess::store(std::span<const WordWrite> writes, Ref next_free) {
    std::vector<Ref> differences;
    Ref changes = as_.flag(false);
    for (const WordWrite& write : writes) {
        differences.push_back(as_.op(Code::bit_xor, write.data, under(write.index)));
        changes = as_.either(changes, as_.both(write.enabled, as_.test(as_.both(differences.back(), write.mask))));
    }
    // Writing what lies under takes no page, so clearing a memory of zeros is free.
    const Ref lacks_page = as_.op(Code::equal, slot_, 0);
    const Ref takes_page = as_.both(changes, lacks_page);
    const Ref takes_leaf = as_.both(takes_page, as_.op(Code::equal, leaf_, 0));
    const auto take = [&](Ref takes, Ref known, Word origin) {
        const Ref entry = as_.select(takes, as_.op(Code::subtract, next_free, origin), known);
        next_free = as_.op(Code::add, next_free, as_.spread(takes, PageTables::slot_words));
        return entry;
    };
    const Ref leaf = take(takes_leaf, leaf_, place_.tables);
    const Ref slot = take(takes_page, slot_, place_.data);

    const Ref all = as_.word(~Word{0});
    as_.store(place_.tables, takes_leaf, as_.op(Code::add, in_directory_, place_.directory - place_.tables), leaf, all);
    as_.store(place_.tables, takes_page, as_.op(Code::add, leaf, in_leaf_), slot, all);
    const Ref has_page = as_.either(changes, as_.invert(lacks_page));
    for (std::size_t i = 0; i < writes.size(); ++i) {
        as_.store(place_.data, as_.both(writes[i].enabled, has_page), within(slot, writes[i].index), differences[i],
                  writes[i].mask);
    }
    return next_free;
}

} // namespace replay::kernels
