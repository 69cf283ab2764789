// Where the members of a dumped struct lie in a vector, if the design has no names for them.
//
// A dump lists members and array elements as they are declared, so the most significant comes first. It writes a union
// like a struct, though its members all start at one bit. Only the total width tells the two apart: with `.tag` of 2
// bits, then `.body.raw` and `.body.word` of 8 each, a signal of 18 bits makes `body` a struct, and one of 10 a union.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace replay {

struct DumpedMember {
    std::string path; ///< Within the struct: ".body.raw", ".lanes[1].valid".
    std::uint32_t width = 0;
};

/// Whether the elements of some array among the members come with rising indices.
bool has_ascending_array(std::span<const DumpedMember> members);

/// The offset of each member. Empty unless they make up `width` bits in exactly one way.
std::vector<std::uint32_t> lay_out_members(std::span<const DumpedMember> members, std::uint32_t width);

} // namespace replay
