#include "kernels/activity/trial.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace replay::kernels {

Trial::Trial(const Program& program)
    : program_(program), values_(program.code.size()), pending_(program.code.size()), changed_(program.code.size()),
      holding_(program.code.size()), change_counts_(program.code.size()) {
    const auto size = static_cast<std::uint32_t>(program.code.size());
    std::map<Word, std::uint32_t> regions;
    for (const Word base : program.regions) regions.emplace(base, size + program.variables.size() + regions.size());
    std::vector<std::pair<std::uint32_t, std::uint32_t>> uses;
    std::vector<std::uint32_t> loops;
    for (std::uint32_t i = 0; i < size; ++i) {
        const Instruction& instruction = program.code[i];
        Step& step = steps_.emplace_back(Step{instruction.code, instruction.flag, instruction.imm, {}, i});
        for (std::size_t k = 0; k < std::min(instruction.args.size(), step.args.size()); ++k)
            uses.emplace_back(step.args[k] = index_of(instruction.args[k]), i);
        if (step.code == Code::get) uses.emplace_back(size + step.imm, i);
        if (step.code == Code::set) step.signal = size + step.imm;
        if (step.code == Code::load) uses.emplace_back(regions.at(step.imm), i);
        if (step.code == Code::store) step.signal = regions.at(step.imm);
        if (step.code == Code::strobe && step.imm != 0) strobes_.push_back(i);
        if (step.code == Code::loop || step.code == Code::cycles) loops.push_back(i);
        if (step.code == Code::repeat || step.code == Code::next_cycle) {
            step.imm = loops.back();
            loops.pop_back();
        }
    }
    first_user_.resize(size + program.variables.size() + regions.size() + 1);
    for (const auto& [signal, user] : uses) ++first_user_[signal];
    std::partial_sum(first_user_.begin(), first_user_.end(), first_user_.begin());
    users_.resize(uses.size());
    for (const auto& [signal, user] : uses) users_[--first_user_[signal]] = user;
}

void Trial::start(std::vector<Word>& lane, std::uint64_t work) {
    lane_ = &lane;
    written_.clear();
    if (program_.steps) stepping_.emplace(program_, lane);
    variables_.clear();
    for (const Variable& variable : program_.variables)
        variables_.push_back(variable.kind == Variable::Kind::temporary ? 0 : read(variable.offset));
    pending_.fill(true);
    position_ = 0;
    work_left_ = work;
}

bool Trial::run_sample() {
    constexpr int most_steps = 32;
    changed_.fill(false);
    for (int step = 0; step < most_steps; ++step) {
        if (!run_turn()) return false;
        std::uint64_t strobed = 0;
        for (const std::uint32_t i : strobes_) strobed += values_[i] * (first_user_[i + 1] - first_user_[i]);
        most_strobed_ = std::max(most_strobed_, strobed);
        if (strobes_.empty() || 3 * strobed > most_strobed_) break;
    }
    return true;
}

bool Trial::run_turn() {
    ++turns_;
    for (; work_left_ != 0; --work_left_) {
        const std::uint32_t index = pending_.next(position_);
        const Step& step = steps_[index];
        position_ = index + 1;
        if (has_value(step.code)) {
            pending_.remove(index);
            if (const Word value = evaluate(step); value != std::exchange(values_[index], value)) announce(index);
        } else if (step.code == Code::next_cycle) {
            position_ = step.imm;
            if (values_[step.args[0]] == 0 || program_.is_quiet) return true;
            return stepping_ && stepping_->attend();
        } else if (step.code == Code::repeat && values_[step.args[0]] != 0) {
            position_ = step.imm;
        } else if (!is_loop_mark(step.code)) {
            take_effect(index);
        }
    }
    return false;
}

Word Trial::read(std::uint64_t offset) const {
    if (const auto found = written_.find(offset); found != written_.end()) return found->second;
    return offset < lane_->size() ? (*lane_)[offset] : 0;
}

void Trial::announce(std::uint32_t index) {
    const Step& step = steps_[index];
    changed_.add(index);
    ++change_counts_[index];
    for (std::uint32_t k = first_user_[step.signal]; k < first_user_[step.signal + 1]; ++k) pending_.add(users_[k]);
    if (step.flag) values_[index] != 0 ? holding_.add(index) : holding_.remove(index);
}

Word Trial::evaluate(const Step& step) const {
    const auto at = [&](std::size_t k) { return values_[step.args[k]]; };
    switch (step.code) {
    case Code::constant: return step.imm;
    case Code::get: return variables_[step.imm];
    case Code::load: return read(std::uint64_t{step.imm} + at(0));
    case Code::load_rom: return program_.rom.at(std::size_t{step.imm} + at(0));
    case Code::load_input: return 0;
    case Code::strobe: return at(0);
    case Code::bit_and: return at(0) & at(1);
    case Code::bit_or: return at(0) | at(1);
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

void Trial::take_effect(std::uint32_t index) {
    const Step& step = steps_[index];
    const Word first = values_[step.args[0]];
    if (step.code == Code::set) {
        const Variable& variable = program_.variables[step.imm];
        // A temporary is set in several places, which undo each other.
        if (variable.kind != Variable::Kind::temporary) pending_.remove(index);
        if (first == std::exchange(variables_[step.imm], first)) return;
        if (stepping_ && variable.kind != Variable::Kind::temporary) (*lane_)[variable.offset] = first;
        return announce(index);
    }
    if (first == 0) return pending_.remove(index);
    if (step.code == Code::store) {
        const std::uint64_t offset = std::uint64_t{step.imm} + values_[step.args[1]];
        const Word mask = values_[step.args[3]];
        const Word word = (read(offset) & ~mask) | (values_[step.args[2]] & mask);
        (stepping_ && offset < lane_->size() ? (*lane_)[offset] : written_[offset]) = word;
    }
    announce(index);
}

} // namespace replay::kernels
