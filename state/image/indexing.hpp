// What the indices and members after a name select within a value, numbered as the source declares it.
//
// Each index divides what is left of the value along one dimension. For `logic [1:0][15:8] a`, the index of `a[1]`
// divides 16 bits into two elements and takes positions 8 to 15, and that of `a[1][9]` then takes position 9. What the
// dimensions leave, such as a struct or an integer, is a vector numbered from 0.
#pragma once

#include "state/image/layout.hpp"

namespace replay {

/// What is in one pair of brackets: [3], [7:4], [4+:2] or [5-:2].
struct Index {
    std::int64_t first = 0;
    std::string_view separator; ///< Empty, ":", "+:" or "-:".
    std::int64_t second = 0;
};

/// Some bits of a value, from its least significant.
struct BitField {
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
};

/// The elements into which one index divides a value.
struct Axis {
    std::int64_t lowest = 0;
    bool ascending = false;
    bool packed = true;
    std::uint32_t count = 0;
    std::uint32_t width = 0; ///< Of each.

    /// Throws Error, which calls the value `name`, if the index is out of range or runs the other way.
    BitField select(std::string_view name, const Index& index) const;
};

/// Walks down the dimensions and members of one value.
class Indexer {
public:
    /// The name, the dimensions and the type must outlive it.
    Indexer(std::string_view name, std::uint32_t width, BitNumbering numbering, std::span<const Dimension> dimensions,
            TypeRef type = {})
        : name_(name), width_(width), numbering_(numbering), dimensions_(dimensions), type_(std::move(type)) {}

    /// The dimensions that it has yet to enter, and the type of what lies within those.
    std::span<const Dimension> dimensions() const { return dimensions_.subspan(std::min(depth_, dimensions_.size())); }
    const TypeRef& type() const { return type_; }

    bool takes_index() const { return !is_closed_ && (depth_ == 0 || depth_ < dimensions_.size() || width_ > 1); }
    /// The axis of the next index, after which there is none if that is a range. Throws Error unless takes_index().
    Axis enter(bool is_range);
    /// Throws Error unless it has come to a struct or union with this member.
    const Member& enter_member(std::string_view member);

private:
    std::string_view name_;
    std::uint32_t width_;
    BitNumbering numbering_;
    std::span<const Dimension> dimensions_;
    TypeRef type_;
    std::size_t depth_ = 0;
    bool is_closed_ = false;
};

/// That of the only dimension, if each of its elements is a bit. Any other value counts from 0.
BitNumbering numbering_of(std::span<const Dimension> dimensions, std::uint32_t width);

/// The entry, counted from 0, at an address. Throws Error if the memory lacks it.
std::uint64_t entry_at(std::string_view memory, std::int64_t base, std::uint64_t depth, std::int64_t address);

} // namespace replay
