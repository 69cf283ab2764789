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

/// A struct, a union or an enum.
struct DataType {
    /// How many structs may lie within each other. What lies deeper is plain bits.
    static constexpr std::uint32_t deepest = 64;

    std::vector<Member> members; ///< As declared.
    std::vector<Enumerator> enumerators;

    /// Empty if no enumerator has this value.
    std::string name_of(const Bits& value) const {
        for (const Enumerator& enumerator : enumerators)
            if (enumerator.value == value) return enumerator.name;
        return {};
    }
};

} // namespace replay
