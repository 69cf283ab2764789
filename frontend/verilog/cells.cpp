// Yosys's combinational cells, in the netlist's operations. Operands are built in a fixed order, never as the
// arguments of one call, so that the netlist does not depend on the C++ compiler.
#include "frontend/verilog/importer.hpp"

#include <algorithm>

namespace replay {
namespace {

using rtlil::Bit;
using rtlil::SigView;

class Lowering {
public:
    Lowering(Importer& importer, const rtlil::Cell& cell)
        : in_(importer), logic_(importer.logic), cell_(cell), type_(cell.type), a_(cell.port("A")), b_(cell.port("B")),
          width_(size(cell.port("Y"))), a_signed_(cell.flag("A_SIGNED")), b_signed_(cell.flag("B_SIGNED")) {}

    NetId value() {
        for (const auto family : {&Lowering::selection, &Lowering::comparison, &Lowering::logical,
                                  &Lowering::arithmetic, &Lowering::unary, &Lowering::shift})
            if (const auto result = (this->*family)()) return logic_.resize(*result, width_);
        throw Error("{}: Yosys made a {} cell of this, which cannot be simulated; rewrite it in synthesizable style",
                    in_.place(cell_).text(), type_);
    }

private:
    using Result = std::optional<NetId>;

    static std::uint32_t size(SigView bits) { return static_cast<std::uint32_t>(bits.size()); }
    NetId a(std::uint32_t width) { return logic_.resize(in_.net(a_), width, a_signed_); }
    bool both_signed() const { return a_signed_ && b_signed_; }

    std::pair<NetId, NetId> operands(std::uint32_t width) {
        return {logic_.resize(in_.net(a_), width, both_signed()), logic_.resize(in_.net(b_), width, both_signed())};
    }

    Result unary() {
        if (type_ == "$pos") return a(width_);
        if (type_ == "$not") return logic_.bit_not(a(width_));
        if (type_ == "$neg") return logic_.negate(a(width_));
        if (type_ == "$reduce_or" || type_ == "$reduce_bool") return logic_.any(in_.net(a_));
        if (type_ == "$logic_not") return logic_.equals(in_.net(a_), 0);
        if (type_ == "$reduce_and") return logic_.equals(logic_.bit_not(in_.net(a_)), 0);
        if (type_ == "$reduce_xor") return logic_.cell(Op::parity, 1, {in_.net(a_)});
        if (type_ == "$reduce_xnor") return logic_.bit_not(logic_.cell(Op::parity, 1, {in_.net(a_)}));
        return {};
    }

    Result logical() {
        if (type_ != "$logic_and" && type_ != "$logic_or") return {};
        const NetId left = logic_.any(in_.net(a_));
        return logic_.binary(type_ == "$logic_and" ? Op::bit_and : Op::bit_or, left, logic_.any(in_.net(b_)));
    }

    Result arithmetic() {
        static const std::map<std::string_view, Op> operations{
            {"$and", Op::bit_and}, {"$or", Op::bit_or},    {"$xor", Op::bit_xor}, {"$xnor", Op::bit_xor},
            {"$add", Op::add},     {"$sub", Op::subtract}, {"$mul", Op::multiply}};
        if (type_ == "$pow") return power();
        if (type_ == "$div" || type_ == "$mod") {
            const auto [left, right] = operands(std::max({size(a_), size(b_), width_}));
            if (type_ == "$div") return logic_.binary(both_signed() ? Op::signed_divide : Op::divide, left, right);
            return logic_.binary(both_signed() ? Op::signed_remainder : Op::remainder, left, right);
        }
        const auto operation = operations.find(type_);
        if (operation == operations.end()) return {};
        const auto [left, right] = operands(width_);
        const NetId result = logic_.binary(operation->second, left, right);
        return type_ == "$xnor" ? logic_.bit_not(result) : result;
    }

    NetId power() {
        const std::uint32_t width = std::max(size(a_), width_);
        const NetId base = a(width);
        const NetId one = logic_.constant(width, 1);
        NetId result = one;
        NetId square = base;
        // After `width` squarings an odd base has become 1 and an even one 0, so all higher bits act alike.
        for (std::uint32_t i = 0; i < std::min(size(b_), width + 1); ++i) {
            const NetId used = i == width ? logic_.any(in_.net(b_.subspan(i))) : in_.net(b_[i]);
            result = logic_.mux(used, result, logic_.binary(Op::multiply, result, square));
            square = logic_.binary(Op::multiply, square, square);
        }
        if (!b_signed_) return result;
        // A negative power is 0, except of 1 and -1.
        NetId is_unit = logic_.equals(base, 1);
        if (a_signed_) is_unit = logic_.binary(Op::bit_or, is_unit, logic_.equals(logic_.bit_not(base), 0));
        const NetId inverse = logic_.mux(is_unit, logic_.constant(width, 0), result);
        return logic_.mux(in_.net(b_.back()), result, inverse);
    }

    Result comparison() {
        const bool is_case_arm = type_ == "$eq" && cell_.name.find("$procmux$") != std::string_view::npos;
        const bool is_exact = type_ == "$eqx" || type_ == "$nex" || is_case_arm;
        const bool is_order = type_ == "$lt" || type_ == "$le" || type_ == "$gt" || type_ == "$ge";
        if (!is_exact && !is_order && type_ != "$eq" && type_ != "$ne") return {};
        auto [left, right] = operands(std::max({size(a_), size(b_), 1U}));
        if (type_ == "$gt" || type_ == "$le") std::swap(left, right);
        const Op order = both_signed() ? Op::signed_less : Op::less;
        NetId result = logic_.binary(is_order ? order : Op::equal, left, right);
        if (is_exact) result = match_unknowns(match_unknowns(result, a_, b_), b_, a_);
        const bool inverted = type_ == "$ne" || type_ == "$nex" || type_ == "$le" || type_ == "$ge";
        return inverted ? logic_.bit_not(result) : result;
    }

    /// A written x matches no value, and a written z only a bit that nothing drives.
    NetId match_unknowns(NetId equal, SigView pattern, SigView value) {
        for (std::size_t i = 0; i < std::min(pattern.size(), value.size()); ++i) {
            if (pattern[i] == rtlil::unknown) return logic_.constant(1, 0);
            if (pattern[i] == rtlil::floating)
                equal = logic_.binary(Op::bit_and, equal, logic_.bit_not(in_.is_driven(value[i])));
        }
        return equal;
    }

    Result shift() {
        const bool is_left = type_ == "$shl" || type_ == "$sshl";
        const bool is_either = type_ == "$shift" || type_ == "$shiftx";
        if (!is_left && !is_either && type_ != "$shr" && type_ != "$sshr") return {};
        const NetId value = logic_.resize(in_.net(a_), std::max(size(a_), width_), a_signed_ && type_ != "$shiftx");
        const NetId count = in_.net(b_);
        if (is_left) return logic_.binary(Op::shift_left, value, count);
        const NetId down =
            logic_.binary(type_ == "$sshr" && a_signed_ ? Op::signed_shift_right : Op::shift_right, value, count);
        if (!is_either || !b_signed_) return down;
        const NetId up = logic_.binary(Op::shift_left, value, logic_.negate(count));
        return logic_.mux(logic_.top_bit(count), down, up);
    }

    Result selection() {
        const SigView select = cell_.port("S");
        if (type_ == "$mux" || type_ == "$pmux") return chain(select);
        if (type_ == "$bmux") return table(a_, select);
        if (type_ == "$bwmux") return merge(select);
        if (type_ == "$demux") return spread(select);
        if (type_ != "$tribuf" && type_ != "$_TBUF_") return {};
        const NetId enabled = in_.net(cell_.port(type_ == "$tribuf" ? "EN" : "E"));
        const NetId value = in_.net(a_);
        return logic_.mux(enabled, logic_.constant(width_, 0), value);
    }

    NetId chain(SigView selects) {
        NetId result = in_.net(a_);
        for (std::size_t arm = 0; arm < selects.size(); ++arm) {
            const NetId selected = in_.net(selects[arm]);
            const NetId value = in_.net(b_.subspan(arm * width_, width_));
            if (selects.size() > 1) in_.move_to_arm(cell_, selects[arm]);
            result = logic_.mux(selected, result, value);
        }
        return result;
    }

    NetId table(SigView entries, SigView index) {
        if (index.empty()) return in_.net(entries);
        if (width_ == 1) {
            const NetId all = in_.net(entries);
            return logic_.binary(Op::shift_right, all, in_.net(index));
        }
        const NetId low = table(entries.first(entries.size() / 2), index.first(index.size() - 1));
        const NetId high = table(entries.last(entries.size() / 2), index.first(index.size() - 1));
        return logic_.mux(in_.net(index.back()), low, high);
    }

    NetId spread(SigView select) {
        const NetId value = in_.net(a_);
        const NetId index = in_.net(select);
        if (a_.size() == 1) return logic_.binary(Op::shift_left, logic_.resize(value, width_), index);
        const NetId zero = logic_.constant(size(a_), 0);
        std::vector<NetId> parts;
        for (std::uint32_t entry = 0; entry < width_ / size(a_); ++entry)
            parts.push_back(logic_.mux(logic_.equals(index, entry), zero, value));
        return logic_.concat(std::move(parts));
    }

    /// A write at a variable index. Whole entries are selected as words, and single bits with a mask.
    NetId merge(SigView mask) {
        const bool is_repeated = b_.size() > 1 && b_[0] == b_[1];
        const auto runs = is_repeated ? decltype(in_.enable_runs(mask)){} : in_.enable_runs(mask);
        if (runs.empty() || runs.size() * 2 > width_) {
            const NetId old = in_.net(a_);
            const NetId changes = logic_.binary(Op::bit_xor, old, in_.net(b_));
            return logic_.binary(Op::bit_xor, old, logic_.binary(Op::bit_and, changes, in_.net(mask)));
        }
        std::vector<NetId> parts;
        std::size_t at = 0;
        for (const auto& [enabled, width] : runs) {
            const NetId old = in_.net(a_.subspan(at, width));
            parts.push_back(logic_.mux(enabled, old, in_.net(b_.subspan(at, width))));
            at += width;
        }
        return logic_.concat(std::move(parts));
    }

    Importer& in_;
    Builder& logic_;
    const rtlil::Cell& cell_;
    std::string_view type_;
    SigView a_;
    SigView b_;
    std::uint32_t width_;
    bool a_signed_;
    bool b_signed_;
};

} // namespace

NetId lower_cell(Importer& importer, const rtlil::Cell& cell) { return Lowering(importer, cell).value(); }

} // namespace replay
