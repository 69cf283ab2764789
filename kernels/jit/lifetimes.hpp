#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

inline constexpr std::uint32_t no_position = UINT32_MAX;

/// Whether a guard has a hint that it is seldom entered.
bool is_seldom_entered(const Program& program, const Instruction& guard);
/// Whether it is a flag's `not`.
bool is_inversion(const Program& program, const Instruction& instruction);
bool is_comparison(const Instruction& instruction);

/// How each value of a program is had, for how long, and which words of the scratch the program needs.
class Lifetimes {
public:
    enum class Form : std::uint8_t {
        computed, ///< Into a register, where it stands.
        folded,   ///< As a part of its only user. So are constants, and what nothing uses.
        in_place, ///< A get whose variable keeps the value until its last use.
    };
    struct Value {
        Form form = Form::computed;
        /// For a get or a set: how many gets of the variable follow soon, up to two.
        std::uint8_t rereads = 0;
        /// Where it is last used. For a guard, where that ends.
        std::uint32_t last = 0;
        /// A word of its own, if it outlives its guard. A skipped guard then leaves a value that it may have.
        std::uint32_t home = no_position;
    };

    explicit Lifetimes(const Program& program);

    const Value& operator[](Ref value) const { return values_[index_of(value)]; }
    /// A temporary's word of the scratch. The busiest come first.
    std::uint32_t word_of(Word variable) const { return words_[variable]; }
    /// Where the arguments of an emit are put.
    std::uint32_t arguments() const { return arguments_; }
    std::uint32_t scratch_words() const { return scratch_words_; }

    /// So many words lie within a byte's displacement of one register.
    static constexpr std::uint32_t near_words = 64;

private:
    void choose_folds();
    void find_last_uses();
    void choose_reads();
    void place_scratch();

    const Program& program_;
    std::vector<Value> values_;
    std::vector<std::uint32_t> written_at_; ///< The position of the instruction into which each is folded, or its own.
    std::vector<std::uint32_t> words_;
    std::uint32_t arguments_ = 0;
    std::uint32_t scratch_words_ = 0;
};

} // namespace replay::kernels
