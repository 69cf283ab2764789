// Sizes an expression as IEEE 1800 sections 11.6 to 11.8 say: types go up the tree, and then down again to the operands
// whose size depends on their context.
#include "design/expression/expression.hpp"
#include "design/expression/history.hpp"
#include "design/expression/names.hpp"
#include "design/expression/syntax.hpp"

#include "design/expression/heap.hpp"
#include <algorithm>
#include <array>
#include <bit>
#include <format>
#include <utility>

namespace replay::expression {
namespace {

/// Operations on 32-bit words.
constexpr std::uint64_t most_operations = 1U << 18;

struct Type {
    std::uint32_t width = 1;
    bool is_signed = false;
};

Type common(Type a, Type b) { return {.width = std::max(a.width, b.width), .is_signed = a.is_signed && b.is_signed}; }

bool is_shift_or_power(std::string_view name) {
    return name.starts_with("<<") || name.starts_with(">>") || name == "**";
}
bool is_comparison(std::string_view name) { return name.find_first_of("<>=") != name.npos && !is_shift_or_power(name); }

class Elaborator {
public:
    Elaborator(Netlist& netlist, std::string_view text)
        : text_(text), tree_(parse(text)), facts_(tree_.size()), netlist_(netlist),
          logic_(netlist, Builder::Mode::folding), names_(logic_, text), history_(logic_),
          counted_(netlist.cells.size()) {}

    Condition elaborate() {
        for (Id id = 0; id < tree_.size(); ++id) examine(id);
        settle_enumerators(std::array{static_cast<Id>(tree_.size() - 1)});
        require_bits(static_cast<Id>(tree_.size() - 1));
        const NetId holds = truth(static_cast<Id>(tree_.size() - 1));
        for (Id id = 0; id < tree_.size(); ++id) {
            if (!tree_[id].literal.unknown.is_zero() && !facts_[id].is_pattern)
                refuse(id, "no signal is ever x or z; to let these digits match anything, compare with ==? or !=?");
        }
        return {holds, facts_.back().looks_back};
    }

private:
    using Id = std::uint32_t;
    struct Facts {
        Type type;
        std::optional<NetId> net; ///< Set if the value does not depend on the context.
        bool is_constant = true;
        bool is_pattern = false; ///< Whether its unknown digits are wildcards.
        TypeRef declared;
        std::string enumerator; ///< Its name, until what it stands beside has told which enum is meant.
        std::uint32_t looks_back = 0;
    };

    [[noreturn]] void refuse(Id id, std::string_view message) const { fail(text_, tree_[id].at, message); }
    Id operand(Id id, std::size_t position) const { return tree_[id].operands[position]; }
    Type type_of(Id id) const { return facts_[id].type; }

    std::uint32_t checked(Id id, std::uint64_t width) const {
        if (width > widest) refuse(id, std::format("a value may have at most {} bits", widest));
        return static_cast<std::uint32_t>(width);
    }

    /// Charges the cells that were added since the last call to this node.
    void charge(Id id) {
        for (; counted_ < netlist_.cells.size(); ++counted_) {
            const Cell& cell = netlist_.cells[counted_];
            const std::uint64_t words = words_for(cell.width);
            operations_ += cell.op >= Op::multiply && cell.op <= Op::signed_remainder ? words * words : words;
        }
        if (operations_ > most_operations)
            refuse(id, std::format("the expression would take over {} operations in each cycle", most_operations));
    }

    void settle(Id id, Typed value) {
        facts_[id].type = {.width = checked(id, logic_.width(value.net)), .is_signed = value.is_signed};
        facts_[id].net = value.net;
        facts_[id].declared = std::move(value.type);
        charge(id);
    }

    void settle_enumerators(std::span<const Id> operands, const DataType* preferred = nullptr) {
        for (const Id id : operands)
            if (preferred == nullptr) preferred = facts_[id].declared.get();
        for (const Id id : operands) {
            if (tree_[id].kind == Kind::select) settle_enumerators(tree_[id].operands, preferred);
            if (!facts_[id].enumerator.empty())
                settle(id, names_.read_enumerator(std::exchange(facts_[id].enumerator, {}), tree_[id].at, preferred));
        }
    }

    void examine(Id id) {
        const Node& node = tree_[id];
        Facts& facts = facts_[id];
        if (node.kind != Kind::select) settle_enumerators(node.operands);
        for (const Id other : node.operands) facts.looks_back = std::max(facts.looks_back, facts_[other].looks_back);
        facts.is_constant = node.kind != Kind::name &&
                            std::ranges::all_of(node.operands, [&](Id other) { return facts_[other].is_constant; });
        if (examine_real_or_string(id)) return;
        switch (node.kind) {
        case Kind::literal:
            facts.type = {.width = node.literal.value.width(), .is_signed = node.literal.is_signed};
            break;
        case Kind::name: examine_name(id); break;
        case Kind::component:
        case Kind::select: break;
        case Kind::unary:
            if (node.text == "+" || node.text == "-" || node.text == "~")
                facts.type = type_of(operand(id, 0));
            else
                settle(id, {reduce(logic_, node.text, alone(operand(id, 0)).net)});
            break;
        case Kind::binary: examine_binary(id); break;
        case Kind::choice: facts.type = common(type_of(operand(id, 1)), type_of(operand(id, 2))); break;
        case Kind::concat:
        case Kind::replicate: settle(id, {join(id, [&](Id part) { return alone(part).net; })}); break;
        case Kind::call: settle(id, call(id)); break;
        case Kind::cast: settle(id, cast(id)); break;
        case Kind::inside: settle(id, {inside(id)}); break;
        }
    }

    DataType::Kind kind(Id id) const {
        return tree_[id].literal.is_real ? DataType::Kind::real : kind_of(facts_[id].declared);
    }

    void require_bits(Id id) const {
        using enum DataType::Kind;
        if (kind(id) == real) refuse(id, "a search can only compare a real, with another or with a constant");
        if (kind(id) == event) refuse(id, "to search for an event, use $changed");
        if (kind(id) == string) refuse(id, "a search can only compare a string, with == or !=, or take its .len()");
        if (has_handles(facts_[id].declared)) refuse(id, "a search takes an element, a member or the .size() of this");
    }

    NetId as_real(Id id) {
        if (kind(id) == DataType::Kind::real) return logic_.resize(alone(id).net, 64);
        require_bits(id);
        return logic_.constant(
            64, std::bit_cast<std::uint64_t>(static_cast<double>(constant(id, "what a real is compared with"))));
    }

    /// Returns whether the node is done. Throws if it cannot take such an operand.
    bool examine_real_or_string(Id id) {
        using enum DataType::Kind;
        const Node& node = tree_[id];
        const auto has = [&](DataType::Kind wanted) {
            return std::ranges::count(node.operands, wanted, [&](Id one) { return kind(one); }) > 0;
        };
        const bool compares = node.kind == Kind::binary && is_comparison(node.text) && !node.text.ends_with('?');
        if (compares && has(real)) {
            const NetId left = as_real(operand(id, 0));
            settle(id, {compare_reals(logic_, node.text, left, as_real(operand(id, 1)))});
            return true;
        }
        if (node.kind == Kind::unary && node.text == "-" && has(real)) {
            settle(id,
                   {logic_.binary(Op::bit_xor, as_real(operand(id, 0)), logic_.constant(64, std::uint64_t{1} << 63)),
                    false, share({.kind = real})});
            return true;
        }
        const bool looks_back =
            node.kind == Kind::call && (node.text == "$past" || node.text == "$stable" || node.text == "$changed");
        const bool takes_strings =
            (compares && node.text.find_first_of("<>") == node.text.npos) || node.kind == Kind::inside;
        for (const Id one : node.operands) {
            if (!(looks_back && kind(one) != bits && kind(one) <= string) && !(takes_strings && kind(one) == string))
                require_bits(one);
            if (has(string) && kind(one) != string && type_of(one).width > 8 * most_letters)
                refuse(one, std::format("a search compares a string with at most {} letters", most_letters));
        }
        return false;
    }

    void examine_binary(Id id) {
        const std::string& name = tree_[id].text;
        const Id a = operand(id, 0);
        const Id b = operand(id, 1);
        const Type both = common(type_of(a), type_of(b));
        if (name == "&&" || name == "||") {
            settle(id, {logic_.binary(name == "&&" ? Op::bit_and : Op::bit_or, truth(a), truth(b))});
        } else if (name.ends_with('?')) {
            const NetId matches = match(build(a, both), b, both);
            settle(id, {name == "==?" ? matches : logic_.bit_not(matches)});
        } else if (is_comparison(name)) {
            settle(id, {apply_binary(logic_, name, build(a, both), build(b, both), both.is_signed)});
        } else {
            facts_[id].type = is_shift_or_power(name) ? type_of(a) : both;
        }
    }

    /// The value in a context of this type.
    NetId build(Id id, Type type) {
        const NetId net = build_uncharged(id, type);
        charge(id);
        return net;
    }

    NetId build_uncharged(Id id, Type type) {
        const Node& node = tree_[id];
        if (const std::optional<NetId> net = facts_[id].net) return logic_.resize(*net, type.width, type.is_signed);
        if (node.kind == Kind::literal)
            return logic_.resize(logic_.constant(node.literal.value), type.width, type.is_signed || node.literal.fills);
        if (node.kind == Kind::choice) {
            const NetId if_true = build(operand(id, 1), type);
            const NetId if_false = build(operand(id, 2), type);
            return logic_.mux(truth(operand(id, 0)), if_false, if_true);
        }
        const NetId a = build(operand(id, 0), type);
        if (node.kind == Kind::unary) {
            if (node.text == "+") return a;
            return node.text == "-" ? logic_.negate(a) : logic_.bit_not(a);
        }
        if (!is_shift_or_power(node.text))
            return apply_binary(logic_, node.text, a, build(operand(id, 1), type), type.is_signed);
        const Typed b = alone(operand(id, 1));
        if (node.text == "**") return power(logic_, {a, type.is_signed}, b);
        const Op right = node.text == ">>>" && type.is_signed ? Op::signed_shift_right : Op::shift_right;
        return logic_.binary(node.text[0] == '<' ? Op::shift_left : right, a, b.net);
    }

    Typed alone(Id id) { return {build(id, type_of(id)), type_of(id).is_signed}; }
    NetId truth(Id id) { return logic_.any(alone(id).net); }

    std::int64_t constant(Id id, std::string_view what) {
        const std::optional<std::int64_t> value = facts_[id].is_constant ? fold(netlist_, alone(id)) : std::nullopt;
        if (!value) refuse(id, std::format("{} must be a constant of at most 64 bits", what));
        return *value;
    }

    /// A concatenation or replication of what `part` gives for each of its parts.
    template <typename Part>
    NetId join(Id id, const Part& part) {
        std::vector<NetId> parts;
        if (tree_[id].kind == Kind::replicate) {
            const std::int64_t count = constant(operand(id, 0), "the count of a replication");
            if (count < 1) refuse(operand(id, 0), "the count of a replication must be at least 1");
            checked(id, std::uint64_t{checked(id, count)} * type_of(operand(id, 1)).width);
            parts.assign(count, part(operand(id, 1)));
            return logic_.concat(std::move(parts));
        }
        std::uint64_t width = 0;
        for (const Id one : tree_[id].operands) {
            if (tree_[one].kind == Kind::literal && !tree_[one].literal.sized)
                refuse(one, "a number in a concatenation needs a size, as in 4'd1");
            width = checked(id, width + type_of(one).width);
            parts.push_back(part(one));
        }
        std::ranges::reverse(parts);
        return logic_.concat(std::move(parts));
    }

    /// The bits of a pattern that match anything.
    NetId wildcards(Id id, Type type) {
        const Node& node = tree_[id];
        facts_[id].is_pattern = true;
        if (node.kind == Kind::literal)
            return logic_.resize(logic_.constant(node.literal.unknown), type.width,
                                 type.is_signed || !node.literal.sized);
        if (node.kind != Kind::concat && node.kind != Kind::replicate) return logic_.constant(type.width, 0);
        return logic_.resize(join(id, [&](Id part) { return wildcards(part, type_of(part)); }), type.width);
    }

    NetId match(NetId value, Id pattern, Type type) {
        const NetId differs = logic_.binary(Op::bit_xor, value, build(pattern, type));
        return logic_.equals(logic_.binary(Op::bit_and, differs, logic_.bit_not(wildcards(pattern, type))), 0);
    }

    NetId inside(Id id) {
        const std::span<const Id> members = std::span(tree_[id].operands).subspan(1);
        const auto is_range = [&](Id member) { return tree_[member].kind == Kind::select; };
        Type type = type_of(operand(id, 0));
        for (const Id member : members) {
            type = common(type, is_range(member) ? common(type_of(operand(member, 0)), type_of(operand(member, 1)))
                                                 : type_of(member));
        }
        const NetId value = build(operand(id, 0), type);
        NetId found = logic_.constant(1, 0);
        for (const Id member : members) {
            const auto bound = [&](std::string_view name, std::size_t end) {
                return apply_binary(logic_, name, value, build(operand(member, end), type), type.is_signed);
            };
            const NetId is_it = is_range(member) ? logic_.binary(Op::bit_and, bound(">=", 0), bound("<=", 1))
                                                 : match(value, member, type);
            found = logic_.binary(Op::bit_or, found, is_it);
        }
        return found;
    }

    NetId earlier(Id id, NetId value, std::int64_t cycles) {
        constexpr std::int64_t most = 1024;
        if (cycles < 1 || cycles > most - facts_[id].looks_back)
            refuse(id, std::format("an expression can look back from 1 to {} cycles", most));
        facts_[id].looks_back += static_cast<std::uint32_t>(cycles);
        facts_[id].is_constant = false;
        for (; cycles > 0; --cycles) value = history_.before(value);
        return value;
    }

    Typed call(Id id) {
        const std::string& function = tree_[id].text;
        const Id argument = operand(id, 0);
        const NetId value = alone(argument).net;
        if (function == "$past") {
            const std::int64_t cycles =
                tree_[id].operands.size() > 1 ? constant(operand(id, 1), "the cycles of $past") : 1;
            return {earlier(id, value, cycles), type_of(argument).is_signed, facts_[argument].declared};
        }
        if (function == "$stable" || function == "$changed")
            return {apply_binary(logic_, function == "$stable" ? "==" : "!=", value, earlier(id, value, 1), false)};
        if (function == "$rose" || function == "$fell") {
            const NetId bit = logic_.slice(value, 0, 1);
            return {apply_binary(logic_, function == "$rose" ? ">" : "<", bit, earlier(id, bit, 1), false)};
        }
        if (function == "$signed" || function == "$unsigned") return {value, function == "$signed"};
        if (function == "$countones") return {count_ones(logic_, value), true};
        const NetId below = logic_.binary(Op::subtract, value, logic_.constant(logic_.width(value), 1));
        const NetId at_most_one = logic_.equals(logic_.binary(Op::bit_and, value, below), 0);
        return {function == "$onehot0" ? at_most_one : logic_.binary(Op::bit_and, at_most_one, logic_.any(value))};
    }

    Typed cast(Id id) {
        const std::int64_t size = constant(operand(id, 0), "the size of a cast");
        if (size < 1) refuse(operand(id, 0), "the size of a cast must be at least 1");
        const std::uint32_t width = checked(id, size);
        const Type own = type_of(operand(id, 1));
        const NetId value = build(operand(id, 1), {.width = std::max(width, own.width), .is_signed = own.is_signed});
        return {logic_.slice(value, 0, width), own.is_signed};
    }

    Select select_of(Id id) {
        const Node& node = tree_[id];
        const Id index = operand(id, 0);
        Select select{.at = node.at, .separator = node.text, .index = alone(index)};
        if (node.text == ":")
            select.known = constant(index, "unless it is written [BASE +: WIDTH], each end of a part");
        else if (facts_[index].is_constant)
            select.known = fold(netlist_, select.index);
        if (!node.text.empty())
            select.second = constant(operand(id, 1), node.text == ":" ? "each end of a part" : "the width of a part");
        return select;
    }

    void examine_name(Id id) {
        std::string path;
        std::vector<Select> selects;
        for (const Id step : tree_[id].operands) {
            if (tree_[step].kind == Kind::select) {
                selects.push_back(select_of(step));
                continue;
            }
            if (!path.empty() && names_.has_members(path)) {
                selects.push_back({.at = tree_[step].at, .member = tree_[step].text});
                continue;
            }
            for (const Select& select : selects) {
                if (!select.known || !select.separator.empty())
                    fail(text_, select.at, "the index of a generate block or an instance must be one constant");
                path += std::format("[{}]", *select.known);
            }
            selects.clear();
            path += (path.empty() ? "" : ".") + tree_[step].text;
        }
        if (!selects.empty() || !names_.is_enumerator(path)) {
            Typed value = names_.read(path, tree_[id].at, selects);
            if (kind_of(value.type) == DataType::Kind::string) value.net = letters_of(logic_, value.net);
            return settle(id, std::move(value));
        }
        facts_[id].enumerator = path;
        facts_[id].is_constant = true;
    }

    std::string_view text_;
    Tree tree_;
    std::vector<Facts> facts_;
    Netlist& netlist_;
    Builder logic_;
    Names names_;
    History history_;
    std::size_t counted_;
    std::uint64_t operations_ = 0;
};

} // namespace
} // namespace replay::expression

replay::Condition replay::add_expression(Netlist& netlist, std::string_view text) {
    return expression::Elaborator(netlist, text).elaborate();
}
