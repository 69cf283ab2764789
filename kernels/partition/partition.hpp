// One lane on several cores, by partitions with repeated cones.
//
// A *turn* is a cycle, or a step of one. Each register belongs to one *partition*, which has all the logic that its
// next value needs, and *mirrors* of the other partitions' registers. So partitions run a whole turn without a look at
// each other, and logic that several need is repeated in each. After them the *tail* runs alone. It has what must keep
// an order (stores and ring entries), and what gathers from everywhere, such as whether any clock has an edge:
//
//   turn       finds the tail, and the *exports*: values that partitions compute for it
//   balance    deals out registers and exports, so that the busiest partition has little to do
//   partition  writes a program for each
//
// Take `a <= f(a, b); b <= g(b); if (g(b) == 0) $display(a);`:
//
//   partition 0   export x = a;  a = f(a, mirror of b)
//   partition 1   export y = g(b) == 0;  b = g(b)
//   tail          if (mirror of y) print(mirror of x)
//
// Each program follows its own activity, and only what has changed is sent. runtime/cpu/native/team.hpp runs them.
#pragma once

#include "kernels/activity/profile.hpp"
#include "kernels/partition/turn.hpp"

#include <map>

namespace replay::kernels {

/// Something whose changes pass from one program to others.
struct Shared {
    enum class Kind : std::uint8_t { variable, exported, region };
    Kind kind = Kind::variable;
    Word id = 0; ///< The whole program's variable, the instruction that is exported, or the region's start.
    auto operator<=>(const Shared&) const = default;
};

/// A partition or the tail. A batch of its program is one turn.
struct Member {
    Program program;
    Profile profile;
    /// Each with a `get` or a `load` that names it in this program. Mirrors and exports are no words of the image.
    std::map<Shared, Instruction> sent;
    std::map<Shared, Instruction> received;
    std::optional<Word> stop; ///< In the tail: a temporary with the flag that ends the whole program's turn.
};

class Partitioning {
public:
    /// `work` is that of the code for one thread. See FollowedProgram.
    Partitioning(const Program& program, const Profile& profile, std::vector<float> work, std::uint32_t partitions,
                 std::uint32_t largest_export);

    /// The last is the tail.
    std::uint32_t members() const { return partitions_ + 1; }
    Member member(std::uint32_t index) const;

private:
    class Writer;
    using Members = std::uint32_t; ///< A bit for each, so there are at most 30 partitions.

    const Program& program_;
    const Profile& profile_;
    Turn turn_;
    std::uint32_t partitions_;
    std::vector<std::uint32_t> partition_of_; ///< By Turn::tasks().
    std::vector<Members> holders_;            ///< By instruction.
    std::vector<Members> owners_;             ///< By variable: the one that sets it, if any.
    std::vector<Members> mirrors_;            ///< By variable.
    std::map<Word, Members> loaders_;         ///< By region that has stores: the partitions that load from it.
};

} // namespace replay::kernels
