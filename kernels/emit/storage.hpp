#pragma once

#include "kernels/ir/program.hpp"

#include <optional>

namespace replay::kernels {

/// Where the values and variables of a program live, beyond the locals that simply hold them.
class Storage {
public:
    explicit Storage(const Program& program);

    /// Whether the program has parts. Its variables are then all in the lane's memory, and otherwise all locals.
    bool is_split() const { return is_split_; }
    std::uint32_t lane_words() const { return lane_words_; }
    std::uint32_t offset_of_variable(std::uint32_t variable) const { return variable_offsets_[variable]; }

    /// Whether a local of the function at position `user` holds the value.
    bool is_local(Ref value, std::uint32_t user) const { return part_of_[index_of(value)] == part_of_[user]; }
    /// The scratch word of a value that other functions use.
    std::optional<std::uint32_t> scratch_of(std::uint32_t value) const;

    /// The values that are used after the guard at this position, and so are declared before it.
    std::span<const std::uint32_t> outliving(std::uint32_t guard) const { return outliving_[guard]; }
    bool outlives_guard(std::uint32_t value) const { return outlives_[value]; }

private:
    void find_outliving(const Program& program);
    void assign_scratch(const Program& program);

    bool is_split_ = false;
    std::uint32_t lane_words_;
    std::vector<std::uint32_t> variable_offsets_;
    std::vector<std::uint32_t> part_of_;
    std::vector<std::uint32_t> scratch_;
    std::vector<std::vector<std::uint32_t>> outliving_;
    std::vector<bool> outlives_;
};

} // namespace replay::kernels
