// Finds what users name among a list of signals or state elements, which must be in the order of their names.
#pragma once

#include "state/image/indexing.hpp"

namespace replay {

/// One of a list of signals, or one entry, counted from 0, if that signal is a memory.
struct SignalRef {
    std::uint32_t signal = 0;
    std::uint64_t entry = 0;
};

/// A signal, an entry of a memory, or some bits of either.
struct Selection {
    std::string name;
    SignalRef ref;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
    std::vector<Dimension> dimensions; ///< Those that no index has entered.
    TypeRef type;

    /// Its bits of the value that `ref` reads.
    Bits of(const Bits& whole) const { return whole.slice(offset, width); }
    /// Null unless it is one value of an enum.
    const DataType* enumeration() const {
        return type && is_plain(type) && dimensions.empty() && type->members.empty() ? type.get() : nullptr;
    }
    /// That of bits for an array.
    DataType::Kind kind() const { return dimensions.empty() ? kind_of(type) : DataType::Kind::bits; }
    /// The enumerator that has this value. Empty if there is none.
    std::string name_of(const Bits& value) const { return enumeration() != nullptr ? type->name_of(value) : ""; }
};

/// "name", or "name[address]" for a memory's entry counted from 0, or "name[3,1]" for an array's.
std::string entry_name(const Element& element, std::uint64_t entry);

enum class IndexStyle : std::uint8_t {
    source, ///< An index for each dimension that the source declares.
    flat,   ///< As netlists have it: an array is one vector, and the bits of a memory's entry count from 0.
    /// As Verilator's dumps have it: the lowest index of a packed array is its least significant element.
    verilated,
};

/// The name that find_signal() takes for the bit at a position from the least significant: "mem[12][3]".
std::string bit_name(const Element& element, std::uint64_t entry, std::uint32_t position,
                     IndexStyle style = IndexStyle::source);

/// The signal of just this name, or null.
const Element* find_element(std::span<const Element> signals, std::string_view name);

/// The signal with the longest name that this one is, or adds indices to. Null if there is none.
const Element* find_indexed(std::span<const Element> signals, std::string_view name);

/// Takes "pc", "pc[3]", "pc[7:4]", "pc[4+:4]", "mem[12]", "mem[12][3]" or "queue[1].head.valid". Nothing if no signal
/// has the name; throws Error if one has, and an index or a member does not fit it.
std::optional<Selection> find_signal(std::span<const Element> signals, std::string_view name,
                                     IndexStyle style = IndexStyle::source);
/// The same, but nothing in place of the error.
std::optional<Selection> try_signal(std::span<const Element> signals, std::string_view name,
                                    IndexStyle style = IndexStyle::source);

/// The vectors and enums within a struct, or within an array of structs or enums, as declared. None for anything else,
/// nor if there are thousands.
std::vector<Selection> members_of(const Selection& whole);

/// Only * and ? are wild, and a name that starts with $ is matched only by a glob that does.
bool glob_matches(std::string_view glob, const std::string& name);

/// Lines that offer similar names, to end a message with. Empty if there are none.
std::string suggestions(std::span<const Element> signals, std::string_view name);

struct Selected {
    std::vector<Selection> selections;
    std::vector<std::string> left_out; ///< Memories that a glob matched but were too deep.
};

/// Also takes globs with * and ?, as in "cpu.*" or "request.*", and whole memories. A glob matches a name that starts
/// with $ only if it does so itself, and a memory of more than `deepest` entries only as "mem[*]". Throws Error for a
/// pattern that matches nothing.
Selected select_signals(std::span<const Element> signals, std::span<const std::string> patterns, std::uint64_t deepest);

std::vector<SignalRef> refs_of(std::span<const Selection> selections);

} // namespace replay
