#include "kernels/ir/regroup.hpp"

#include "kernels/ir/in_context.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

namespace replay::kernels {
namespace {

/// Fewer bits are combined sooner one by one.
constexpr int least_bits = 3;
/// In a longer chain, one busy term would wake all the links after it, so that becomes a tree of such chains.
constexpr std::size_t longest_chain = 12;
/// A `case` with more items first chooses among groups of them by single bits, so that the others can be skipped.
constexpr std::size_t most_cases = 8;

/// A flag that is `(word & mask) == bits`, or with `is_parity` the parity of `word & mask`; or the inverse of that.
struct Test {
    Ref word{};
    Word mask = 0; ///< 0 if the flag is no such test.
    Word bits = 0;
    int terms = 1; ///< How many tests it stands for.
    bool is_inverse = false;
    bool is_parity = false;
};

/// The same test in the form that `code` can merge, if it has one: a comparison for `and`, an inverse one for `or`.
Test for_merging(Test test, Code code) {
    const bool is_one_bit = std::has_single_bit(test.mask) && !test.is_parity;
    if (code == Code::bit_xor && is_one_bit)
        return {test.word, test.mask, 0, 1, test.is_inverse == (test.bits != 0), true};
    if (test.is_parity != (code == Code::bit_xor)) return {};
    if (test.is_parity || test.is_inverse == (code == Code::bit_or)) return test;
    return is_one_bit ? Test{test.word, test.mask, test.bits ^ test.mask, 1, !test.is_inverse} : Test();
}

/// Of two that are in the form for one code.
Test merged(const Test& a, const Test& b) {
    if (a.mask == 0 || b.mask == 0 || a.word != b.word || (a.mask & b.mask) != 0) return {};
    const bool is_inverse = a.is_parity ? a.is_inverse != b.is_inverse : a.is_inverse;
    return {a.word, a.mask | b.mask, a.bits | b.bits, a.terms + b.terms, is_inverse, a.is_parity};
}

class Regrouper {
public:
    explicit Regrouper(const Program& program)
        : program_(program), result_{static_cast<const ProgramFrame&>(program)}, as_(result_),
          tests_(program.code.size()), uses_(program.code.size()), is_inner_(program.code.size()),
          moved_to_(program.code.size()) {
        for (const Instruction& user : program.code)
            for (const Ref argument : user.args) ++uses_[index_of(argument)];
        for (const Instruction& user : program.code)
            for (const Ref argument : user.args)
                if (is_link(user) && program[argument].code == user.code && is_link(program[argument]))
                    is_inner_[index_of(argument)] = uses_[index_of(argument)] == 1;
        for (std::uint32_t i = 0; i < program.code.size(); ++i) {
            tests_[i] = test_of(program.code[i]);
            if (continues_case(program.code[i])) is_inner_[index_of(program.code[i].args[2])] = true;
        }
    }

    Program run() {
        for (std::uint32_t i = 0; i < program_.code.size(); ++i) {
            const Instruction& instruction = program_.code[i];
            std::optional<Ref> better;
            if (is_link(instruction) && !is_inner_[i])
                better = instruction.flag ? regroup_flags(Ref{i}) : regroup_encoder(Ref{i});
            if (continues_case(instruction) && !is_inner_[i]) better = regroup_case(Ref{i});
            Args args = instruction.args;
            for (Ref& argument : args) argument = moved(argument);
            moved_to_[i] = better ? *better : rewrite(as_, instruction, std::move(args));
        }
        prune(result_);
        return std::move(result_);
    }

private:
    Ref moved(Ref ref) const { return moved_to_[index_of(ref)]; }
    bool is_constant(Ref ref) const { return program_[ref].code == Code::constant; }

    /// Whether it may be part of a tree whose leaves can come in any order.
    bool is_link(const Instruction& instruction) const {
        if (!instruction.flag) return instruction.code == Code::bit_or;
        return instruction.code >= Code::bit_and && instruction.code <= Code::bit_xor &&
               !is_constant(instruction.args[1]);
    }

    Test test_of(const Instruction& instruction) const {
        if (!instruction.flag || instruction.args.size() != 2) return {};
        const Ref a = instruction.args[0];
        const Ref b = instruction.args[1];
        if (is_link(instruction))
            return merged(for_merging(tests_[index_of(a)], instruction.code),
                          for_merging(tests_[index_of(b)], instruction.code));
        if (!is_constant(b)) return {};
        if (instruction.code == Code::bit_xor) {
            Test inverse = tests_[index_of(a)];
            inverse.is_inverse = !inverse.is_inverse;
            return inverse;
        }
        if (instruction.code != Code::equal) return {};
        const Instruction& masked = program_[a];
        if (masked.code != Code::bit_and || !is_constant(masked.args[1])) return {a, masked.possible, program_[b].imm};
        return {masked.args[0], program_[masked.args[1]].imm, program_[b].imm};
    }

    std::vector<Ref> leaves_of(Ref root) const {
        std::vector<Ref> leaves;
        for (std::vector<Ref> rest{root}; !rest.empty();) {
            const Ref next = rest.back();
            rest.pop_back();
            if (next == root || is_inner_[index_of(next)])
                rest.insert(rest.end(), {program_[next].args[1], program_[next].args[0]});
            else
                leaves.push_back(next);
        }
        return leaves;
    }

    Ref write(const Test& test) {
        const Ref masked = as_.op(Code::bit_and, moved(test.word), test.mask);
        const Ref flag = test.is_parity ? as_.parity(masked) : as_.op(Code::equal, masked, test.bits);
        return test.is_inverse ? as_.invert(flag) : flag;
    }

    Ref combine(Code code, std::vector<Ref> terms) {
        while (terms.size() > 1) {
            std::vector<Ref> chains;
            for (std::size_t i = 0; i < terms.size(); ++i) {
                if (i % longest_chain == 0)
                    chains.push_back(terms[i]);
                else
                    chains.back() = as_.op(code, chains.back(), terms[i]);
            }
            terms = std::move(chains);
        }
        return terms[0];
    }

    std::optional<Ref> regroup_flags(Ref root) {
        const Code code = program_[root].code;
        const std::vector<Ref> leaves = leaves_of(root);
        struct Group {
            Test test;
            std::vector<std::size_t> leaves;
        };
        std::map<Ref, Group> groups;
        for (std::size_t i = 0; i < leaves.size(); ++i) {
            const Test test = for_merging(tests_[index_of(leaves[i])], code);
            if (test.mask == 0) continue;
            Group& group = groups[test.word];
            const Test more = group.leaves.empty() ? test : merged(group.test, test);
            if (more.mask == 0) continue;
            group.test = more;
            group.leaves.push_back(i);
        }
        std::vector<Ref> terms;
        std::vector<bool> is_taken(leaves.size());
        for (const auto& [word, group] : groups) {
            const auto is_own = [&](std::size_t i) { return uses_[index_of(leaves[i])] == 1; };
            if (group.leaves.size() < 2 ||
                (group.test.terms < least_bits && !std::ranges::all_of(group.leaves, is_own)))
                continue;
            terms.push_back(write(group.test));
            for (const std::size_t i : group.leaves) is_taken[i] = true;
        }
        if (terms.empty() && leaves.size() <= longest_chain) return std::nullopt;
        for (std::size_t i = 0; i < leaves.size(); ++i)
            if (!is_taken[i]) terms.push_back(moved(leaves[i]));
        return combine(code, terms);
    }

    /// An `or` of constants, each chosen by a bit of a word.
    std::optional<Ref> regroup_encoder(Ref root) {
        struct Group {
            std::array<Word, word_bits> masks{}; ///< The bits of the word that set each bit of the result.
            Word results = 0;
            std::vector<Ref> leaves;
        };
        std::map<Ref, Group> groups;
        std::vector<Ref> terms;
        const std::vector<Ref> leaves = leaves_of(root);
        for (const Ref leaf : leaves) {
            const Instruction& choice = program_[leaf];
            const bool is_spread =
                choice.code == Code::select && is_constant(choice.args[1]) && is_constant(choice.args[2]);
            const Test test = is_spread ? tests_[index_of(choice.args[0])] : Test();
            const bool if_set = test.is_inverse == (test.bits == 0);
            if (!std::has_single_bit(test.mask) || test.is_parity || program_[choice.args[if_set ? 2 : 1]].imm != 0) {
                terms.push_back(moved(leaf));
                continue;
            }
            Group& group = groups[test.word];
            const Word constant = program_[choice.args[if_set ? 1 : 2]].imm;
            for (Word rest = constant; rest != 0; rest &= rest - 1) group.masks[std::countr_zero(rest)] |= test.mask;
            group.results |= constant;
            group.leaves.push_back(leaf);
        }
        bool gains = leaves.size() > longest_chain;
        for (const auto& [word, group] : groups) {
            if (group.leaves.size() <= static_cast<std::size_t>(std::popcount(group.results))) {
                for (const Ref leaf : group.leaves) terms.push_back(moved(leaf));
                continue;
            }
            gains = true;
            for (std::uint32_t bit = 0; bit < word_bits; ++bit)
                terms.push_back(as_.spread(as_.test(moved(word), group.masks[bit]), Word{1} << bit));
        }
        return gains ? std::optional(combine(Code::bit_or, terms)) : std::nullopt;
    }

    /// Whether it is a choice whose other arm only it uses, and that compares the same bits with a constant too.
    bool continues_case(const Instruction& choice) const {
        if (choice.code != Code::select || uses_[index_of(choice.args[2])] != 1) return false;
        const Instruction& next = program_[choice.args[2]];
        if (next.code != Code::select) return false;
        const Test& a = tests_[index_of(choice.args[0])];
        const Test& b = tests_[index_of(next.args[0])];
        return a.mask != 0 && a.word == b.word && a.mask == b.mask && !a.is_inverse && !b.is_inverse && !a.is_parity &&
               !b.is_parity;
    }

    std::optional<Ref> regroup_case(Ref root) {
        std::vector<Ref> items{root};
        while (continues_case(program_[items.back()])) items.push_back(program_[items.back()].args[2]);
        if (items.size() <= most_cases) return std::nullopt;
        return write_case(items, moved(program_[items.back()].args[2]));
    }

    Ref write_case(std::span<Ref> items, Ref otherwise) {
        const auto test = [&](Ref item) -> const Test& { return tests_[index_of(program_[item].args[0])]; };
        Word differing = 0;
        for (const Ref item : items) differing |= test(item).bits ^ test(items[0]).bits;
        if (items.size() <= most_cases || differing == 0) {
            for (const Ref item : std::views::reverse(items))
                otherwise = as_.select(moved(program_[item].args[0]), moved(program_[item].args[1]), otherwise);
            return otherwise;
        }
        const Word bit = std::bit_floor(differing);
        const Ref is_set = as_.test(moved(test(items[0]).word), bit);
        const std::span<Ref> clear =
            std::ranges::stable_partition(items, [&](Ref item) { return (test(item).bits & bit) != 0; });
        const Ref if_set = write_case(items.first(items.size() - clear.size()), otherwise);
        return as_.select(is_set, if_set, write_case(clear, otherwise));
    }

    const Program& program_;
    Program result_;
    Assembler as_;
    std::vector<Test> tests_;
    std::vector<std::uint32_t> uses_;
    std::vector<bool> is_inner_; ///< Whether it is a link or a case item whose only user is one of the same kind.
    std::vector<Ref> moved_to_;
};

} // namespace

Program regroup_bits(const Program& program) { return Regrouper(program).run(); }

} // namespace replay::kernels
