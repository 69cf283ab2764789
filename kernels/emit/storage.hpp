#pragma once

#include "kernels/emit/target.hpp"
#include "kernels/ir/program.hpp"

#include <optional>

namespace replay::kernels {

/// Some bits of a word of the lane.
struct Home {
    std::uint32_t word = 0;
    std::uint32_t bit = 0;
    std::uint32_t width = word_bits;
};

/// Where the values and variables of a program live, beyond the locals that simply hold them.
class Storage {
public:
    /// The values of a split program that are packed share scratch words. Those of the image then have a copy there.
    Storage(const Program& program, Packing packing);

    /// Whether the program has parts. Its variables are then all in the lane's memory, and otherwise all locals.
    bool is_split() const { return is_split_; }
    Packing packing() const { return packing_; }
    std::uint32_t lane_words() const { return lane_words_; }
    /// Nothing for a variable that is read and written in the image itself, or not at all.
    std::optional<Home> scratch_of_variable(std::uint32_t variable) const { return variables_[variable]; }

    /// Whether a local of the function at position `user` holds the value.
    bool is_local(Ref value, std::uint32_t user) const { return part_of_[index_of(value)] == part_of_[user]; }
    /// The home of a value that other functions use.
    std::optional<Home> scratch_of(std::uint32_t value) const { return scratch_[value]; }

    /// The values that are used after the guard at this position, and so are declared before it.
    std::span<const std::uint32_t> outliving(std::uint32_t guard) const { return outliving_[guard]; }
    bool is_guarded(Ref value) const { return guarded_[index_of(value)]; }
    bool outlives_guard(std::uint32_t value) const { return outlives_[value]; }

private:
    std::uint32_t width_of(bool flag, Word possible) const;
    void find_outliving(const Program& program);
    void place_variables(const Program& program);
    void assign_scratch(const Program& program);

    Packing packing_;
    bool is_split_ = false;
    std::uint32_t lane_words_;
    std::vector<std::optional<Home>> variables_;
    std::vector<std::uint32_t> part_of_;
    std::vector<std::optional<Home>> scratch_;
    std::vector<std::vector<std::uint32_t>> outliving_;
    std::vector<bool> outlives_;
    std::vector<bool> guarded_;
};

} // namespace replay::kernels
