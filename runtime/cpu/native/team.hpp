// Runs the partitions of kernels/partition on several threads.
//
// A cache line takes as long to pass between two cores as a thousand instructions, so a turn waits for only two:
//
//   1. The caller's thread, which has the tail, posts one *call* for all. It holds what the tail has changed.
//   2. Each partition runs, and posts its *report*: what the tail needs, and whether it has mail for others.
//   3. The tail runs. Meanwhile the partitions post their mail, and read what comes. The next call tells them whose
//   mail
//      they must have read.
//
// Threads wait by spinning, as a turn takes microseconds.
#pragma once

#include "kernels/jit/native_code.hpp"
#include "runtime/cpu/native/crew.hpp"
#include "runtime/cpu/native/mailboxes.hpp"

#include <functional>

namespace replay {

class Team {
public:
    Team(kernels::TeamWiring wiring, unsigned threads);

    /// Runs turns until `is_last`, which is given the flag that ends a turn. Returns false, having run none, if there
    /// are no threads to be had. The lane may have been changed in any way, but not the scratch, unless to zeros.
    bool run(const char* code, Word* lane, kernels::NativeCaller& caller, const std::function<bool(bool)>& is_last);

private:
    class Thread;

    kernels::TeamWiring wiring_;
    std::uint32_t tail_;
    std::uint32_t threads_;
    Mailboxes mailboxes_;
    std::vector<Word> originals_; ///< By input: the offset of what it mirrors.
    /// By output of the tail and then by partition: the input that it goes to, or 0.
    std::vector<std::uint32_t> called_inputs_;
    Crew crew_;
};

} // namespace replay
