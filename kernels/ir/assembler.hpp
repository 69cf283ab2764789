#pragma once

#include "kernels/ir/program.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <unordered_map>

namespace replay::kernels {

/// Appends to a program. Constants fold, identities apply and repeated work is shared, so equal Refs mean equal values.
/// The clock schedule depends on that to see that nothing more changes.
class Assembler {
public:
    explicit Assembler(Program& program) : program_(program), known_(0, Hash{&program}, Same{&program}) {}

    Program& program() const { return program_; }
    bool is_flag(Ref ref) const { return program_[ref].flag; }
    std::optional<Word> constant_of(Ref ref) const;
    /// The bits that may be set.
    Word possible(Ref ref) const { return program_[ref].possible; }

    Ref word(Word value) { return intern({.code = Code::constant, .imm = value}, value); }
    Ref flag(bool value) { return intern({.code = Code::constant, .flag = true, .imm = Word{value}}, Word{value}); }

    /// Any code from Code::bit_and to Code::signed_less.
    Ref op(Code code, Ref a, Ref b);
    Ref op(Code code, Ref a, Word b) { return op(code, a, word(b)); }
    Ref select(Ref condition, Ref if_set, Ref if_clear);
    Ref parity(Ref value);
    /// The flag itself, unless the program is to have strobes.
    Ref strobe(Ref flag, bool is_edge = false);
    Ref divide64(Args args, Word part) { return intern({Code::divide64, false, part, std::move(args)}, ~0U); }

    Ref both(Ref a, Ref b) { return op(Code::bit_and, a, b); }
    Ref either(Ref a, Ref b) { return op(Code::bit_or, a, b); }
    Ref invert(Ref condition) { return op(Code::bit_xor, condition, flag(true)); }
    /// A flag: whether a word has any of the bits in `mask`.
    Ref test(Ref value, Word mask = ~Word{0}) { return invert(op(Code::equal, op(Code::bit_and, value, mask), 0)); }
    /// A word: `value` if the flag is set, else 0.
    Ref spread(Ref condition, Word value = 1) { return select(condition, word(value), word(0)); }

    /// A constant or an earlier instruction that equals `ref` whenever `condition` is `value`; failing that, `ref`.
    Ref assuming(Ref condition, bool value, Ref ref);

    std::uint32_t add_variable(const Variable& variable);
    /// A temporary is read afresh by every call.
    Ref get(std::uint32_t variable);
    void set(std::uint32_t variable, Ref value) { effect(Code::set, variable, {value}); }
    Ref load(Code code, Word base, Ref index);
    void store(Word base, Ref condition, Ref index, Ref data, Ref mask);
    /// Ends the sharing of earlier loads from a region: a loop that stores to it needs that at its start.
    void outdate(Word base) { stored_[base] = program_.code.size(); }
    void effect(Code code, Word imm, Args args);

    /// Code::loop or Code::cycles, and their ends.
    void open(Code code, Word most_turns = 0);
    void close(Code code, Ref condition);

    /// A point to go back to, outside any loop that is opened after it.
    struct Mark {
        std::size_t instructions;
        std::size_t variables;
        std::unordered_map<Word, std::size_t> stored;
    };
    Mark mark() const { return {program_.code.size(), program_.variables.size(), stored_}; }
    void roll_back(const Mark& mark);

private:
    // An instruction is known by its position, so the table holds no copy of it.
    struct Hash {
        using is_transparent = void;
        const Program* program;
        std::size_t operator()(const Instruction& instruction) const;
        std::size_t operator()(Ref ref) const { return (*this)((*program)[ref]); }
    };
    struct Same {
        using is_transparent = void;
        const Program* program;
        bool operator()(const Instruction& a, Ref b) const { return a == (*program)[b]; }
        bool operator()(Ref a, Ref b) const { return a == b; }
    };
    Ref intern(Instruction instruction, Word possible);
    Ref append(Instruction instruction, Word possible);
    void forget_from(std::size_t position, bool constants_too);

    // In simplify.cpp.
    std::optional<Ref> simplify(Code code, Ref a, Ref b);
    std::optional<Ref> simplify_flags(Code code, Ref a, Ref b);
    std::optional<Ref> simplify_with_constant(Code code, Ref a, Word b);
    std::optional<Ref> simplify_mask(Ref a, Word mask);
    std::optional<Ref> simplify_select(Ref condition, Ref if_set, Ref if_clear);
    std::optional<Ref> inverted(Ref condition) const;
    Word possible_result(Code code, Ref a, Ref b) const;

    Program& program_;
    boost::unordered_flat_set<Ref, Hash, Same> known_;
    std::unordered_map<Word, std::size_t> stored_; ///< By region: loads before this position are out of date.
    std::vector<std::size_t> open_loops_;
};

} // namespace replay::kernels
