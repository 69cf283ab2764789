// How words enter the history. Every engine computes this by its own means, all modulo 2^32:
//
//   stamp = cycle.low * stamp_low + cycle.high * stamp_high
//   a = (word + key + index * index_step + stamp) * first;  a ^= a >> 15;  a *= second;  a ^= a >> 13
//   b = (a + word) * third;  b ^= b >> 16
//   digest.low += a;  digest.high += b
//
// `index` counts the words of the value. For a ring entry the stamp also gains the ring's count times `count_step`,
// and an entry with no payload counts as one zero word. Stored digests depend on all of this, so it never changes.
//
// An entry of the process machine enters as two words, the halves of a sum modulo 2^64. Its words form pairs, the first
// of each the less significant and the last filled with zeros:
//
//   x = pair + (index + 1) * 0x9e3779b97f4a7c15;  x ^= x >> 32;  x *= 0xbf58476d1ce4e5b9;  sum += x ^ x >> 29
#pragma once

#include "design/netlist/netlist.hpp"

#include <string_view>

namespace replay::history {

inline constexpr Word stamp_low = 0x9e3779b1;
inline constexpr Word stamp_high = 0x7f4a7c15;
inline constexpr Word index_step = 0x632be5ab;
inline constexpr Word count_step = 0x2c1b3c6d;
inline constexpr Word first = 0x85ebca6b;
inline constexpr Word second = 0xc2b2ae35;
inline constexpr Word third = 0x27d4eb2f;

inline Word key(std::string_view name) { return static_cast<Word>(Digest::of(name).low); }

/// The outputs enter as one value, packed in the order of their names, so that single bits do not cost a word each.
inline Word outputs_key(const Netlist& netlist) {
    std::string names;
    for (const std::uint32_t output : netlist.outputs) names += netlist.signals[output].name + ' ';
    return key(names);
}

} // namespace replay::history
