// Cuts a program into stages, within which all reading of state can come before all writing.
#pragma once

#include "kernels/intra/operations.hpp"

namespace replay::kernels {

/// The words of a lane, which grow beyond its image as scratch is handed out.
class LaneWords {
public:
    explicit LaneWords(const Program& program);

    /// A flag is 0 or 1 there.
    Word home_of(std::uint32_t variable) const { return homes_[variable]; }
    Word take(std::size_t count);
    Word size() const { return size_; }

private:
    Word size_;
    std::vector<Word> homes_;
};

struct Stages {
    /// A value that leaves its stage, for a word of the lane.
    struct Post {
        Operand value;
        Word offset = 0;
        bool as_bit = false;
    };
    struct Stage {
        std::vector<Post> posts;
        std::vector<Word> sets;
        std::vector<layers::Store> stores;
        std::vector<layers::Emit> emits;
        layers::Stage row{}; ///< With all but its tables and their sizes.
    };
    static constexpr std::uint32_t anywhere = UINT32_MAX;

    std::vector<Stage> stages;
    std::uint32_t first_of_cycle = 0;
    std::uint32_t end_of_cycle = 0;
    /// For each node. Constants and the image's variables can be had `anywhere`.
    std::vector<std::uint32_t> stage_of;
    std::vector<Word> posted_at; ///< For each node that a later stage uses.
};

/// A stage also ends where a value would need more than about `largest_cone` nodes of it.
Stages cut_into_stages(const Program& program, const Operations& operations, std::uint32_t largest_cone,
                       LaneWords& words);

} // namespace replay::kernels
