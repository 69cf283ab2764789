#pragma once

#include "design/netlist/netlist.hpp"
#include "state/image/widening.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <unordered_map>

namespace replay {

/// Appends cells to a netlist, asserting their widths.
class Builder {
public:
    /// The logic digest hashes cells as they were built, so a caller that changes its mode changes that digest.
    enum class Mode : std::uint8_t {
        /// Each call adds its cell, but for slices of slices and of constants.
        literal,
        /// Each distinct cell is built once, so two nets that are built alike are the same net, with the origin of the
        /// first. What a constant operand leaves trivial is folded. Wires and states are never shared.
        folding,
    };

    explicit Builder(Netlist& netlist, Mode mode = Mode::literal) : netlist_(netlist), folds_(mode == Mode::folding) {}

    Netlist& netlist() const { return netlist_; }
    std::uint32_t width(NetId net) const { return netlist_.width(net); }
    /// Stamped on all that is added from now on.
    void set_origin(const Origin& origin) { origin_ = origin; }

    /// Null unless the net is a constant. Adding a constant invalidates the pointer.
    const Bits* constant_value(NetId net) const;
    bool is_zero(NetId net) const;
    bool is_ones(NetId net) const;

    /// Any cell, unchecked.
    NetId cell(Op op, std::uint32_t width, std::vector<NetId> args = {}, std::uint32_t index = 0);
    NetId constant(const Bits& value);
    NetId constant(std::uint32_t width, std::uint64_t value) { return constant(Bits(width, value)); }

    /// A net to be driven later. One that never is reads 0.
    NetId wire(std::uint32_t width) { return append(Op::wire, width, {}, 0); }
    void drive(NetId wire, NetId value);

    /// A register with every bit defined. Returns its index.
    std::uint32_t add_register(std::string name, const Bits& initial);
    NetId state(std::uint32_t reg) { return append(Op::state, netlist_.registers[reg].initial.width(), {}, reg); }
    /// An entry of a memory, counted from 0.
    NetId read(std::uint32_t memory, NetId entry) {
        return cell(Op::read, netlist_.memories[memory].width, {entry}, memory);
    }
    /// The global instance number.
    NetId instance(std::uint32_t width) { return resize(cell(Op::instance, 64), width); }

    NetId slice(NetId value, std::uint32_t offset, std::uint32_t width);
    NetId top_bit(NetId value) { return slice(value, width(value) - 1, 1); }
    /// The least significant part first.
    NetId concat(std::vector<NetId> parts);
    /// Truncates or extends.
    NetId resize(NetId value, std::uint32_t width, bool is_signed = false);
    NetId widen(NetId value, const Widening& widening);

    NetId bit_not(NetId value);
    /// Any operation from Op::bit_and to Op::signed_less.
    NetId binary(Op op, NetId a, NetId b);
    NetId negate(NetId value) { return binary(Op::subtract, constant(width(value), 0), value); }
    NetId plus(NetId value, std::uint64_t step) { return binary(Op::add, value, constant(width(value), step)); }
    NetId equals(NetId value, std::uint64_t number) { return binary(Op::equal, value, constant(width(value), number)); }
    NetId mux(NetId select, NetId if_zero, NetId if_one);
    /// One bit: whether any bit is set.
    NetId any(NetId value) { return width(value) == 1 ? value : bit_not(equals(value, 0)); }

private:
    NetId append(Op op, std::uint32_t width, std::vector<NetId> args, std::uint32_t index);
    std::optional<NetId> fold(Op op, NetId a, NetId b);

    Netlist& netlist_;
    bool folds_;
    Origin origin_;
    /// By the hash of the cell, or of a constant's value. If another has that, by the next number that is free.
    boost::unordered_flat_map<std::uint32_t, NetId> built_;
};

} // namespace replay
