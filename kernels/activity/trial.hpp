#pragma once

#include "kernels/activity/trial_lane.hpp"

#include <array>
#include <bit>
#include <unordered_map>

namespace replay::kernels {

/// A larger design takes thousands of cycles to get going, and many runs end before its code could be tuned again.
inline constexpr std::size_t most_glanced_briefly = 500'000;

/// A set of instructions.
class Row {
public:
    explicit Row(std::size_t size) : words_(size / 64 + 1) {}

    void add(std::uint32_t index) { words_[index / 64] |= std::uint64_t{1} << index % 64; }
    void remove(std::uint32_t index) { words_[index / 64] &= ~(std::uint64_t{1} << index % 64); }
    void fill(bool all) { words_.assign(words_.size(), all ? UINT64_MAX : 0); }
    std::span<const std::uint64_t> words() const { return words_; }

    /// The first that is not before `index`. There must be one.
    std::uint32_t next(std::uint32_t index) const {
        std::uint32_t word = index / 64;
        std::uint64_t bits = words_[word] >> index % 64 << index % 64;
        while (bits == 0) bits = words_[++word];
        return word * 64 + std::countr_zero(bits);
    }

private:
    std::vector<std::uint64_t> words_;
};

/// Interprets a program, and runs an instruction only when something that it reads has changed.
class Trial {
public:
    explicit Trial(const Program& program);

    /// It then runs at most `work` instructions on this lane.
    void start(std::vector<Word>& lane, std::uint64_t work);
    /// Runs up to the end of a Profile's sample. Returns whether there may be another.
    bool run_sample();

    const Row& changed() const { return changed_; }
    const Row& holding() const { return holding_; }
    // Since it was made:
    std::uint64_t turns() const { return turns_; }
    std::uint32_t changes_of(std::uint32_t index) const { return change_counts_[index]; }

private:
    /// An instruction that needs no second look at memory. The end of a loop has its start as `imm`.
    struct Step {
        Code code;
        bool flag;
        Word imm;
        std::array<std::uint32_t, 4> args{};
        std::uint32_t signal = 0; ///< Whose users it wakes.
    };

    bool run_turn();
    Word read(std::uint64_t offset) const;
    void announce(std::uint32_t index);
    Word evaluate(const Step& step) const;
    void take_effect(std::uint32_t index);

    const Program& program_;
    std::vector<Step> steps_;
    std::vector<std::uint32_t> users_;
    std::vector<std::uint32_t> first_user_; ///< By signal: the instructions, the variables, and then the regions.
    std::vector<std::uint32_t> strobes_;    ///< Those that are edges.

    std::vector<Word>* lane_ = nullptr;
    std::unordered_map<std::uint64_t, Word> written_;
    std::optional<TrialLane> stepping_;
    std::vector<Word> variables_;
    std::vector<Word> values_;
    Row pending_;
    Row changed_;
    Row holding_;
    std::vector<std::uint32_t> change_counts_;
    std::uint32_t position_ = 0;
    std::uint64_t work_left_ = 0;
    std::uint64_t turns_ = 0;
    std::uint64_t most_strobed_ = 0; ///< The most users whose strobes held in one step.
};

} // namespace replay::kernels
