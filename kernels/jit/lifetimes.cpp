#include "kernels/jit/lifetimes.hpp"

#include <algorithm>
#include <numeric>

namespace replay::kernels {
namespace {

/// In instructions. A copy of a variable would seldom keep its register for longer.
constexpr std::uint32_t soon = 48;

/// The arguments whose values it needs.
std::span<const Ref> operands(const Instruction& instruction) {
    const std::span<const Ref> all(instruction.args.data(), instruction.args.size());
    if (instruction.code == Code::guard_end) return {};
    return instruction.code == Code::guard ? all.first(1) : all;
}

bool is_zero(const Instruction& instruction) { return instruction.code == Code::constant && instruction.imm == 0; }

/// Whether the processor has an instruction, or a condition code, for a user together with this argument.
bool can_fold(const Program& program, const Instruction& user, std::size_t position) {
    const Instruction& argument = program[user.args[position]];
    if (argument.code == Code::load) return program[argument.args[0]].code == Code::constant;
    const bool is_test = is_comparison(argument) || is_inversion(program, argument);
    // Only one of its arguments, as the other must hide what lies above the lowest bit.
    if (user.flag && user.code == Code::bit_and) return is_test && (position == 1 || !can_fold(program, user, 1));
    if (position != 0) return false;
    if (user.code == Code::equal) return argument.code == Code::bit_and && is_zero(program[user.args[1]]);
    if (user.code == Code::set) {
        if (argument.code < Code::bit_and || argument.code > Code::add) return false;
        const Instruction& old = program[argument.args[0]];
        return old.code == Code::get && old.imm == user.imm;
    }
    const bool branches = user.code == Code::guard || user.code == Code::select || is_inversion(program, user);
    return branches && is_test;
}

} // namespace

bool is_seldom_entered(const Program& program, const Instruction& guard) {
    return guard.args.size() == 2 && program[guard.args[1]].imm != guard.imm;
}

bool is_inversion(const Program& program, const Instruction& instruction) {
    if (!instruction.flag || instruction.code != Code::bit_xor) return false;
    const Instruction& other = program[instruction.args[1]];
    return other.code == Code::constant && other.imm == 1;
}

bool is_comparison(const Instruction& instruction) {
    return instruction.code >= Code::equal && instruction.code <= Code::signed_less;
}

Lifetimes::Lifetimes(const Program& program)
    : program_(program), values_(program.code.size()), written_at_(program.code.size()),
      words_(program.variables.size(), no_position) {
    choose_folds();
    find_last_uses();
    choose_reads();
    place_scratch();
}

/// Nothing folds across an effect or a branch, so what it reads is still there at its user.
void Lifetimes::choose_folds() {
    const auto size = static_cast<std::uint32_t>(program_.code.size());
    std::vector<std::uint32_t> uses(size);
    std::vector<std::uint32_t> run_starts(size);
    for (std::uint32_t i = 0, start = 0; i < size; ++i) {
        for (const Ref argument : operands(program_.code[i])) ++uses[index_of(argument)];
        run_starts[i] = start;
        if (!has_value(program_.code[i].code)) start = i + 1;
    }
    std::iota(written_at_.begin(), written_at_.end(), 0);
    for (std::uint32_t i = size; i-- > 0;) {
        const Instruction& user = program_.code[i];
        if (user.code == Code::constant || (has_value(user.code) && uses[i] == 0)) {
            values_[i].form = Form::folded;
            written_at_[i] = no_position;
            for (const Ref argument : user.args) --uses[index_of(argument)];
            continue;
        }
        for (std::size_t position = 0; position < operands(user).size(); ++position) {
            const std::uint32_t argument = index_of(user.args[position]);
            if (uses[argument] != 1 || argument < run_starts[i] || !can_fold(program_, user, position)) continue;
            // A conjunction that is folded itself is a single instruction.
            if (user.flag && user.code == Code::bit_and && values_[i].form == Form::folded) continue;
            // The get of an update in place must be of the variable as it is now.
            if (user.code == Code::set && index_of(program_.code[argument].args[0]) < run_starts[i]) continue;
            values_[argument].form = Form::folded;
            written_at_[argument] = written_at_[i];
        }
    }
}

void Lifetimes::find_last_uses() {
    std::vector<std::uint32_t> open;
    for (std::uint32_t i = 0; i < values_.size(); ++i) {
        const Code code = program_.code[i].code;
        if (code == Code::guard || code == Code::loop) open.push_back(i);
        if (code != Code::guard_end && code != Code::repeat) continue;
        values_[open.back()].last = i;
        open.pop_back();
    }
    for (std::uint32_t i = 0; i < values_.size(); ++i) {
        const Instruction& user = program_.code[i];
        if (user.code == Code::loop) open.push_back(i);
        for (const Ref argument : written_at_[i] == no_position ? std::span<const Ref>() : operands(user)) {
            // A value from before a loop is needed in every turn of it.
            const auto entered = std::ranges::upper_bound(open, index_of(argument));
            std::uint32_t& last = values_[index_of(argument)].last;
            last = std::max(last, entered == open.end() ? written_at_[i] : values_[*entered].last);
        }
        if (user.code == Code::repeat) open.pop_back();
    }
}

void Lifetimes::choose_reads() {
    std::vector<std::uint32_t> next_set(program_.variables.size(), no_position);
    std::vector<std::uint32_t> next_get(program_.variables.size(), no_position);
    for (auto i = static_cast<std::uint32_t>(values_.size()); i-- > 0;) {
        const Instruction& instruction = program_.code[i];
        const bool reads = instruction.code == Code::get && values_[i].form != Form::folded;
        if (!reads && instruction.code != Code::set) continue;
        const std::uint32_t get = next_get[instruction.imm];
        if (get < next_set[instruction.imm] && get - i < soon) values_[i].rereads = values_[get].rereads == 0 ? 1 : 2;
        if (reads && values_[i].last <= next_set[instruction.imm]) values_[i].form = Form::in_place;
        (reads ? next_get : next_set)[instruction.imm] = i;
    }
}

/// What the busy code names lies together, in the order of its use, so that it fills few lines of the cache.
void Lifetimes::place_scratch() {
    struct Item {
        std::uint32_t* word;
        std::uint32_t layer;
        std::uint32_t busy_uses = 0;
    };
    std::vector<Item> items;
    std::vector<std::uint32_t> item_of(words_.size(), no_position);
    std::vector<std::uint32_t> guards;
    std::uint32_t layer = 0;
    std::size_t most_arguments = 0;
    for (std::uint32_t i = 0; i < values_.size(); ++i) {
        const Instruction& instruction = program_.code[i];
        const Code code = instruction.code;
        if (code == Code::guard) guards.push_back(i);
        if (code == Code::guard || code == Code::guard_end)
            if (is_seldom_entered(program_, program_.code[guards.back()])) layer += code == Code::guard ? 1 : -1;
        if (code == Code::guard_end) guards.pop_back();
        if (code == Code::emit) most_arguments = std::max(most_arguments, instruction.args.size());
        if (has_value(code) && values_[i].form == Form::computed && !guards.empty() &&
            values_[i].last > values_[guards.back()].last)
            items.push_back({&values_[i].home, layer});
        if ((code != Code::get && code != Code::set) ||
            program_.variables[instruction.imm].kind != Variable::Kind::temporary)
            continue;
        if (item_of[instruction.imm] == no_position) {
            item_of[instruction.imm] = static_cast<std::uint32_t>(items.size());
            items.push_back({&words_[instruction.imm], layer});
        }
        Item& item = items[item_of[instruction.imm]];
        item.layer = std::min(item.layer, layer);
        item.busy_uses += layer == 0 ? 1 : 0;
    }
    std::vector<Item> busiest(std::min<std::size_t>(near_words, items.size()));
    std::ranges::partial_sort_copy(items, busiest, std::greater(), &Item::busy_uses, &Item::busy_uses);
    std::ranges::stable_sort(items, {}, &Item::layer);
    for (const std::vector<Item>* list : {&busiest, &items})
        for (const Item& item : *list)
            if (*item.word == no_position) *item.word = scratch_words_++;
    arguments_ = scratch_words_;
    scratch_words_ += static_cast<std::uint32_t>(most_arguments);
}

} // namespace replay::kernels
