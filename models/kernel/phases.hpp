// Proves of the commonest kind of kernel that its shared memory has no hazard, so that it need not be watched:
//
//     tile[threadIdx.x] = ...;  __syncthreads();  ... = tile[j];  __syncthreads();
//
// A phase is what lies between two barriers. There is no hazard if in each phase, each shared variable is either only
// read, or only assigned by one statement. Any use that is not plainly one or the other spoils the proof.
#pragma once

#include "models/kernel/syntax.hpp"

namespace replay::kernel_model {

/// Of the shared variables that this function declares. `may_bind` is whether it can reach a reference, or a macro
/// with arguments, through which an entry that is merely passed or copied might be written.
bool has_separate_phases(const Syntax& syntax, const Declaration& function, bool may_bind);

} // namespace replay::kernel_model
