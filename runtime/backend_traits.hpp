// What code above the runtime may know of a backend, in place of testing its name.
#pragma once

#include <array>
#include <string_view>

namespace replay {

/// Stands for whichever backend the model's Executor chooses.
inline constexpr std::string_view automatic_backend = "auto";

/// The interpreter. It needs no compiler and no device, and the other backends are judged against it.
inline constexpr std::string_view reference_backend = "interp";

/// `cpu` with a kernel's blocks and threads in reverse order, which a race does not survive. Only a model's Executor
/// chooses it, for a second opinion on a machine with no GPU.
inline constexpr std::string_view reversed_backend = "cpu-reversed";

/// The backends that need no device, the fastest first.
inline constexpr std::array<std::string_view, 2> host_backends{"cpu", reference_backend};

struct BackendTraits {
    bool compiles = true;      ///< Whether an engine takes time to make, and then runs at full speed.
    bool batches_lanes = true; ///< Whether many lanes cost little more than one.
    bool is_gpu = false;
};

BackendTraits traits_of(std::string_view backend);

} // namespace replay
