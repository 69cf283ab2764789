#pragma once

#include "design/netlist/builder.hpp"

#include <unordered_map>

namespace replay::process {

/// A two-state value: a net, or a constant of up to 64 bits. Such a constant needs no cell, so code that computes on
/// constants alone, as an initial block or a loop's counter does, leaves nothing behind. The default has no width and
/// means "none".
struct Term {
    static constexpr std::uint32_t no_net = UINT32_MAX;
    static constexpr std::uint32_t small_bits = 64;

    std::uint64_t number = 0;
    std::uint32_t width = 0;
    std::uint32_t net = no_net;

    bool is_small() const { return net == no_net; }
    explicit operator bool() const { return width != 0; }
    bool operator==(const Term&) const = default;
};

inline constexpr Term never{.number = 0, .width = 1};
inline constexpr Term always{.number = 1, .width = 1};

/// Computes with terms. What is constant is worked out, wiring is seen through, and the rest becomes cells, each
/// distinct one once.
class Terms {
public:
    explicit Terms(Netlist& netlist) : builder_(netlist, Builder::Mode::folding) {}

    Builder& builder() { return builder_; }
    /// The bits of all the wide values that it has made or worked out, which is what time and memory go by.
    std::uint64_t work() const { return work_; }
    Term term(NetId net) const;
    NetId net(const Term& term) {
        return term.is_small() ? builder_.constant(term.width, term.number) : NetId{term.net};
    }
    /// Op::constant for any constant.
    Op op(const Term& term) const { return term.is_small() ? Op::constant : cell(term).op; }
    /// Of a term that is not small. Adding a cell invalidates the reference.
    const Cell& cell(const Term& term) const { return builder_.netlist().cells[term.net]; }
    Term argument(const Term& term, std::size_t index) const { return this->term(cell(term).args[index]); }

    bool is_constant(const Term& term) const { return op(term) == Op::constant; }
    bool is_zero(const Term& term) const {
        return term.is_small() ? term.number == 0 : builder_.is_zero(NetId{term.net});
    }
    bool is_ones(const Term& term) const;
    /// Of a constant.
    Bits bits(const Term& term) const;
    /// The value of a constant, held within 2^40 of zero.
    std::int64_t integer(const Term& term, bool is_signed);

    Term constant(const Bits& value);
    /// A negative number is extended with its sign.
    Term constant(std::uint32_t width, std::int64_t number);
    Term ones(std::uint32_t width) { return constant(width, -1); }
    /// A cell that computes nothing from its arguments alone, such as Op::state or Op::read.
    Term source(Op op, std::uint32_t width, std::uint32_t index = 0, Term argument = {});

    Term slice(const Term& value, std::uint32_t offset, std::uint32_t width);
    /// The least significant part first. Parts with no width are left out.
    Term concat(std::span<const Term> parts);
    Term concat(std::initializer_list<Term> parts) { return concat(std::span(parts.begin(), parts.size())); }
    /// With other bits from `offset` up.
    Term with_part(const Term& whole, std::uint32_t offset, const Term& part);
    Term resize(const Term& value, std::uint32_t width, bool is_signed = false);
    Term replicate(const Term& value, std::uint32_t count);

    Term invert(const Term& value);
    Term parity(const Term& value);
    Term any(const Term& value) { return invert(equals(value, 0)); }
    /// Any operation from Op::bit_and to Op::signed_less.
    Term binary(Op op, const Term& a, const Term& b);
    Term both(const Term& a, const Term& b) { return binary(Op::bit_and, a, b); }
    Term either(const Term& a, const Term& b) { return binary(Op::bit_or, a, b); }
    Term equals(const Term& value, std::int64_t number) {
        return binary(Op::equal, value, constant(value.width, number));
    }
    Term mux(const Term& select, const Term& if_zero, const Term& if_one);
    /// What `like`, which has arguments and is no memory read or wire, would give from these.
    Term rebuild(Op op, std::uint32_t width, std::uint32_t index, std::span<const Term> arguments);

    /// Calls `visit(part, offset within it, width)` for the parts of a concatenation that lie in a range of its bits.
    template <typename Visit>
    void for_parts(const Term& whole, std::uint32_t offset, std::uint32_t width, const Visit& visit) const {
        for (auto [index, start] = first_part(whole, offset); width > 0; ++index) {
            const Term part = argument(whole, index);
            const std::uint32_t taken = std::min(width, start + part.width - offset);
            visit(part, offset - start, taken);
            start += part.width;
            offset += taken;
            width -= taken;
        }
    }

private:
    /// The index of the part that holds a bit, and where that part starts.
    std::pair<std::size_t, std::uint32_t> first_part(const Term& whole, std::uint32_t bit) const;
    Term calculated(Op op, const Term& a, const Term& b, std::uint32_t width);
    Term shifted(Op op, const Term& value, std::uint64_t count);
    /// These give no term if nothing can be simplified.
    Term simplified(Op op, const Term& a, const Term& b);
    Term compared_by_range(Op op, const Term& a, const Term& b);
    /// How many of its low bits may be 1.
    std::uint32_t significant_bits(const Term& value, int depth = 0) const;

    Builder builder_;
    mutable std::uint64_t work_ = 0;
    mutable std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> part_starts_; ///< Of long concatenations.
};

} // namespace replay::process
