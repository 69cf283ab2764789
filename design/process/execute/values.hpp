// Values as a two-state simulation has them, and the operations that the netlist has no cell for.
#pragma once

#include "design/process/execute/terms.hpp"
#include "design/process/ir.hpp"

namespace replay::process {

/// `bits` is 0 where a bit is x or z. A z lasts for as long as it is only moved about. An x is known only within the
/// expression that spells it out. Either mask may be none.
struct Value {
    Term bits;
    Term z;
    Term x;

    std::uint32_t width() const { return bits.width; }
    bool operator==(const Value&) const = default;
};

class Values {
public:
    explicit Values(Terms& terms) : terms(terms) {}

    Terms& terms;

    /// Applies something that only moves bits, and fills with zeros or copies.
    template <typename Wiring>
    Value moved(const Value& value, const Wiring& wiring) const {
        return {wiring(value.bits), value.z ? mask(wiring(value.z)) : Term(), value.x ? mask(wiring(value.x)) : Term()};
    }
    /// None in place of zeros.
    Term mask(const Term& term) const { return terms.is_zero(term) ? Term() : term; }
    Term or_zeros(const Term& mask, std::uint32_t width) const { return mask ? mask : terms.constant(width, 0); }

    Value constant(const Constant& value) const;
    Value zeros(std::uint32_t width) const { return {terms.constant(width, 0)}; }
    Value slice(const Value& value, std::uint32_t offset, std::uint32_t width) const;
    Value concat(std::span<const Value> parts) const;
    Value mux(const Term& select, const Value& if_zero, const Value& if_one) const;

    Term match(Match kind, const Value& a, const Value& b) const;
    Term power(const Term& base, bool is_signed, const Term& exponent, bool is_exponent_signed) const;
    Term count_ones(const Term& value, std::uint32_t width) const;
    Term ceil_log2(const Term& value, std::uint32_t width) const;
};

} // namespace replay::process
