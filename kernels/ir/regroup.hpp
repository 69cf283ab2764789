#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Puts logic on the single bits of a word back into operations on that word. The terms of a decoder become masked
/// comparisons, the sums of an error-correcting code parities, and an encoder a test for each bit that it gives. Long
/// chains of `and` or `or` become trees.
///
/// That pays where a flag costs as much as a word, as it does for one lane on a CPU.
Program regroup_bits(const Program& program);

} // namespace replay::kernels
