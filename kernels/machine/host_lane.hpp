#pragma once

#include "kernels/device/launch.hpp"

namespace replay::machine {

/// The kernels::ServeLane of code on the CPU, in which a lane's words lie side by side.
kernels::u32 serve_lane(kernels::u32* state, const kernels::Launch* launch, kernels::u32 first,
                        const kernels::u32* tables, kernels::EmitEntry emit);

} // namespace replay::machine
