#pragma once

#include "kernels/jit/registers.hpp"

namespace replay::kernels {

/// Picks the machine instructions that compute values and conditions.
class Selection {
public:
    Selection(const Program& program, const Lifetimes& lifetimes, CodeLayers& out, Registers& registers)
        : program_(program), lifetimes_(lifetimes), out_(out), registers_(registers) {}

    void compute(Ref value);
    /// Returns the condition code under which the flag is set.
    When condition(Ref flag);
    void set(const Instruction& instruction);
    void store(const Instruction& instruction);
    /// One of the NativeCaller's tables.
    Xbyak::Reg64 caller_field(std::size_t offset);
    void write_to(const Xbyak::RegExp& address, Ref value);

    /// After anything else has been written.
    void forget_codes() { tested_.reset(); }

private:
    /// A value, or a variable as it is now.
    using Subject = std::pair<bool, std::uint32_t>;

    bool is_folded(Ref value) const;
    std::optional<Word> constant_of(Ref value) const;
    Subject subject_of(Ref value) const;

    Xbyak::Reg32 result_of(Ref value);
    void combine(Code code, const Xbyak::Operand& into, const Place& with);
    Xbyak::Reg32 combined(const Instruction& instruction);
    Xbyak::Reg32 shifted(const Instruction& instruction);
    Xbyak::Reg32 wide_product_or_quotient(const Instruction& instruction);
    Xbyak::Reg32 long_quotient(const Instruction& instruction);
    Xbyak::Reg32 mixed(const Instruction& instruction);
    Xbyak::Reg32 loaded(const Instruction& instruction);
    Xbyak::Reg32 chosen(const Instruction& instruction);
    Xbyak::Reg32 scaled(Ref flag, bool value, Word factor);
    Xbyak::Reg32 truth_of(Ref flag, bool value, bool is_loose = false);
    Xbyak::Reg32 conjunction(Ref folded, Ref other);
    Xbyak::RegExp indexed(Word base, Ref index);
    When compare(const Instruction& comparison);
    When test(Ref value);

    const Program& program_;
    const Lifetimes& lifetimes_;
    CodeLayers& out_;
    Registers& registers_;
    std::optional<Subject> tested_; ///< What the zero flag of the processor speaks of.
};

} // namespace replay::kernels
