#include "kernels/ir/split.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace replay::kernels {
namespace {

constexpr std::uint32_t absent = UINT32_MAX;

bool sets_image(const Program& program, const Instruction& instruction) {
    return instruction.code == Code::set && program.variables[instruction.imm].kind != Variable::Kind::temporary;
}

std::uint32_t add(Program& program, Instruction instruction) {
    program.code.push_back(std::move(instruction));
    return static_cast<std::uint32_t>(program.code.size() - 1);
}

/// Two variables may swap, so a set never takes its value straight from the image.
void copy_before_setting(Program& program) {
    std::vector<std::uint32_t> order;
    std::vector<std::uint32_t> sets;
    const auto count = static_cast<std::uint32_t>(program.code.size());
    for (std::uint32_t i = 0; i < count; ++i) {
        if (!sets_image(program, program.code[i])) {
            if (program.code[i].code == Code::next_cycle) order.insert(order.end(), sets.begin(), sets.end());
            if (program.code[i].code == Code::next_cycle) sets.clear();
            order.push_back(i);
            continue;
        }
        const Ref value = program.code[i].args[0];
        if (reads_image(program, program[value])) {
            if (program[value].imm == program.code[i].imm) continue;
            order.push_back(add(program, {.code = Code::copy, .flag = program[value].flag, .args = {value}}));
            program.code[i].args[0] = static_cast<Ref>(order.back());
        }
        sets.push_back(i);
    }
    order.insert(order.end(), sets.begin(), sets.end());
    reorder(program, order);
}

/// Each set stands at the end of its section, and goes back to the first place outside all guards and inner loops at
/// which its value is there and the old one is done with.
void hoist_sets(Program& program) {
    const auto count = static_cast<std::uint32_t>(program.code.size());
    std::vector<std::uint32_t> last_use(program.variables.size());
    std::vector<std::vector<std::uint32_t>> sets_after(count);
    std::uint32_t section = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
        const Instruction& instruction = program.code[i];
        if (instruction.code == Code::cycles || instruction.code == Code::next_cycle) section = i;
        for (const Ref argument : instruction.args) {
            if (reads_image(program, program[argument])) last_use[program[argument].imm] = i;
        }
        if (sets_image(program, instruction))
            sets_after[std::max({section, last_use[instruction.imm], index_of(instruction.args[0])})].push_back(i);
    }
    std::vector<std::uint32_t> order;
    std::vector<std::uint32_t> ready;
    int depth = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
        const Code code = program.code[i].code;
        if (!sets_image(program, program.code[i])) order.push_back(i);
        if (code == Code::guard || code == Code::loop) ++depth;
        if (code == Code::guard_end || code == Code::repeat) --depth;
        ready.insert(ready.end(), sets_after[i].begin(), sets_after[i].end());
        if (depth != 0) continue;
        order.insert(order.end(), ready.begin(), ready.end());
        ready.clear();
    }
    reorder(program, order);
}

/// For each loop mark, whether its loop is too large to stay within a part.
std::vector<bool> find_large_loops(const Program& program, std::uint32_t most_small) {
    std::vector<bool> large(program.code.size());
    std::vector<std::uint32_t> open;
    for (std::uint32_t i = 0; i < program.code.size(); ++i) {
        const Code code = program.code[i].code;
        if (code == Code::loop || code == Code::cycles) open.push_back(i);
        if (code != Code::repeat && code != Code::next_cycle) continue;
        large[i] = large[open.back()] = code == Code::next_cycle || i - open.back() > most_small;
        open.pop_back();
    }
    return large;
}

class Cutter {
public:
    Cutter(Program& program, std::uint32_t size) : program_(program), size_(size) {}

    std::vector<std::uint32_t> cut(const std::vector<bool>& large) {
        int small_loops = 0;
        for (std::uint32_t i = 0; i < large.size(); ++i) {
            const Instruction instruction = program_.code[i];
            const bool takes_place = instruction.code != Code::constant && !reads_image(program_, instruction);
            if (large[i]) {
                close();
            } else if (takes_place) {
                if (filled_ != absent && filled_ >= size_ && small_loops == 0 && instruction.code != Code::guard_end)
                    close();
                if (filled_ == absent) open();
                filled_ += 1 + static_cast<std::uint32_t>(instruction.args.size() / 4);
                if (instruction.code == Code::loop) ++small_loops;
                if (instruction.code == Code::repeat) --small_loops;
            }
            order_.push_back(i);
            if (instruction.code == Code::guard) guards_.push_back(instruction);
            if (instruction.code == Code::guard_end) guards_.pop_back();
        }
        close();
        return std::move(order_);
    }

private:
    void open() {
        order_.push_back(add(program_, {.code = Code::part}));
        for (const Instruction& guard : guards_) order_.push_back(add(program_, guard));
        filled_ = 0;
    }

    void close() {
        if (filled_ == absent) return;
        for (const Instruction& guard : std::views::reverse(guards_))
            order_.push_back(add(program_, {.code = Code::guard_end, .imm = guard.imm, .args = guard.args}));
        order_.push_back(add(program_, {.code = Code::part_end}));
        filled_ = absent;
    }

    Program& program_;
    std::uint32_t size_;
    std::uint32_t filled_ = absent; ///< While a part is open.
    std::vector<Instruction> guards_;
    std::vector<std::uint32_t> order_;
};

bool combines_flags(const Program& program, const Instruction& instruction) {
    if (instruction.code == Code::set) return program.variables[instruction.imm].flag;
    return instruction.flag && std::ranges::all_of(instruction.args, [&](Ref ref) { return program[ref].flag; });
}

/// Numbers the phases of a run of instructions from its end: even for flags, odd for words. Each instruction goes as
/// late as it can, which leaves few words to pass from one phase to another.
class Phases {
public:
    Phases(const Program& program, std::uint32_t first, std::uint32_t end) : program_(program), phases_(end - first) {
        for (std::uint32_t i = end; i-- > first;) {
            const Instruction& instruction = program.code[i];
            if (instruction.code == Code::constant || reads_image(program, instruction)) {
                phases_[i - first] = absent;
                continue;
            }
            std::uint32_t& phase = phases_[i - first];
            const std::vector<Access> accesses = accesses_of(instruction);
            for (const Access& access : accesses)
                phase = std::max({phase, access.place->written, access.writes ? access.place->read : 0});
            if ((phase % 2 == 0) != combines_flags(program, instruction)) ++phase;
            for (const Access& access : accesses) {
                std::uint32_t& latest = access.writes ? access.place->written : access.place->read;
                latest = std::max(latest, phase);
            }
            for (const Ref argument : instruction.args) {
                if (index_of(argument) < first) continue;
                phases_[index_of(argument) - first] = std::max(phases_[index_of(argument) - first], phase);
            }
        }
    }

    /// By position in the run. What takes no place has `absent`.
    const std::vector<std::uint32_t>& phases() const { return phases_; }

private:
    /// The highest phases of the later instructions that touch something.
    struct Place {
        std::uint32_t read = 0;
        std::uint32_t written = 0;
    };
    struct Access {
        Place* place;
        bool writes;
    };

    std::vector<Access> accesses_of(const Instruction& instruction) {
        std::vector<Access> accesses;
        for (const Ref argument : instruction.args) {
            if (reads_image(program_, program_[argument]))
                accesses.push_back({&variables_[program_[argument].imm], false});
        }
        const Code code = instruction.code;
        if (code == Code::get || code == Code::set)
            accesses.push_back({&variables_[instruction.imm], code == Code::set});
        else if (code == Code::load || code == Code::store)
            accesses.push_back({&regions_[instruction.imm], code == Code::store});
        else if (!has_value(code))
            accesses.push_back({&rings_, true});
        return accesses;
    }

    const Program& program_;
    std::vector<std::uint32_t> phases_;
    std::map<Word, Place> variables_;
    std::map<Word, Place> regions_;
    Place rings_;
};

void add_phases(Program& program, std::uint32_t first, std::uint32_t end, std::vector<std::uint32_t>& order) {
    std::map<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> by_phase;
    const Phases phases(program, first, end);
    for (std::uint32_t i = first; i < end; ++i) by_phase[phases.phases()[i - first]].push_back(i);
    for (const auto& [phase, instructions] : by_phase) {
        if (phase != absent) order.push_back(add(program, {.code = Code::part, .imm = Word{phase % 2 == 0}}));
        order.insert(order.end(), instructions.begin(), instructions.end());
        if (phase != absent) order.push_back(add(program, {.code = Code::part_end}));
    }
}

} // namespace

void split(Program& program, std::uint32_t size, bool all_loops_are_large) {
    copy_before_setting(program);
    hoist_sets(program);
    reorder(program, Cutter(program, size).cut(find_large_loops(program, all_loops_are_large ? 0 : size / 2)));
}

void split_in_phases(Program& program, std::uint32_t size) {
    copy_before_setting(program);
    hoist_sets(program);
    std::vector<std::uint32_t> order;
    const auto count = static_cast<std::uint32_t>(program.code.size());
    for (std::uint32_t first = 0, i = 0; i <= count; ++i) {
        const Code code = i < count ? program.code[i].code : Code::constant;
        const bool is_mark = is_loop_mark(code) || code == Code::guard || code == Code::guard_end;
        if (!is_mark && i < count && i - first < size) continue;
        add_phases(program, first, i, order);
        if (is_mark) order.push_back(i);
        first = is_mark ? i + 1 : i;
    }
    reorder(program, order);
}

} // namespace replay::kernels
