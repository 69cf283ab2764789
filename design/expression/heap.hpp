// The cells that read a testbench's strings and containers out of the process machine's memory.
#pragma once

#include "design/expression/operators.hpp"

namespace replay::expression {

/// A longer string equals no literal, and another string only if it is the same.
inline constexpr std::uint32_t most_letters = 128;

/// 32 bits: of a string, a queue or an array.
NetId size_of(Builder& logic, Typed container);
/// Of a queue or a dynamic array. Zeros if it has none there.
Typed element_of(Builder& logic, Typed list, Typed index);
/// As a string literal has them, and above them the handle if there are too many.
NetId letters_of(Builder& logic, NetId string);

/// One bit. Both are doubles.
NetId compare_reals(Builder& logic, std::string_view name, NetId a, NetId b);

} // namespace replay::expression
