#pragma once

#include "design/netlist/netlist.hpp"

#include <span>

namespace replay {

/// Appends cells to a netlist, asserting their widths. It sees through slices, concatenations and constants that only
/// move bits, and does no other optimisation.
class Builder {
public:
    explicit Builder(Netlist& netlist) : netlist_(netlist) {}

    Netlist& netlist() const { return netlist_; }
    std::uint32_t width(NetId net) const { return netlist_.width(net); }
    /// Stamped on all that is added from now on.
    void set_origin(const Origin& origin) { origin_ = origin; }

    /// Any cell, unchecked.
    NetId cell(Op op, std::uint32_t width, std::vector<NetId> args = {}, std::uint32_t index = 0);
    NetId constant(const Bits& value);
    NetId constant(std::uint32_t width, std::uint64_t value) { return constant(Bits(width, value)); }

    /// A net to be driven later. One that never is reads 0.
    NetId wire(std::uint32_t width) { return cell(Op::wire, width); }
    void drive(NetId wire, NetId value);

    /// A register with every bit defined. Returns its index.
    std::uint32_t add_register(std::string name, const Bits& initial);
    NetId state(std::uint32_t reg);

    NetId slice(NetId value, std::uint32_t offset, std::uint32_t width);
    /// The least significant part first.
    NetId concat(std::span<const NetId> parts);
    NetId concat(std::initializer_list<NetId> parts) { return concat(std::span(parts.begin(), parts.size())); }
    /// Truncates or extends.
    NetId resize(NetId value, std::uint32_t width, bool is_signed = false);

    NetId bit_not(NetId value) { return cell(Op::bit_not, width(value), {value}); }
    /// Any operation from Op::bit_and to Op::signed_less.
    NetId binary(Op op, NetId a, NetId b);
    NetId mux(NetId select, NetId if_zero, NetId if_one);
    /// One bit: whether any bit is set.
    NetId any(NetId value);

private:
    Netlist& netlist_;
    Origin origin_;
};

} // namespace replay
