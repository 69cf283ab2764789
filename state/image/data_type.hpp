// What a source declares about a value besides its width. It gives names their meaning, and has no part in a
// simulation.
#pragma once

#include "support/bits.hpp"

#include <memory>
#include <string>
#include <vector>

namespace replay {

/// A declared range within a vector. Its right end is the least significant.
struct Dimension {
    std::int32_t left = 0;
    std::int32_t right = 0;
    bool packed = true;
};

struct DataType;
/// Of what lies within all the dimensions of a value. Null for plain bits.
using TypeRef = std::shared_ptr<const DataType>;

/// A field of a struct or union.
struct Member {
    std::string name;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
    bool is_signed = false;
    std::vector<Dimension> dimensions; ///< The outermost first.
    TypeRef type;
};

struct Enumerator {
    std::string name;
    Bits value;
};

/// A struct, a union, an enum, or what only a testbench has.
struct DataType {
    /// A value of the last three is a handle into the process machine's memory. Design files store these numbers.
    enum class Kind : std::uint8_t { bits, real, event, string, list, entries };

    /// How many structs may lie within each other. What lies deeper is plain bits.
    static constexpr std::uint32_t deepest = 64;

    std::vector<Member> members; ///< As declared.
    std::vector<Enumerator> enumerators;
    Kind kind = Kind::bits;
    std::vector<Member> contents; ///< A container's element, and then an associative array's key.
    Kind highest = Kind::bits;    ///< Of its own kind and those within it. share() sets it.

    /// Empty if no enumerator has this value.
    std::string name_of(const Bits& value) const {
        for (const Enumerator& enumerator : enumerators)
            if (enumerator.value == value) return enumerator.name;
        return {};
    }
};

inline TypeRef share(DataType type) {
    type.highest = type.kind;
    for (const Member& member : type.members)
        if (member.type && member.type->highest > type.highest) type.highest = member.type->highest;
    return std::make_shared<const DataType>(std::move(type));
}

inline DataType::Kind kind_of(const TypeRef& type) { return type ? type->kind : DataType::Kind::bits; }
/// Whether its bits are all that there is to show.
inline bool is_plain(const TypeRef& type) { return !type || type->highest == DataType::Kind::bits; }
/// If so, equal values may have different bits, and different values equal ones.
inline bool has_handles(const TypeRef& type) { return type && type->highest >= DataType::Kind::string; }

} // namespace replay
