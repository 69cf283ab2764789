#include "kernels/activity/profile.hpp"

#include "kernels/activity/trial_lane.hpp"
#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <random>
#include <unordered_map>
#include <utility>

namespace replay::kernels {
namespace {

/// A trial takes about as long as this many cycles in which every instruction runs, or until the last cycle.
constexpr std::uint64_t most_full_cycles = 1200;
constexpr std::uint32_t last_cycle = 20'000;

/// A set of instructions.
class Row {
public:
    explicit Row(std::size_t size) : words_(size / 64 + 1) {}

    void add(std::uint32_t index) { words_[index / 64] |= std::uint64_t{1} << index % 64; }
    void remove(std::uint32_t index) { words_[index / 64] &= ~(std::uint64_t{1} << index % 64); }
    void clear() { std::ranges::fill(words_, 0); }

    /// The first that is not before `index`, or else UINT32_MAX.
    std::uint32_t next(std::uint32_t index) const {
        std::uint32_t word = index / 64;
        std::uint64_t bits = words_[word] >> index % 64 << index % 64;
        while (bits == 0 && ++word < words_.size()) bits = words_[word];
        return bits == 0 ? UINT32_MAX : word * 64 + std::countr_zero(bits);
    }

private:
    std::vector<std::uint64_t> words_;
};

/// Interprets a program, and runs an instruction only when something that it reads has changed.
class Trial {
public:
    Trial(const Program& program, std::vector<Word>& image)
        : program_(program), image_(image), values_(program.code.size()), users_(program.code.size()),
          pending_(program.code.size()), changed_(program.code.size()), holding_(program.code.size()),
          steps_left_(most_full_cycles * program.code.size()) {
        if (program.steps) stepping_.emplace(program, image);
        for (const Variable& variable : program.variables)
            variables_.push_back(variable.kind == Variable::Kind::temporary ? 0 : read(variable.offset));
        std::map<std::pair<Code, Word>, std::vector<std::uint32_t>> readers;
        std::vector<std::uint32_t> loops;
        for (std::uint32_t i = 0; i < program.code.size(); ++i) {
            const Instruction& instruction = program.code[i];
            Step& step =
                steps_.emplace_back(Step{.code = instruction.code, .flag = instruction.flag, .imm = instruction.imm});
            for (std::size_t k = 0; k < std::min(instruction.args.size(), step.args.size()); ++k) {
                step.args[k] = index_of(instruction.args[k]);
                users_[step.args[k]].push_back(i);
            }
            if (step.code == Code::get || step.code == Code::load) readers[{step.code, step.imm}].push_back(i);
            if (step.code == Code::loop || step.code == Code::cycles) loops.push_back(i);
            if (step.code == Code::repeat || step.code == Code::next_cycle) {
                step.imm = loops.back();
                loops.pop_back();
            }
            pending_.add(i);
        }
        for (std::uint32_t i = 0; i < steps_.size(); ++i) {
            if (steps_[i].code == Code::set) users_[i] = readers[{Code::get, steps_[i].imm}];
            if (steps_[i].code == Code::store) users_[i] = readers[{Code::load, steps_[i].imm}];
        }
    }

    /// Returns whether there may be another.
    bool run_cycle() {
        changed_.clear();
        for (; steps_left_ != 0; --steps_left_) {
            const std::uint32_t index = pending_.next(position_);
            const Step& step = steps_[index];
            position_ = index + 1;
            if (has_value(step.code)) {
                pending_.remove(index);
                if (const Word value = evaluate(step); value != std::exchange(values_[index], value)) announce(index);
            } else if (step.code == Code::next_cycle) {
                position_ = step.imm;
                if (values_[step.args[0]] == 0 || program_.is_quiet) return true;
                return stepping_ && attend();
            } else if (step.code == Code::repeat && values_[step.args[0]] != 0) {
                position_ = step.imm;
            } else if (!is_loop_mark(step.code)) {
                take_effect(index);
            }
        }
        return false;
    }

    const Row& changed() const { return changed_; }
    const Row& holding() const { return holding_; }

private:
    /// An instruction that needs no second look at memory. The end of a loop has its start as `imm`.
    struct Step {
        Code code;
        bool flag;
        Word imm;
        std::array<std::uint32_t, 4> args{};
    };

    /// Returns whether the lane goes on.
    bool attend() {
        for (std::size_t i = 0; i < variables_.size(); ++i)
            if (program_.variables[i].kind != Variable::Kind::temporary)
                image_[program_.variables[i].offset] = variables_[i];
        return stepping_->attend();
    }

    Word read(std::uint64_t offset) const {
        if (const auto found = written_.find(offset); found != written_.end()) return found->second;
        return offset < image_.size() ? image_[offset] : 0;
    }

    void announce(std::uint32_t index) {
        changed_.add(index);
        for (const std::uint32_t user : users_[index]) pending_.add(user);
        if (steps_[index].flag) values_[index] != 0 ? holding_.add(index) : holding_.remove(index);
    }

    Word evaluate(const Step& step) const {
        const auto at = [&](std::size_t k) { return values_[step.args[k]]; };
        switch (step.code) {
        case Code::constant: return step.imm;
        case Code::get: return variables_[step.imm];
        case Code::load: return read(std::uint64_t{step.imm} + at(0));
        case Code::load_rom: return program_.rom.at(std::size_t{step.imm} + at(0));
        case Code::load_input: return 0;
        case Code::select: return at(0) != 0 ? at(1) : at(2);
        case Code::parity: return std::popcount(at(0)) % 2;
        case Code::divide64: {
            const std::uint64_t a = std::uint64_t{at(1)} << word_bits | at(0);
            const std::uint64_t b = std::max<std::uint64_t>(std::uint64_t{at(3)} << word_bits | at(2), 1);
            return static_cast<Word>((step.imm < 2 ? a / b : a % b) >> step.imm % 2 * word_bits);
        }
        // No logic reads the history, so its mixes need only change when their arguments do.
        default: return fold(step.code, at(0), at(1)).value_or(at(0) + at(1));
        }
    }

    void take_effect(std::uint32_t index) {
        const Step& step = steps_[index];
        const Word first = values_[step.args[0]];
        if (step.code == Code::set) {
            // A temporary is set in several places, which undo each other.
            if (program_.variables[step.imm].kind != Variable::Kind::temporary) pending_.remove(index);
            if (first != std::exchange(variables_[step.imm], first)) announce(index);
            return;
        }
        if (first == 0) return pending_.remove(index);
        if (step.code == Code::store) {
            const std::uint64_t offset = std::uint64_t{step.imm} + values_[step.args[1]];
            const Word mask = values_[step.args[3]];
            const Word word = (read(offset) & ~mask) | (values_[step.args[2]] & mask);
            (stepping_ && offset < image_.size() ? image_[offset] : written_[offset]) = word;
        }
        announce(index);
    }

    const Program& program_;
    std::vector<Word>& image_;
    std::unordered_map<std::uint64_t, Word> written_;
    std::optional<TrialLane> stepping_;
    std::vector<Step> steps_;
    std::vector<Word> variables_;
    std::vector<Word> values_;
    std::vector<std::vector<std::uint32_t>> users_;
    Row pending_;
    Row changed_;
    Row holding_;
    std::uint32_t position_ = 0;
    std::uint64_t steps_left_;
};

/// Too few rows are repeated.
std::vector<Samples> transpose(std::span<const Row> rows, std::size_t instructions) {
    std::vector<Samples> columns(instructions);
    for (std::size_t sample = 0; sample < Samples().size(); ++sample) {
        const Row& row = rows[sample % rows.size()];
        for (std::uint32_t i = row.next(0); i != UINT32_MAX; i = row.next(i + 1)) columns[i].set(sample);
    }
    return columns;
}

} // namespace

Profile take_profile(const Program& program, std::vector<Word>& image) {
    Trial trial(program, image);
    std::vector<Row> changes;
    std::vector<Row> holds;
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same design must give the same code.
    bool goes_on = true;
    for (std::uint32_t cycle = 0; goes_on && cycle < (program.steps ? 4 : 1) * last_cycle; ++cycle) {
        goes_on = trial.run_cycle();
        if (changes.size() < Samples().size()) {
            changes.push_back(trial.changed());
            holds.push_back(trial.holding());
        } else if (const std::size_t draw = random() % cycle; draw < 3 * changes.size()) {
            // A reservoir in which a cycle's weight is the square of its number, as a start-up says little.
            changes[draw % changes.size()] = trial.changed();
            holds[draw % holds.size()] = trial.holding();
        }
    }
    return {.changes = transpose(changes, program.code.size()), .holds = transpose(holds, program.code.size())};
}

} // namespace replay::kernels
