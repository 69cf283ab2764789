#include "design/passes/split_loops.hpp"

#include "design/netlist/builder.hpp"

#include <algorithm>
#include <map>

namespace replay {

namespace {

/// `width` bits of `source`, from bit `from` up, that line up with a cell's bits from `to` up.
struct Alignment {
    NetId source;
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t width;
};

std::vector<Alignment> alignments(const Netlist& netlist, const Cell& cell) {
    switch (cell.op) {
    case Op::slice: return {{cell.args[0], cell.index, 0, cell.width}};
    case Op::mux: return {{cell.args[1], 0, 0, cell.width}, {cell.args[2], 0, 0, cell.width}};
    case Op::shift_left:
    case Op::shift_right:
    case Op::signed_shift_right: return {{cell.args[0], 0, 0, cell.width}};
    default: break;
    }
    std::vector<Alignment> result;
    std::uint32_t to = 0;
    for (const NetId arg : cell.args) {
        result.push_back({arg, 0, to, netlist.width(arg)});
        if (cell.op == Op::concat) to += netlist.width(arg);
    }
    return result;
}

bool can_split(Op op, Split depth) {
    if (op == Op::slice || op == Op::concat || op == Op::sign_extend) return true;
    return depth == Split::logic && ((op >= Op::bit_not && op <= Op::multiply) || op == Op::mux ||
                                     (op >= Op::shift_left && op <= Op::signed_shift_right));
}

/// The count of a shift by a constant, at most the width.
std::optional<std::uint32_t> constant_shift(const Netlist& netlist, const Cell& cell) {
    if (cell.op < Op::shift_left || cell.op > Op::signed_shift_right) return {};
    const Cell& count = netlist.cell(cell.args[1]);
    if (count.op != Op::constant) return {};
    const Bits& value = netlist.constants[count.index];
    if (value.width() > 64 && !value.slice(64, value.width() - 64).is_zero()) return cell.width;
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(value.low64(), cell.width));
}

/// Cuts spread forward only. Once they stop, each piece lies within one piece of each argument, so a path from a piece
/// back to itself leads from a bit to the same bit.
class Splitter {
public:
    Splitter(Netlist& netlist, Split depth) : netlist_(netlist), builder_(netlist), depth_(depth) {}

    void run(std::span<const std::uint32_t> cells) {
        for (const std::uint32_t cell : cells) enrol(NetId{cell});
        spread_cuts();
        for (auto& [net, member] : members_) {
            for (auto piece = member.pieces.begin(); piece != member.pieces.end(); ++piece)
                piece->second = builder_.wire(end_of(net, piece) - piece->first);
        }
        for (const auto& [net, member] : members_) build_pieces(net, member);
        for (const auto& [net, member] : members_) replace(net, bits(net, 0, netlist_.width(net)));
    }

private:
    using Pieces = std::map<std::uint32_t, NetId>; // By lowest bit.
    struct Member {
        Pieces pieces{{0, NetId{}}};
        std::vector<std::pair<NetId, Alignment>> users;
    };

    void replace(NetId net, NetId value) {
        Cell& cell = netlist_.cells[index_of(net)];
        cell = {.op = Op::wire, .width = cell.width, .args = {value}, .origin = cell.origin};
    }

    void enrol(NetId net) {
        const Cell cell = netlist_.cell(net);
        builder_.set_origin(cell.origin);
        if (const auto count = constant_shift(netlist_, cell))
            rewrite_shift(net, cell, *count);
        else if (!can_split(cell.op, depth_))
            return;
        members_[net];
    }

    /// Turns a constant shift into a slice of the padded value.
    void rewrite_shift(NetId net, const Cell& cell, std::uint32_t count) {
        const NetId value = cell.args[0];
        NetId padded = value;
        if (count > 0) {
            padded = cell.op == Op::shift_left
                         ? builder_.concat({builder_.constant(count, 0), value})
                         : builder_.resize(value, cell.width + count, cell.op == Op::signed_shift_right);
            members_[padded];
        }
        const std::uint32_t offset = cell.op == Op::shift_left ? 0 : count;
        netlist_.cells[index_of(net)] = {Op::slice, cell.width, offset, {padded}, cell.origin};
    }

    void spread_cuts() {
        std::vector<std::pair<NetId, std::uint32_t>> pending;
        for (const auto& [net, member] : members_) {
            for (const Alignment& part : alignments(netlist_, netlist_.cell(net))) {
                if (part.to + part.width < netlist_.width(net)) pending.emplace_back(net, part.to + part.width);
                if (const auto source = members_.find(part.source); source != members_.end())
                    source->second.users.emplace_back(net, part);
            }
        }
        while (!pending.empty()) {
            const auto [net, cut] = pending.back();
            pending.pop_back();
            Member& member = members_.at(net);
            if (!member.pieces.try_emplace(cut).second) continue;
            for (const auto& [user, part] : member.users)
                if (cut > part.from && cut < part.from + part.width)
                    pending.emplace_back(user, cut - part.from + part.to);
        }
    }

    std::uint32_t end_of(NetId net, Pieces::const_iterator piece) const {
        return ++piece == members_.at(net).pieces.end() ? netlist_.width(net) : piece->first;
    }

    /// Bits `low` up to `high` of a net, from only the pieces that hold them.
    NetId bits(NetId net, std::uint32_t low, std::uint32_t high) {
        const auto member = members_.find(net);
        if (member == members_.end()) return builder_.slice(net, low, high - low);
        std::vector<NetId> parts;
        for (auto piece = std::prev(member->second.pieces.upper_bound(low)); low < high; ++piece) {
            const std::uint32_t end = std::min(high, end_of(net, piece));
            parts.push_back(builder_.slice(piece->second, low - piece->first, end - low));
            low = end;
        }
        return builder_.concat(parts);
    }

    void build_pieces(NetId net, const Member& member) {
        const Cell cell = netlist_.cell(net);
        const std::vector<Alignment> parts = alignments(netlist_, cell);
        builder_.set_origin(cell.origin);
        for (const auto& [low, piece] : member.pieces)
            builder_.drive(piece, compute(cell, parts, low, low + netlist_.width(piece)));
    }

    NetId compute(const Cell& cell, std::span<const Alignment> parts, std::uint32_t low, std::uint32_t high) {
        const std::uint32_t width = high - low;
        switch (cell.op) {
        case Op::sign_extend:
            if (const std::uint32_t top = parts[0].width; low >= top)
                return builder_.resize(bits(cell.args[0], top - 1, top), width, true);
            [[fallthrough]];
        case Op::slice:
        case Op::concat: {
            const Alignment& part = *std::prev(std::ranges::upper_bound(parts, low, {}, &Alignment::to));
            return bits(part.source, low - part.to + part.from, high - part.to + part.from);
        }
        case Op::bit_not: return builder_.bit_not(bits(cell.args[0], low, high));
        case Op::mux: {
            const NetId if_zero = bits(cell.args[1], low, high);
            return builder_.mux(cell.args[0], if_zero, bits(cell.args[2], low, high));
        }
        case Op::shift_left:
            return builder_.slice(builder_.binary(cell.op, bits(cell.args[0], 0, high), cell.args[1]), low, width);
        case Op::shift_right:
        case Op::signed_shift_right:
            return builder_.slice(builder_.binary(cell.op, bits(cell.args[0], low, cell.width), cell.args[1]), 0,
                                  width);
        default: {
            const std::uint32_t from = cell.op >= Op::add ? 0 : low; // Carries come from all the bits below.
            const NetId first = bits(cell.args[0], from, high);
            return builder_.slice(builder_.binary(cell.op, first, bits(cell.args[1], from, high)), low - from, width);
        }
        }
    }

    Netlist& netlist_;
    Builder builder_;
    Split depth_;
    std::map<NetId, Member> members_;
};

} // namespace

void split_loop(Netlist& netlist, std::span<const std::uint32_t> cells, Split depth) {
    Splitter(netlist, depth).run(cells);
}

} // namespace replay
