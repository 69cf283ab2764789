// Rewrites that leave a program's results as they are, and let more of it run at once.
#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Turns the words of each memory that has only constant addresses into variables, as an array of registers should be.
Program promote_memories(Program program);

/// Turns chains of one associative operation, and chains of choices, into trees.
Program balance(Program program);

/// The terms of a chain of `code` that ends in `root`. It looks into an argument only if `opens` says so.
template <typename Opens>
std::vector<Ref> terms_of(const Program& program, Ref root, const Opens& opens) {
    std::vector<Ref> terms;
    for (Args waiting = program[root].args; !waiting.empty();) {
        const Ref next = waiting.back();
        waiting.pop_back();
        if (program[next].code == program[root].code && opens(next))
            waiting.insert(waiting.end(), program[next].args.begin(), program[next].args.end());
        else
            terms.push_back(next);
    }
    return terms;
}

} // namespace replay::kernels
