// The netlist's operations on values of any width, in terms of words and flags.
#pragma once

#include "design/netlist/netlist.hpp"
#include "kernels/lower/value.hpp"

namespace replay::kernels {

/// Any operation from Op::bit_and to Op::signed_less.
Value lower_binary(Assembler& as, Op op, const Value& a, const Value& b);
Value lower_not(Assembler& as, const Value& a);
Value lower_mux(Assembler& as, Ref condition, const Value& if_set, const Value& if_clear);

// These give flags.
Ref lower_equal(Assembler& as, const Value& a, const Value& b);
Ref lower_less(Assembler& as, const Value& a, const Value& b);
/// Whether `a`, of any width, is below `bound`.
Ref lower_below(Assembler& as, const Value& a, std::uint64_t bound);
Ref lower_any(Assembler& as, const Value& a);
Ref lower_parity(Assembler& as, const Value& a);

/// One of the four divisions. In division.cpp.
Value lower_division(Assembler& as, Op op, const Value& a, const Value& b);

} // namespace replay::kernels
