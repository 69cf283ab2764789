#pragma once

#include "kernels/ir/needs.hpp"

namespace replay::kernels {

/// A program, taken as a batch of one turn, and divided into a tail and tasks for the partitions.
class Turn {
public:
    using Conditions = boost::container::small_vector<Condition, 2>;
    struct Task {
        std::uint32_t instruction = 0; ///< The set of a register, or a value to export.
        Conditions conditions;         ///< The tail looks at an export only if they all hold.
        /// The cache line of the image that it sets, or else one that it reads. Two cores must not write to one line.
        Word line = 0;
    };

    /// A cone that no register needs is cut into exports of up to `largest_export` instructions.
    Turn(const Program& program, std::uint32_t largest_export);

    /// In the order of their lines.
    const std::vector<Task>& tasks() const { return tasks_; }
    bool is_in_tail(std::uint32_t index) const { return is_in_tail_[index]; }
    /// Whether it comes after the loop over cycles, and so reads what the turn has set.
    bool is_late(std::uint32_t index) const { return index > end_; }
    Ref stop() const { return program_.code[end_].args[0]; }

    /// The instructions that a program must have if it has this one. All come before it, and a loop comes whole.
    boost::container::small_vector<std::uint32_t, 6> sources(std::uint32_t index) const;

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    bool is_register_set(const Instruction& instruction) const;
    Word line_of(const Instruction& access) const;
    void link_temporaries();
    std::vector<bool> find_register_logic() const;
    void find_sizes();
    void find_serial();
    void claim_lines();
    std::vector<bool> find_local() const;
    Conditions conditions_of_use(std::uint32_t user, std::uint32_t source, Conditions conditions) const;
    void find_tasks();

    const Program& program_;
    float largest_export_;
    std::uint32_t end_ = 0;
    std::vector<std::uint32_t> setters_; ///< For the get of a temporary: its last set, or the end of that one's loop.
    std::vector<bool> is_in_loop_;
    std::vector<float> sizes_; ///< Of each one's cone, of which it takes a share where others use that too.
    std::vector<Word> lines_;
    std::vector<bool> is_serial_; ///< Whether only the tail may have it.
    std::vector<bool> is_in_tail_;
    std::vector<Task> tasks_;
};

} // namespace replay::kernels
