// The words that a lane with a process machine keeps after its page tables, for as long as it stands within a cycle.
// The host and generated code both compile this file.
#ifndef REPLAY_STEPS_HPP
#define REPLAY_STEPS_HPP

namespace replay::kernels::kept {

/// What a step asks for, or whether the check has found the next cycle to be quiet.
constexpr unsigned signal = 0;
/// The kept words are zeros when a lane enters a cycle from outside, but for this one and the times.
constexpr unsigned restarts = 1;
constexpr unsigned now = 2; ///< Two words, as are the next two.
constexpr unsigned end = 4;
constexpr unsigned cycle = 6; ///< The value of Op::cycle.
constexpr unsigned edges = 8; ///< For each clock, two words: when it turns next.

enum Signal : unsigned { ends_cycle = 1, calls = 2, ends_instance = 4 };

} // namespace replay::kernels::kept

#endif
