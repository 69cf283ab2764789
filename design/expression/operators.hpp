// The cells for what Verilog can write and the netlist has no single operation for.
#pragma once

#include "design/netlist/builder.hpp"

namespace replay::expression {

/// A net and how it is extended.
struct Typed {
    NetId net{};
    bool is_signed = false;
    TypeRef type; ///< If it is declared with one.
};

/// Both operands have one width. The result is one bit for a comparison. For `<` and the like, and `+` to `^~`.
NetId apply_binary(Builder& logic, std::string_view name, NetId a, NetId b, bool is_signed);
/// One bit, for `!` and the reductions.
NetId reduce(Builder& logic, std::string_view name, NetId value);
NetId power(Builder& logic, Typed base, Typed exponent);
/// 32 bits.
NetId count_ones(Builder& logic, NetId value);

/// `origin + index`, or `origin - index`, with no overflow. As an unsigned number, a negative result is over `limit`.
NetId offset_from(Builder& logic, std::int64_t origin, bool subtract, Typed index, std::uint64_t limit);

/// The value of a net that only constants of up to 64 bits lead to.
std::optional<std::int64_t> fold(const Netlist& netlist, Typed value);

} // namespace replay::expression
