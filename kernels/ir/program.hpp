// A batch of cycles for one lane, as a list of instructions on 32-bit words and one-bit flags. It is the same for
// every target. Each instruction defines at most one value, named by its position, before all that use it.
#pragma once

#include "kernels/table_shape.hpp"
#include "support/bits.hpp"

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

namespace replay::kernels {

enum class Ref : std::uint32_t {};
constexpr std::uint32_t index_of(Ref ref) { return static_cast<std::uint32_t>(ref); }

using Args = boost::container::small_vector<Ref, 4>;

enum class Code : std::uint8_t {
    constant, ///< `imm`.
    get,      ///< Variable `imm`, as it is at this point.
    /// (index): the lane's word at `imm` + index. From kernels/hot_cold, any load may also have a flag without which
    /// it gives 0.
    load,
    load_rom,   ///< (index): Program::rom at `imm` + index.
    load_input, ///< (index) into the InputTable.
    copy,       ///< (a)
    /// (flag): the same, kept apart from other flags. It says what kind of step this is: with `imm` 1, one in which a
    /// clock has its edge.
    strobe,
    bit_and, ///< (a, b), both words or both flags, as are the next two.
    bit_or,
    bit_xor,
    add, ///< (a, b), as are all down to signed_less.
    subtract,
    multiply,
    multiply_high,
    divide, ///< The divisor is never 0, here and in the next.
    remainder,
    shift_left, ///< The count is below 32, here and in the next two.
    shift_right,
    signed_shift_right,
    mix_low,  ///< (word, salt): `a` of design/netlist/history.hpp.
    mix_high, ///< (word, mix_low): its `b`.
    equal,    ///< A flag, as are the next three.
    less,
    signed_less,
    parity,   ///< (a)
    divide64, ///< (a low, a high, b low, b high), b not 0: word `imm` of {quotient, remainder}.
    select,   ///< (flag, if set, if clear)

    // From here on, instructions define no value.
    set,        ///< (value) becomes variable `imm`.
    store,      ///< (flag, index, data, mask): if the flag is set, the masked bits of the word at `imm` + index.
    emit,       ///< (flag, cycle low, cycle high, payload...): if the flag is set, an entry for Program::sites[imm].
    loop,       ///< Starts a loop of at most `imm` turns. Values defined in it end with it.
    repeat,     ///< (flag): goes round again if it is set. Going round once too often changes nothing.
    cycles,     ///< Starts the loop over the cycles of a batch. No value passes into it or out of it.
    next_cycle, ///< (flag): ends that loop, early if the flag is set.
    /// (flag, perhaps its usual value): starts a block whose values are not needed unless the flag equals `imm`.
    guard,
    guard_end, ///< (the same flag)
    part,      ///< Starts a run that is compiled as a function of its own. `imm` is 1 if it only combines flags.
    part_end,
};

constexpr bool has_value(Code code) { return code < Code::set; }
constexpr bool is_loop_mark(Code code) { return code >= Code::loop && code <= Code::next_cycle; }

struct Instruction {
    Code code = Code::constant;
    bool flag = false; ///< Whether its value is a flag.
    Word imm = 0;
    Args args;
    Word possible = ~Word{0}; ///< The bits that its value may have set.

    bool operator==(const Instruction& other) const {
        return code == other.code && flag == other.flag && imm == other.imm && args == other.args;
    }
};

/// Something that keeps its value between cycles or between turns of a loop.
struct Variable {
    enum class Kind : std::uint8_t {
        image,     ///< A word of the image. Within a cycle, every get comes before its one set.
        derived,   ///< A word of the image that follows from the others, and is set after the last cycle.
        temporary, ///< Lasts for one batch.
    };
    Kind kind = Kind::temporary;
    bool flag = false;
    Word possible = ~Word{0}; ///< The bits that it may have set.
    std::uint32_t offset = 0; ///< In the image.
};

struct Site {
    std::uint32_t count_offset = 0; ///< Of its ring's count in the image, which the ring's digest follows.
    Word key = 0;
    std::uint32_t payload_words = 0;
    /// If it has one, it counts into that table instead. Its emits then take (flag, count, key) if the table has
    /// counters, and otherwise (flag, key...).
    std::optional<std::uint32_t> table;
};

struct Program;

/// All of a Program but its code.
struct ProgramFrame {
    /// For a design with a process machine. Its program's loop over cycles then takes one step of a cycle in each turn,
    /// and its flag says that the word kept::signal needs attention. See kernels/lower/steps.cpp.
    struct Steps {
        std::uint32_t kept = 0; ///< Where the kept words of kernels/device/steps.hpp start. They count as the image's.
        std::uint32_t kept_words = 0;
        std::uint32_t tables = 0; ///< Where the ROM has machine::Tables...
        std::uint32_t clocks = 0; ///< ...and each clock's half period and phase.
        std::uint32_t clock_count = 0;
        std::uint64_t cycle_ticks = 0;
        bool skips_idle_cycles = false;
        std::vector<Word> directory_words; ///< Of each sparse memory.
    };
    std::optional<Steps> steps;
    /// With steps: none, or a program for cycles that do not call the machine, which ends before one that may. If logic
    /// can call it, a second program tells whether the next cycle may.
    std::vector<Program> quiet;
    bool is_quiet = false;
    bool has_strobes = false;

    std::vector<Variable> variables;
    std::vector<Word> regions; ///< Where each memory starts in the image.
    std::vector<Site> sites;
    std::vector<TableShape> tables;
    std::vector<Word> rom;                  ///< The memories without write ports, shared by all lanes.
    std::uint32_t image_words = 0;          ///< With the page tables of its sparse memories.
    std::uint64_t ring_words_per_cycle = 0; ///< The most that one lane can add to the rings in one cycle.
    std::uint64_t slots_per_cycle = 0;      ///< The most that it can take of its pool. See kernels/page_tables.hpp.
};

struct Program : ProgramFrame {
    std::vector<Instruction> code;

    const Instruction& operator[](Ref ref) const { return code[index_of(ref)]; }
};

/// The value of an instruction with these two constant arguments, if it is plain arithmetic.
std::optional<Word> fold(Code code, Word a, Word b);

/// How many instructions of a cycle do work.
std::size_t cycle_size(const Program& program);

/// Keeps the instructions at these positions, in this order. Those that they use must be among them.
void reorder(Program& program, std::span<const std::uint32_t> order);

/// Removes all that does not lead to the image or the rings.
void prune(Program& program);

} // namespace replay::kernels
