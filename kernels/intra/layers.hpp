// Shares each stage among blocks, and puts each block's operations into layers. A block computes all that its results
// need, even if others do too, so blocks meet only where a stage ends.
#pragma once

#include "kernels/intra/room.hpp"
#include "kernels/intra/stages.hpp"

#include <optional>

namespace replay::kernels {

/// Where the program's own ROM lies.
inline constexpr Word rom_start = sizeof(layers::Header) / sizeof(Word);

class Layers {
public:
    Layers(Program program, const Room& room);

    /// The fastest team of so many blocks.
    Team team_of(std::uint32_t blocks) const;
    /// The ROM for a team, whose shared memory it widens if need be.
    std::vector<Word> write(Team& team) const;
    LaneWords& words() { return words_; }

private:
    struct Part {
        std::span<const Stages::Post> posts;
        std::vector<std::uint32_t> gathered; ///< Nodes, as are the next.
        std::vector<std::uint32_t> computed;
        std::uint32_t depth = 0;
    };
    class Filler;
    class PartWriter;

    std::optional<std::vector<Part>> fill(std::uint32_t stage, std::size_t size, std::size_t most_parts) const;
    std::vector<Part> share(std::uint32_t stage, std::uint32_t blocks) const;

    Program program_;
    Room room_;
    std::uint32_t slots_;
    Operations operations_;
    LaneWords words_;
    Stages stages_;
    std::vector<std::size_t> fewest_parts_; ///< Of each stage.
    Word arrivals_ = 0;
    Word full_ = 0;
};

} // namespace replay::kernels
