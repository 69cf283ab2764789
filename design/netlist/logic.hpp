#pragma once

#include "design/netlist/builder.hpp"

#include <map>
#include <tuple>

namespace replay {

/// Builds combinational cells, each distinct one once, and folds what Yosys's expansions leave trivial. So two nets
/// that are built alike are the same net.
class Logic {
public:
    explicit Logic(Netlist& netlist) : builder_(netlist) {}

    Builder& builder() { return builder_; }
    std::uint32_t width(NetId net) const { return builder_.width(net); }
    const Bits* constant_value(NetId net) const;
    bool is_zero(NetId net) const;

    NetId cell(Op op, std::uint32_t width, std::vector<NetId> args = {}, std::uint32_t index = 0);
    NetId constant(const Bits& value);
    NetId constant(std::uint32_t width, std::uint64_t value) { return constant(Bits(width, value)); }
    NetId slice(NetId value, std::uint32_t offset, std::uint32_t width);
    NetId concat(std::vector<NetId> parts);
    NetId resize(NetId value, std::uint32_t width, bool is_signed = false);
    NetId top_bit(NetId value) { return slice(value, width(value) - 1, 1); }

    NetId bit_not(NetId value);
    NetId negate(NetId value) { return binary(Op::subtract, constant(width(value), 0), value); }
    NetId binary(Op op, NetId a, NetId b);
    NetId mux(NetId select, NetId if_zero, NetId if_one);
    NetId any(NetId value) { return bit_not(equals(value, 0)); }
    NetId equals(NetId value, std::uint64_t number) { return binary(Op::equal, value, constant(width(value), number)); }

private:
    bool is_ones(NetId net) const;
    std::optional<NetId> fold(Op op, NetId a, NetId b);

    Builder builder_;
    std::map<std::tuple<std::vector<NetId>, Op, std::uint32_t, std::uint32_t>, NetId> cells_;
    std::map<std::pair<std::uint32_t, std::vector<Word>>, NetId> constants_;
};

} // namespace replay
