// Finds the repeated structure of a cycle. A *repeat* is some variables with all the logic that gives their next
// values, and repeats whose logic is the same but for its inputs and constants have one *shape*. Names only suggest
// which variables belong together: any grouping gives the same results.
#pragma once

#include "kernels/ir/program.hpp"
#include "state/image/layout.hpp"

namespace replay::kernels {

struct Shape {
    /// What a Code::get reads.
    enum class Source : std::uint8_t { none, own, input, kept };
    /// Its arguments are earlier steps. For a get or a set, `imm` counts within a list of the Repeat, as it does in
    /// `numbers` for a constant or for the base of a memory.
    struct Step : Instruction {
        Source source = Source::none;
    };

    std::vector<Step> steps;
    std::vector<bool> exported; ///< For each own variable, whether some other repeat reads it.
    std::vector<bool> reread;   ///< Whether the repeat itself does.
    std::uint32_t inputs = 0;
};

struct Repeat {
    std::uint32_t shape = 0;
    std::vector<std::uint32_t> own;    ///< The variables that it sets.
    std::vector<std::uint32_t> inputs; ///< Those of other repeats that it reads.
    std::vector<std::uint32_t> kept;   ///< Those that it reads and no cycle sets.
    std::vector<Word> numbers;
};

struct Repeats {
    struct Place {
        std::uint32_t repeat = 0;
        std::uint32_t own = 0;
    };

    std::vector<Shape> shapes;
    std::vector<Repeat> all;   ///< In the order of the numbers in their names.
    std::vector<Place> places; ///< Of each variable that is set. Those beyond the program's are parts of sums.
    std::vector<Word> sums;    ///< For each such part: the word of the image that it adds to.
    /// The repeat that has the emits and the status, if anything can stop the lane.
    std::optional<std::uint32_t> effects;
    bool stores = false;
    bool shares_memories = false; ///< Whether one repeat reads what another writes.
};

/// One for each way of grouping that gives few shapes. There are none if the cycle has a loop, or reads what it wrote.
std::vector<Repeats> find_repeats(const Program& program, const Layout& layout);

} // namespace replay::kernels
