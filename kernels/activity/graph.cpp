#include "kernels/activity/graph.hpp"

#include "kernels/ir/facts.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace replay::kernels {
namespace {

constexpr std::uint32_t none = UINT32_MAX;
/// How far a register's tree of choices is searched for the branches on which it holds.
constexpr int deepest_hold = 8;
constexpr double least_unwatched_share = 0.01;
/// What it is worth not to watch a flag that changes in every cycle, in instructions.
constexpr double busy_work = 8;
/// Where there are over so many strobes, one with few users is not worth a test in every step.
constexpr std::ptrdiff_t few_strobes = 32;
constexpr std::uint32_t few_uses = 8;

} // namespace

bool Graph::is_junction(const Instruction& instruction) {
    return instruction.flag && (instruction.code == Code::bit_and || instruction.code == Code::bit_or);
}

Graph::Graph(Program program, Profile profile)
    : program_(std::move(program)), profile_(std::move(profile)), nodes_(program_.code.size()), uses_(nodes_.size()) {
    for (const Word base : program_.regions) regions_.emplace(base, regions_.size());
    for (const Samples& pattern : profile_.patterns) shares_.push_back(share_of(pattern));
    for (const Instruction& instruction : program_.code) {
        for (const Ref argument : instruction.args) ++uses_[index_of(argument)];
    }
    if (std::ranges::count(program_.code, Code::strobe, &Instruction::code) > few_strobes)
        least_domain_uses_ = few_uses;
    find_sections();
    find_reads_at_use();
    choose_short_circuits();
    add_effects();
    order_by_demand();
    find_needs();
    order_sets_after_reads();
    copy_conditions();
    extend_profile();
    for (const Section& section : sections_) {
        for (const std::uint32_t node : section.nodes) choose_unwatched(node);
    }
}

std::uint32_t Graph::signal_of(Ref value) const {
    return nodes_[index_of(value)].is_read_at_use ? place_of(program_[value]) : index_of(value);
}

std::uint32_t Graph::place_of(const Instruction& instruction) const {
    if (instruction.code == Code::get || instruction.code == Code::set) return size() + instruction.imm;
    return size() + static_cast<std::uint32_t>(program_.variables.size()) + regions_.at(instruction.imm);
}

boost::container::small_vector<Graph::Read, 8> Graph::reads(std::uint32_t node) const {
    const Instruction& instruction = program_.code[node];
    const Code code = instruction.code;
    boost::container::small_vector<Read, 8> all;
    for (const Condition& condition : nodes_[node].required) all.push_back({signal_of(condition.flag), true});
    for (std::size_t i = 0; i < instruction.args.size(); ++i) {
        const bool watched = (nodes_[node].unwatched >> std::min<std::size_t>(i, 7) & 1) == 0;
        if (program_[instruction.args[i]].code != Code::constant)
            all.push_back({signal_of(instruction.args[i]), watched});
    }
    // Another set of a temporary may undo this one.
    const bool is_undone = code == Code::set && program_.variables[instruction.imm].kind == Variable::Kind::temporary;
    if (code == Code::get || code == Code::load || is_undone) all.push_back({place_of(instruction), true});
    return all;
}

Samples Graph::kept_awake(std::uint32_t node) const {
    if (nodes_[node].unwatched == 0) return {};
    const Instruction& instruction = program_.code[node];
    if (has_value(instruction.code)) return holds({instruction.args[0], nodes_[node].stays_awake_on});
    Samples takes_place = ~Samples();
    for (const Condition& condition : nodes_[node].required) takes_place &= holds(condition);
    return takes_place;
}

Samples Graph::holds(const Condition& condition) const {
    const Samples& set = profile_.patterns[profile_.holds[index_of(condition.flag)]];
    return condition.value ? set : ~set;
}

std::uint32_t Graph::add(Instruction instruction, std::uint32_t section) {
    const bool copies = instruction.code == Code::copy;
    const std::uint32_t source = copies ? index_of(instruction.args[0]) : 0;
    profile_.changes.push_back(copies ? profile_.changes[source] : 0);
    profile_.holds.push_back(copies ? profile_.holds[source] : 0);
    profile_.is_restless.push_back(copies && profile_.is_restless[source]);
    program_.code.push_back(std::move(instruction));
    nodes_.push_back({.section = section});
    return size() - 1;
}

/// The value, in a node that keeps it when its variable is set.
Ref Graph::copied(Ref value, std::uint32_t section) {
    if (!nodes_[index_of(value)].is_read_at_use) return value;
    const Instruction& get = program_[value];
    return Ref{add({.code = Code::copy, .flag = get.flag, .args = {value}, .possible = get.possible}, section)};
}

Condition Graph::plain(Ref flag, bool value) const {
    const Instruction& instruction = program_[flag];
    const bool inverts =
        instruction.flag && instruction.code == Code::bit_xor && program_[instruction.args[1]].code == Code::constant;
    return inverts ? Condition{instruction.args[0], !value} : Condition{flag, value};
}

bool Graph::is_domain(const Condition& condition) const {
    return condition.value && program_[condition.flag].code == Code::strobe &&
           uses_[index_of(condition.flag)] >= least_domain_uses_;
}

/// Within a section, each variable has at most one set, and no get after it.
void Graph::find_sections() {
    sections_.emplace_back();
    std::set<Word> written;
    for (std::uint32_t i = 0; i < size(); ++i) {
        const Instruction& instruction = program_.code[i];
        const Code code = instruction.code;
        const auto start_another = [&] {
            const bool turns = code == Code::cycles || code == Code::next_cycle;
            sections_.push_back({.in_cycle = sections_.back().in_cycle != turns});
            written.clear();
        };
        if ((code == Code::get || code == Code::set) && written.contains(instruction.imm)) start_another();
        if (code == Code::set) written.insert(instruction.imm);
        nodes_[i].section = static_cast<std::uint32_t>(sections_.size() - 1);
        if (!is_loop_mark(code)) continue;
        sections_.back().mark = i;
        start_another();
    }
}

void Graph::find_reads_at_use() {
    std::vector<std::uint32_t> last_use(size());
    std::set<std::pair<Word, std::uint32_t>> sets;
    for (std::uint32_t i = 0; i < size(); ++i) {
        for (const Ref argument : program_.code[i].args)
            last_use[index_of(argument)] = last_use[index_of(plain(argument, true).flag)] = nodes_[i].section;
        if (program_.code[i].code == Code::set) sets.emplace(program_.code[i].imm, nodes_[i].section);
    }
    for (std::uint32_t i = 0; i < size(); ++i) {
        const Instruction& get = program_.code[i];
        if (get.code != Code::get) continue;
        // Only a temporary is set within an inner loop, where a set comes both before and after a use.
        const bool is_temporary = program_.variables[get.imm].kind == Variable::Kind::temporary;
        nodes_[i].is_read_at_use =
            is_temporary ? last_use[i] == nodes_[i].section
                         : sets.lower_bound({get.imm, nodes_[i].section}) == sets.lower_bound({get.imm, last_use[i]});
    }
}

/// The second argument of an `and` or an `or` is needed only if the first does not decide it.
void Graph::choose_short_circuits() {
    std::vector<double> work(size());
    for (std::uint32_t i = 0; i < size(); ++i) {
        Instruction& instruction = program_.code[i];
        if (instruction.args.empty()) continue;
        const auto work_of = [&](Ref value) { return work[index_of(value)] / uses_[index_of(value)]; };
        work[i] = 1;
        for (const Ref argument : instruction.args) work[i] += work_of(argument);
        if (!is_junction(instruction)) continue;
        const auto saved = [&](Ref first, Ref second) {
            const double decides = share({first, instruction.code == Code::bit_or});
            const std::uint32_t index = index_of(second);
            const double busy = shares_[profile_.changes[index]] * (is_restless(index) ? profile_.steps : 1);
            return decides * (work_of(second) + 0.5 + busy_work * busy);
        };
        Args& args = instruction.args;
        if (saved(args[1], args[0]) > saved(args[0], args[1])) std::swap(args[0], args[1]);
    }
}

bool Graph::reaches_hold(Ref value, std::uint32_t set, int depth) const {
    const Instruction& instruction = program_[value];
    const Node& node = nodes_[index_of(value)];
    if (node.is_read_at_use) return instruction.imm == program_.code[set].imm;
    if (instruction.code != Code::select && !is_junction(instruction)) return false;
    if (depth == 0 || uses_[index_of(value)] != 1 || node.section != nodes_[set].section) return false;
    return std::ranges::any_of(std::span(instruction.args).last(2),
                               [&](Ref arm) { return reaches_hold(arm, set, depth - 1); });
}

/// Replaces a set with one for each branch of its value on which the variable does not hold.
void Graph::add_sets(std::uint32_t set) {
    const Word variable = program_.code[set].imm;
    const std::uint32_t section = nodes_[set].section;
    const auto is_strobe = [&](const Condition& condition) { return program_[condition.flag].code == Code::strobe; };
    std::vector<std::pair<Ref, std::vector<Condition>>> branches{{program_.code[set].args[0], {}}};
    const std::size_t first = sections_[section].nodes.size();
    std::vector<Ref> avoided; // The strobes without which some set takes effect.
    while (!branches.empty()) {
        const auto [value, path] = std::move(branches.back());
        branches.pop_back();
        const Instruction choice = program_[value];
        const int depth = deepest_hold - static_cast<int>(path.size());
        const auto branch = [&](Ref flag, bool taken, Ref arm) {
            // The cases of a `case` exclude each other, so each needs only its own condition.
            std::vector<Condition> longer = path;
            const Condition last = plain(flag, taken);
            const Facts facts(program_, std::array{last});
            // What comes before a strobe stays, as only that wakes the set when another has taken its place.
            auto free = longer.begin();
            if (program_.has_strobes) free = std::ranges::find_if(longer, is_strobe);
            if (free != longer.end() && is_strobe(*free)) ++free;
            const auto follows = [&](const Condition& other) { return facts.decide(other.flag) == other.value; };
            longer.erase(std::remove_if(free, longer.end(), follows), longer.end());
            longer.push_back(last);
            branches.emplace_back(arm, std::move(longer));
        };
        if (!reaches_hold(value, set, depth)) {
            const std::uint32_t node =
                add({.code = Code::set, .imm = variable, .args = {copied(value, section)}}, section);
            nodes_[node].required = path;
            for (const Condition& condition : path)
                if (is_strobe(condition) && !condition.value) avoided.push_back(condition.flag);
            sections_[section].nodes.push_back(node);
        } else if (choice.code == Code::select) {
            branch(choice.args[0], false, choice.args[2]);
            branch(choice.args[0], true, choice.args[1]);
        } else if (choice.code != Code::get) {
            const std::size_t held = reaches_hold(choice.args[1], set, depth - 1) ? 1 : 0;
            const bool deciding = choice.code == Code::bit_or;
            branch(choice.args[1 - held], !deciding, choice.args[held]);
            branch(choice.args[1 - held], deciding, Ref{add({Code::constant, true, Word{deciding}}, section)});
        }
    }
    for (const std::uint32_t node : std::span(sections_[section].nodes).subspan(first)) {
        std::vector<Condition>& required = nodes_[node].required;
        const auto strobe = std::ranges::find_if(required, is_strobe);
        if (strobe == required.end() || !is_domain(*strobe) || std::ranges::count(avoided, strobe->flag) != 0) continue;
        nodes_[node].domain = strobe->flag;
        required.erase(strobe);
    }
}

/// Gives a store or an emit its flag as conditions, and as a domain if that flag implies one.
void Graph::require(std::uint32_t effect, Ref flag) {
    constexpr std::size_t deepest = 6;
    Node& node = nodes_[effect];
    const auto find_domain = [&](const auto& again, Ref part) -> bool {
        if (is_domain({part, true})) return node.domain = part, true;
        const Instruction& both = program_[part];
        for (std::size_t i = 0; both.code == Code::bit_and && node.required.size() < deepest && i < 2; ++i) {
            node.required.push_back(plain(both.args[1 - i], true));
            if (again(again, both.args[i])) return true;
            node.required.pop_back();
        }
        return false;
    };
    if (!program_.has_strobes || !find_domain(find_domain, flag)) node.required = {plain(flag, true)};
    std::ranges::reverse(node.required);
}

/// Lists each section's stores and emits, and after them its sets.
void Graph::add_effects() {
    struct Place {
        std::uint32_t last_write = none;
        std::vector<std::uint32_t> reads;
    };
    std::map<std::pair<std::uint32_t, Word>, Place> places;
    std::vector<std::uint32_t> sets;
    for (std::uint32_t i = 0, count = size(); i < count; ++i) {
        const Code code = program_.code[i].code;
        const std::uint32_t section = nodes_[i].section;
        if (code == Code::set) sets.push_back(i);
        if (code == Code::repeat || code == Code::next_cycle) {
            const Ref flag = copied(program_.code[i].args[0], section);
            program_.code[i].args[0] = flag;
        }
        if (code != Code::load && code != Code::store && code != Code::emit) continue;
        Place& place = places[{section, code == Code::emit ? none : program_.code[i].imm}];
        if (place.last_write != none) nodes_[i].after.push_back(place.last_write);
        if (code == Code::load) {
            place.reads.push_back(i);
            continue;
        }
        nodes_[i].after.insert(nodes_[i].after.end(), place.reads.begin(), place.reads.end());
        place = {.last_write = i};
        sections_[section].nodes.push_back(i);
        const Ref flag = program_.code[i].args[0];
        if (program_[flag].code == Code::constant) continue;
        require(i, flag);
        const Ref always{add({.code = Code::constant, .flag = true, .imm = 1}, section)};
        program_.code[i].args[0] = always;
    }
    for (const std::uint32_t set : sets) add_sets(set);
}

/// Lists the nodes that the effects need before them, each condition ahead of what it decides on.
void Graph::order_by_demand() {
    std::vector<bool> placed(size());
    std::vector<std::vector<std::uint32_t>> orders(sections_.size());
    const auto sources = [&](std::uint32_t node) {
        boost::container::small_vector<std::uint32_t, 16> all;
        if (nodes_[node].domain) all.push_back(index_of(*nodes_[node].domain));
        for (const Condition& condition : nodes_[node].required) all.push_back(index_of(condition.flag));
        for (const Ref argument : program_.code[node].args) all.push_back(index_of(argument));
        return all;
    };
    const auto place = [&](std::uint32_t wanted) {
        for (std::vector<std::uint32_t> path{wanted}; !path.empty();) {
            const std::uint32_t node = path.back();
            const bool is_node = !nodes_[node].is_read_at_use && program_.code[node].code != Code::constant;
            if (placed[node] || !is_node) {
                path.pop_back();
                placed[node] = true;
                continue;
            }
            auto first = sources(node);
            first.insert(first.end(), nodes_[node].after.begin(), nodes_[node].after.end());
            first.erase(
                std::remove_if(first.begin(), first.end(), [&](std::uint32_t source) { return placed[source]; }),
                first.end());
            path.insert(path.end(), first.rbegin(), first.rend());
            if (!first.empty()) continue;
            placed[node] = true;
            orders[nodes_[node].section].push_back(node);
        }
    };
    for (const Section& section : sections_) {
        for (const std::uint32_t effect : std::views::reverse(section.nodes))
            std::ranges::for_each(sources(effect), place);
        if (section.mark) std::ranges::for_each(sources(*section.mark), place);
    }
    for (const Section& section : sections_) std::ranges::for_each(section.nodes, place);
    positions_.resize(size());
    for (std::uint32_t section = 0, position = 0; section < sections_.size(); ++section) {
        sections_[section].nodes = std::move(orders[section]);
        for (const std::uint32_t node : sections_[section].nodes) positions_[node] = ++position;
    }
}

/// A node that is not needed in any cycle in which a set takes effect may as well see the new value.
void Graph::order_sets_after_reads() {
    for (const Section& section : sections_) {
        std::map<Word, std::vector<std::uint32_t>> readers;
        for (const std::uint32_t node : section.nodes) {
            const Instruction& instruction = program_.code[node];
            if (instruction.code == Code::get) readers[instruction.imm].push_back(node);
            for (const Ref argument : instruction.args) {
                if (nodes_[index_of(argument)].is_read_at_use) readers[program_[argument].imm].push_back(node);
            }
            if (instruction.code != Code::set) continue;
            const Facts facts(program_, nodes_[node].required);
            const auto is_excluded = [&](const Condition& condition) {
                return facts.decide(condition.flag) == !condition.value;
            };
            for (const std::uint32_t reader : readers[instruction.imm]) {
                if (std::ranges::none_of(nodes_[reader].needed, is_excluded)) nodes_[node].after.push_back(reader);
            }
        }
    }
}

/// A condition may be tested after its variable has been set, so it is read into a node first.
void Graph::copy_conditions() {
    for (std::uint32_t section = 0; section < sections_.size(); ++section) {
        std::vector<std::uint32_t>& order = sections_[section].nodes;
        std::map<Word, Ref> copies;
        const auto copy = [&](Condition condition) {
            if (!nodes_[index_of(condition.flag)].is_read_at_use) return condition;
            const Word variable = program_[condition.flag].imm;
            if (!copies.contains(variable)) copies.emplace(variable, copied(condition.flag, section));
            return Condition{copies.at(variable), condition.value};
        };
        for (const std::uint32_t node : order) {
            for (const auto list : {&Node::required, &Node::needed}) {
                std::vector<Condition> conditions = nodes_[node].*list;
                std::ranges::transform(conditions, conditions.begin(), copy);
                nodes_[node].*list = std::move(conditions);
            }
        }
        for (const std::uint32_t node : order) {
            const Instruction& instruction = program_.code[node];
            if (instruction.code == Code::set && copies.contains(instruction.imm))
                nodes_[node].after.push_back(index_of(copies.at(instruction.imm)));
        }
        const auto nodes = copies | std::views::values | std::views::transform(index_of);
        order.insert(order.begin(), nodes.begin(), nodes.end());
    }
}

/// A busy signal that is seldom chosen should not wake what chooses it.
void Graph::choose_unwatched(std::uint32_t index) {
    const Instruction& instruction = program_.code[index];
    Node& node = nodes_[index];
    const auto try_for = [&](std::size_t argument, bool value) {
        if (node.unwatched != 0) return;
        node.unwatched = 1U << argument;
        node.stays_awake_on = value;
        const Samples& busy = changes(signal_of(instruction.args[argument]));
        const Samples awake = kept_awake(index);
        const double repeats = is_restless(signal_of(instruction.args[argument])) ? profile_.steps : 1;
        if (repeats * share_of(busy & ~awake) <= 2 * share_of(awake & ~busy) + least_unwatched_share)
            node.unwatched = 0;
    };
    if (instruction.code == Code::store || instruction.code == Code::emit) node.unwatched = UINT8_MAX;
    if (instruction.code == Code::set) try_for(0, true);
    if (is_junction(instruction)) try_for(1, instruction.code == Code::bit_and);
    if (instruction.code != Code::select) return;
    const bool rarer = share({instruction.args[0], true}) < 0.5;
    try_for(rarer ? 1 : 2, rarer);
}

void Graph::extend_profile() {
    profile_.changes.resize(signals());
    profile_.is_restless.resize(signals());
    for (std::uint32_t i = 0; i < size(); ++i) {
        const Instruction& instruction = program_.code[i];
        if (instruction.code != Code::get && instruction.code != Code::store) continue;
        const std::uint32_t place = place_of(instruction);
        if (is_restless(i)) profile_.is_restless[place] = true;
        const Samples either = changes(place) | changes(i);
        if (either == changes(place)) continue;
        profile_.changes[place] = either == changes(i) ? profile_.changes[i] : profile_.patterns.size();
        if (either != changes(i)) profile_.patterns.push_back(either);
    }
}

} // namespace replay::kernels
