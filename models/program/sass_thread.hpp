// What is known of one thread as it goes through machine code for sm_70 to sm_90.
#pragma once

#include "models/program/sass.hpp"

namespace replay::program::sass {

/// A number, or nothing if it may be any.
using Known = std::optional<std::uint32_t>;

class Thread {
public:
    /// What an instruction takes from outside the registers.
    struct Inputs {
        std::array<Known, 2> constant; ///< The first words of its operand in bank 0.
        std::array<Known, 2> block;    ///< blockIdx.x and blockIdx.y.
    };

    // The banks of registers and of predicates, each with its uniform twin. The last of each is a constant.
    static constexpr std::uint32_t uniform = 256;
    static constexpr std::uint32_t predicates = uniform + 64;
    static constexpr std::uint32_t uniform_predicates = predicates + 8;
    static constexpr std::uint32_t slots = uniform_predicates + 8;

    Thread();

    Known operator[](std::uint32_t slot) const { return values_.at(slot); }
    void set(std::uint32_t slot, Known value);
    /// Whether the instruction's guard holds.
    Known executes(const Instruction& one) const;
    /// The predicate in these four bits, of which the last negates it.
    Known predicate(const Instruction& one, unsigned first) const;
    /// What an instruction adds to the offset of its constant.
    Known index(const Instruction& one) const;

    /// For an instruction that goes on with the next. False if it is not known what that writes.
    bool execute(const Instruction& one, const Inputs& inputs);
    /// As a function that follows the calling convention leaves it.
    Thread after_call() const;
    /// Forgets whatever the other does not agree on. Returns whether there was any.
    bool join(const Thread& other);

private:
    std::array<Known, 3> operands(const Instruction& one, Known constant) const;
    Known result(const Instruction& one, const Inputs& inputs) const;
    Known comparison(const Instruction& one, Known constant) const;

    std::array<Known, slots> values_;
};

/// Whether it does nothing but load a constant into uniform registers.
bool loads_uniform(const Instruction& one);

// Sets of uniform registers, for an instruction that Thread knows or that jumps.
/// It may name too many.
std::uint64_t uniform_reads(const Instruction& one);
/// Those that lose their values whatever the predicates are. It may name too few.
std::uint64_t uniform_overwrites(const Instruction& one);

} // namespace replay::program::sass
