#include "kernels/partition/turn.hpp"

#include "state/image/layout.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace replay::kernels {
namespace {

constexpr Word line_words = 16;
constexpr std::size_t most_export_conditions = 3;

/// Whether it does no harm with an argument that is out of date.
bool takes_any_value(Code code) {
    return code != Code::load && code != Code::load_rom && code != Code::load_input && code != Code::divide &&
           code != Code::remainder && code != Code::divide64;
}

} // namespace

Turn::Turn(const Program& program, std::uint32_t largest_export)
    : program_(program), largest_export_(static_cast<float>(largest_export)), setters_(program.code.size(), none),
      is_in_loop_(program.code.size()), sizes_(program.code.size()), lines_(program.code.size()),
      is_serial_(program.code.size()), is_in_tail_(program.code.size()) {
    end_ = static_cast<std::uint32_t>(std::ranges::find(program.code, Code::next_cycle, &Instruction::code) -
                                      program.code.begin());
    link_temporaries();
    find_sizes();
    find_serial();
    claim_lines();
    find_tasks();
}

boost::container::small_vector<std::uint32_t, 6> Turn::sources(std::uint32_t index) const {
    boost::container::small_vector<std::uint32_t, 6> all;
    for (const Ref argument : program_.code[index].args) all.push_back(index_of(argument));
    if (setters_[index] != none) all.push_back(setters_[index]);
    if (!is_in_loop_[index]) return all;
    while (program_.code[--index].code == Code::constant) continue;
    all.push_back(index);
    return all;
}

bool Turn::is_register_set(const Instruction& instruction) const {
    return instruction.code == Code::set && program_.variables[instruction.imm].kind != Variable::Kind::temporary;
}

Word Turn::line_of(const Instruction& access) const { return program_.variables[access.imm].offset / line_words; }

void Turn::link_temporaries() {
    std::vector<std::uint32_t> last_sets(program_.variables.size(), none);
    std::vector<Word> set_in_loop;
    for (std::uint32_t i = 0, depth = 0; i < program_.code.size(); ++i) {
        const Instruction& instruction = program_.code[i];
        is_in_loop_[i] = depth != 0 && instruction.code != Code::constant; // A constant outlasts its loop.
        if (instruction.code == Code::get) setters_[i] = last_sets[instruction.imm];
        if (instruction.code == Code::set && !is_register_set(instruction)) {
            last_sets[instruction.imm] = i;
            if (depth != 0) set_in_loop.push_back(instruction.imm);
        }
        if (instruction.code == Code::loop) ++depth;
        if (instruction.code != Code::repeat || --depth != 0) continue;
        for (const Word variable : set_in_loop) last_sets[variable] = i;
        set_in_loop.clear();
    }
}

void Turn::find_sizes() {
    std::vector<std::uint32_t> uses(program_.code.size());
    for (std::uint32_t i = 0; i < program_.code.size(); ++i)
        for (const std::uint32_t source : sources(i)) ++uses[source];
    for (std::uint32_t i = 0; i < program_.code.size(); ++i) {
        const Instruction& instruction = program_.code[i];
        if (instruction.code == Code::constant) continue;
        if (instruction.code == Code::load) lines_[i] = instruction.imm / line_words;
        float largest = 0;
        sizes_[i] = 1;
        for (const std::uint32_t source : sources(i)) {
            const float share = sizes_[source] / static_cast<float>(uses[source]);
            sizes_[i] += share;
            if (share > largest) largest = share, lines_[i] = lines_[source];
        }
        if (instruction.code == Code::get || is_register_set(instruction)) lines_[i] = line_of(instruction);
    }
}

/// What the design's own registers need, as against the lane's status and what a program of steps keeps.
std::vector<bool> Turn::find_register_logic() const {
    std::vector<bool> found(program_.code.size());
    for (std::uint32_t i = end_; i-- > 0;) {
        const Instruction& instruction = program_.code[i];
        if (is_register_set(instruction)) {
            const Word offset = program_.variables[instruction.imm].offset;
            found[i] = offset >= image_word::ring_count(0) && (!program_.steps || offset < program_.steps->kept);
        }
        if (found[i])
            for (const std::uint32_t source : sources(i)) found[source] = true;
    }
    return found;
}

void Turn::find_serial() {
    const std::vector<bool> is_register_logic = find_register_logic();
    std::set<Word> stored;
    for (std::uint32_t i = 0, loop_start = 0; i < program_.code.size(); ++i) {
        const Instruction& instruction = program_.code[i];
        const Code code = instruction.code;
        if (code == Code::store) stored.insert(instruction.imm);
        if (code == Code::constant) continue;
        if (!is_in_loop_[i]) loop_start = i;
        is_serial_[i] = i >= end_ || code == Code::store || code == Code::emit ||
                        (code == Code::load && stored.contains(instruction.imm)) ||
                        (!is_register_logic[i] && sizes_[i] > largest_export_) ||
                        std::ranges::any_of(sources(i), [&](std::uint32_t source) { return is_serial_[source]; });
        // Its next turn comes after what this one has stored.
        for (; code == Code::repeat && is_serial_[i] && loop_start < i; ++loop_start)
            is_serial_[loop_start] = program_.code[loop_start].code != Code::constant;
    }
}

void Turn::claim_lines() {
    std::set<Word> claimed;
    for (std::uint32_t i = 0; i < program_.code.size(); ++i) {
        const Instruction& set = program_.code[i];
        // The identity is stored to as well.
        if (is_register_set(set) && (is_serial_[i] || program_.variables[set.imm].offset < image_word::ring_count(0)))
            claimed.insert(line_of(set));
    }
    for (std::uint32_t i = 0; i < program_.code.size(); ++i)
        if (is_register_set(program_.code[i]) && claimed.contains(line_of(program_.code[i]))) is_serial_[i] = true;
}

/// The small cones that read no register of a partition, and that the tail may as well compute itself.
std::vector<bool> Turn::find_local() const {
    std::vector<bool> is_partitioned(program_.variables.size());
    for (std::uint32_t i = 0; i < end_; ++i)
        if (is_register_set(program_.code[i]) && !is_serial_[i]) is_partitioned[program_.code[i].imm] = true;
    std::vector<bool> found(program_.code.size());
    for (std::uint32_t i = 0; i < program_.code.size(); ++i) {
        const Instruction& instruction = program_.code[i];
        found[i] =
            instruction.code == Code::constant ||
            (sizes_[i] <= largest_export_ && (instruction.code != Code::get || !is_partitioned[instruction.imm]) &&
             std::ranges::all_of(sources(i), [&](std::uint32_t source) { return found[source]; }));
    }
    return found;
}

/// Adds to a user's own conditions the one under which it looks at this source, if a partition can compute that.
Turn::Conditions Turn::conditions_of_use(std::uint32_t user, std::uint32_t source, Conditions conditions) const {
    const Instruction& instruction = program_.code[user];
    const Args& args = instruction.args;
    if (is_in_loop_[user] || !takes_any_value(instruction.code)) return {};
    const auto is_only = [&](std::size_t position) {
        return index_of(args[position]) == source && std::ranges::count(args, Ref{source}) == 1;
    };
    std::optional<Condition> added;
    if (instruction.code == Code::store || instruction.code == Code::emit) {
        if (index_of(args[0]) != source) added = {args[0], true};
    } else if (instruction.code == Code::select) {
        if (is_only(1) || is_only(2)) added = {args[0], is_only(1)};
    } else if (instruction.flag && (instruction.code == Code::bit_and || instruction.code == Code::bit_or)) {
        if (is_serial_[source]) added = {args[is_only(0) ? 1 : 0], instruction.code == Code::bit_and};
    }
    if (added && !is_serial_[index_of(added->flag)] && program_[added->flag].code != Code::constant &&
        conditions.size() < most_export_conditions && std::ranges::count(conditions, *added) == 0)
        conditions.push_back(*added);
    return conditions;
}

void Turn::find_tasks() {
    const std::vector<bool> is_local = find_local();
    std::unordered_map<std::uint32_t, Conditions> wanted;
    for (auto i = static_cast<std::uint32_t>(program_.code.size()); i-- > 0;) {
        const Instruction& instruction = program_.code[i];
        if (is_register_set(instruction) && !is_serial_[i]) tasks_.push_back({.instruction = i, .line = lines_[i]});
        auto entry = wanted.extract(i);
        if (!entry && (!is_serial_[i] || has_value(instruction.code))) continue;
        const Conditions conditions = entry ? entry.mapped() : Conditions();
        if (!is_serial_[i] && !is_local[i] && has_value(instruction.code) && !is_in_loop_[i]) {
            tasks_.push_back({.instruction = i, .conditions = conditions, .line = lines_[i]});
            continue;
        }
        is_in_tail_[i] = true;
        for (const std::uint32_t source : sources(i)) {
            const Conditions own = conditions_of_use(i, source, conditions);
            Conditions& common = wanted.try_emplace(source, own).first->second;
            const auto is_lost = [&](const Condition& condition) { return std::ranges::count(own, condition) == 0; };
            common.erase(std::remove_if(common.begin(), common.end(), is_lost), common.end());
        }
    }
    std::ranges::reverse(tasks_);
    std::ranges::stable_sort(tasks_, {}, &Task::line);
}

} // namespace replay::kernels
