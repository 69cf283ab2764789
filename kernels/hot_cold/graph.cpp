#include "kernels/hot_cold/graph.hpp"

#include "kernels/ir/split.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace replay::kernels::hot_cold {
namespace {

/// What one lane does in so many of a profile's samples, a warp does in most of its cycles.
constexpr std::size_t least_hot = 40;
constexpr std::size_t most_conditions = 4;

/// Its divisor must never be 0, and so must always be right.
bool divides(const Instruction& instruction) {
    return instruction.code == Code::divide || instruction.code == Code::remainder ||
           instruction.code == Code::divide64;
}

} // namespace

bool is_load(Code code) { return code == Code::load || code == Code::load_rom || code == Code::load_input; }

Graph::Graph(Program program, const Profile& profile)
    : program_(std::move(program)), profile_(profile), nodes_(program_.code.size()) {
    for (const Samples& pattern : profile.patterns) counts_.push_back(pattern.count());
    auto index = static_cast<std::uint32_t>(std::ranges::find(program_.code, Code::cycles, &Instruction::code) -
                                            program_.code.begin());
    while (program_.code[++index].code != Code::next_cycle) {
        if (!is_node(index)) continue;
        // Two variables may swap, so a set never takes its value straight from the image.
        if (sets_image(index) && reads_image(program_, program_[program_.code[index].args[0]])) {
            const std::uint32_t copy = add_copy(index_of(program_.code[index].args[0]), Phase::hot);
            program_.code[index].args[0] = Ref{copy};
        }
        order_.push_back(index);
    }
    stop_ = add_copy(index_of(program_.code[index].args[0]), Phase::hot);
    const std::vector<bool> is_pinned = order_accesses();
    find_needs(is_pinned);
    find_load_conditions(is_pinned);
    sort();
    find_phases();
    copy_old_values();
}

bool Graph::is_node(std::uint32_t index) const {
    return program_.code[index].code != Code::constant && !reads_image(program_, program_.code[index]);
}

bool Graph::is_temporary(const Instruction& instruction) const {
    return (instruction.code == Code::get || instruction.code == Code::set) &&
           program_.variables[instruction.imm].kind == Variable::Kind::temporary;
}

bool Graph::sets_image(std::uint32_t node) const {
    return program_.code[node].code == Code::set && !is_temporary(program_.code[node]);
}

Nodes Graph::inputs(std::uint32_t node) const {
    Nodes all;
    const auto add = [&](Ref value) {
        if (program_[value].code != Code::constant && std::ranges::count(all, index_of(value)) == 0)
            all.push_back(index_of(value));
    };
    if (nodes_[node].awake_if) add(nodes_[node].awake_if->flag);
    for (const Ref argument : program_.code[node].args) add(argument);
    for (const Condition& condition : nodes_[node].loads_if) add(condition.flag);
    return all;
}

Nodes Graph::watched(std::uint32_t node) const {
    const std::optional<Condition>& control = nodes_[node].awake_if;
    if (!control) return inputs(node);
    Nodes all{index_of(control->flag)};
    const Instruction& instruction = program_.code[node];
    if (instruction.code == Code::select && nodes_[node].needed.empty())
        all.push_back(index_of(instruction.args[control->value ? 2 : 1]));
    return all;
}

Nodes Graph::predecessors(std::uint32_t node) const {
    Nodes all;
    for (const std::uint32_t input : inputs(node))
        if (is_node(input)) all.push_back(input);
    all.insert(all.end(), nodes_[node].after.begin(), nodes_[node].after.end());
    return all;
}

std::uint32_t Graph::add_copy(std::uint32_t value, Phase phase) {
    const Instruction& source = program_.code[value];
    program_.code.push_back(
        {.code = Code::copy, .flag = source.flag, .args = {Ref{value}}, .possible = source.possible});
    nodes_.push_back({.phase = phase});
    order_.push_back(size() - 1);
    return size() - 1;
}

Samples Graph::changes(std::uint32_t value) const {
    if (value >= profile_.changes.size()) value = index_of(program_.code[value].args[0]);
    return program_.code[value].code == Code::constant ? Samples() : profile_.patterns[profile_.changes[value]];
}

Samples Graph::holds(const Condition& condition) const {
    const Instruction& flag = program_[condition.flag];
    const Samples constant = flag.imm != 0 ? ~Samples() : Samples();
    const Samples set =
        flag.code == Code::constant ? constant : profile_.patterns[profile_.holds[index_of(condition.flag)]];
    return condition.value ? set : ~set;
}

/// The rare condition without which an instruction ignores some of its arguments, if it has one.
std::optional<Condition> Graph::control_of(const Instruction& instruction) const {
    Conditions options;
    if (instruction.code == Code::select)
        options = {{instruction.args[0], true}, {instruction.args[0], false}};
    else if (instruction.code == Code::store || instruction.code == Code::emit)
        options = {{instruction.args[0], true}};
    else if (instruction.flag && (instruction.code == Code::bit_and || instruction.code == Code::bit_or))
        for (const Ref argument : instruction.args) options.push_back({argument, instruction.code == Code::bit_and});
    std::optional<Condition> rarest;
    for (std::size_t least = least_hot; const Condition& option : options) {
        if (program_[option.flag].code == Code::constant) continue;
        const std::size_t set = counts_[profile_.holds[index_of(option.flag)]];
        const std::size_t count = option.value ? set : Samples().size() - set;
        if (count >= least) continue;
        least = count;
        rarest = option;
    }
    return rarest;
}

bool Graph::is_controlled(const Instruction& user, const Condition& control, std::size_t position) const {
    return user.code == Code::select ? position == (control.value ? 1 : 2) : user.args[position] != control.flag;
}

/// Adds the rare conditions that this one implies, which more values have in common, and then itself.
void Graph::add_implied(Conditions& conditions, const Condition& condition) const {
    constexpr std::size_t longest = 16;
    boost::container::small_vector<Condition, longest> chain{condition};
    while (chain.size() < longest) {
        const Instruction& source = program_[chain.back().flag];
        const bool value = chain.back().value;
        if (source.code == Code::bit_xor && program_[source.args[1]].code == Code::constant) {
            chain.back() = {source.args[0], value != (program_[source.args[1]].imm != 0)};
            continue;
        }
        const std::optional<Condition> next =
            source.code == (value ? Code::bit_and : Code::bit_or) ? control_of(source) : std::nullopt;
        if (!next) break;
        chain.push_back(*next);
    }
    for (const Condition& link : std::views::reverse(chain))
        if (conditions.size() < most_conditions && std::ranges::count(conditions, link) == 0)
            conditions.push_back(link);
}

/// Keeps the order of what touches one memory, one temporary or the rings. Returns the reads that cannot wait for a
/// condition, since that may depend on a later read.
std::vector<bool> Graph::order_accesses() {
    struct Place {
        std::optional<std::uint32_t> write;
        Nodes reads;       ///< Since then.
        Nodes overwritten; ///< Reads before that.
    };
    std::map<std::pair<Code, Word>, Place> places;
    std::vector<bool> is_pinned(size());
    for (const std::uint32_t node : order_) {
        const Instruction& instruction = program_.code[node];
        const bool in_memory = instruction.code == Code::load || instruction.code == Code::store;
        if (!in_memory && !is_temporary(instruction) && instruction.code != Code::emit) continue;
        Place& place =
            places[instruction.code == Code::emit ? std::pair(Code::emit, Word{0})
                                                  : std::pair(in_memory ? Code::load : Code::get, instruction.imm)];
        Nodes& after = nodes_[node].after;
        if (place.write) after.push_back(*place.write);
        if (has_value(instruction.code)) {
            for (const std::uint32_t read : std::exchange(place.overwritten, {})) is_pinned[read] = true;
            place.reads.push_back(node);
            continue;
        }
        after.insert(after.end(), place.reads.begin(), place.reads.end());
        place.overwritten.insert(place.overwritten.end(), place.reads.begin(), place.reads.end());
        place.reads.clear();
        place.write = node;
    }
    return is_pinned;
}

void Graph::find_needs(const std::vector<bool>& is_pinned) {
    // A value with nothing busy behind it sleeps by itself, whichever conditions hold.
    std::vector<bool> is_busy(size());
    for (const std::uint32_t node : order_) {
        for (const Ref argument : program_.code[node].args)
            is_busy[node] = is_busy[node] || is_busy[index_of(argument)] || changes(index_of(argument)).any();
    }
    std::vector<bool> is_used(size());
    for (const std::uint32_t user : std::views::reverse(order_)) {
        const Instruction& instruction = program_.code[user];
        Node& node = nodes_[user];
        if (!is_busy[user] || is_pinned[user]) node.needed.clear();
        // An effect must take place in each cycle in which its flag holds, even if nothing is new.
        const bool is_effect = instruction.code == Code::store || instruction.code == Code::emit;
        const std::optional<Condition> control = is_busy[user] || is_effect ? control_of(instruction) : std::nullopt;
        node.awake_if =
            node.needed.empty() ? control : std::ranges::min(node.needed, {}, [&](const Condition& condition) {
                return holds(condition).count();
            });
        Conditions controlled = node.needed;
        if (control) add_implied(controlled, *control);
        for (std::size_t position = 0; position < instruction.args.size(); ++position) {
            const std::uint32_t argument = index_of(instruction.args[position]);
            Conditions use = control && is_controlled(instruction, *control, position) ? controlled : node.needed;
            if (divides(instruction)) use.clear();
            Conditions& needed = nodes_[argument].needed;
            if (!is_used[argument]) needed = use;
            is_used[argument] = true;
            const auto is_lacking = [&](const Condition& condition) { return std::ranges::count(use, condition) == 0; };
            needed.erase(std::ranges::remove_if(needed, is_lacking).begin(), needed.end());
        }
    }
}

void Graph::find_load_conditions(const std::vector<bool>& is_pinned) {
    const Needs choices(program_, [&](const Instruction& user, std::size_t position) -> Needs::Use {
        return {.always = is_pinned[&user - program_.code.data()] || divides(user),
                .only_if = Needs::choice(user, position)};
    });
    for (const std::uint32_t node : order_) {
        const Instruction& load = program_.code[node];
        if (!is_load(load.code) || is_pinned[node] || program_[load.args[0]].code == Code::constant) continue;
        Conditions& all = nodes_[node].loads_if = nodes_[node].needed;
        for (const Condition& condition : choices.conditions_of(node))
            if (std::ranges::count(all, condition) == 0) all.push_back(condition);
    }
}

/// A condition may come later in the program than what needs it.
void Graph::sort() {
    std::vector<bool> is_seen(size());
    for (const std::uint32_t root : std::exchange(order_, {})) {
        depth_first(
            root, [&](std::uint32_t node) { return predecessors(node); },
            [&](std::uint32_t node) { return !is_seen[node] && (is_seen[node] = true); },
            [&](std::uint32_t node) { order_.push_back(node); });
    }
}

/// A node between two that are hot is hot too, and one between two that are at least warm is at least warm.
void Graph::find_phases() {
    enum Heat : std::uint8_t { cold, warm, hot };
    std::vector<Heat> before(size()); // The most of the node and of all that lead to it...
    std::vector<Heat> after(size());  // ...and of all that it leads to.
    for (const std::uint32_t node : order_) {
        const Instruction& instruction = program_.code[node];
        const std::optional<Condition>& control = nodes_[node].awake_if;
        Samples awake = control ? holds(*control) : Samples();
        for (const std::uint32_t input : watched(node)) awake |= changes(input);
        if (instruction.code == Code::load && !control) awake |= changes(node);
        const bool cannot_sleep =
            is_temporary(instruction) || (!has_value(instruction.code) && !sets_image(node) && !control);
        before[node] = after[node] = cannot_sleep || awake.count() >= least_hot ? hot : awake.any() ? warm : cold;
        for (const std::uint32_t earlier : predecessors(node)) before[node] = std::max(before[node], before[earlier]);
    }
    for (const std::uint32_t node : std::views::reverse(order_)) {
        for (const std::uint32_t earlier : predecessors(node)) after[earlier] = std::max(after[earlier], after[node]);
        const int distance = hot - std::min(before[node], after[node]);
        nodes_[node].phase =
            static_cast<Phase>(static_cast<int>(Phase::hot) + (after[node] > before[node] ? -distance : distance));
    }
}

/// A variable is set in place, so the later phases read a copy of what it held.
void Graph::copy_old_values() {
    std::vector<Phase> set_in(program_.variables.size(), Phase::cold_after);
    for (const std::uint32_t node : order_)
        if (sets_image(node)) set_in[program_.code[node].imm] = nodes_[node].phase;
    std::map<Word, Ref> copies;
    const std::vector<std::uint32_t> users = std::exchange(order_, {});
    for (const std::uint32_t user : users) {
        const auto old = [&](Ref value) {
            const Word variable = program_[value].imm;
            if (!reads_image(program_, program_[value]) || set_in[variable] >= nodes_[user].phase) return value;
            if (!copies.contains(variable)) copies[variable] = Ref{add_copy(index_of(value), set_in[variable])};
            return copies[variable];
        };
        // A new copy moves the nodes.
        Args args = program_.code[user].args;
        Node node = nodes_[user];
        for (Ref& argument : args) argument = old(argument);
        if (node.awake_if) node.awake_if->flag = old(node.awake_if->flag);
        for (Condition& condition : node.loads_if) condition.flag = old(condition.flag);
        program_.code[user].args = std::move(args);
        nodes_[user] = std::move(node);
        order_.push_back(user);
    }
}

} // namespace replay::kernels::hot_cold
