// Narrows a cycle in which two sides part to one launch, by running that cycle on both, launch by launch.
#pragma once

#include "runtime/model/stepping.hpp"
#include "runtime/model/user_kernels.hpp"
#include "state/image/arrays.hpp"

namespace replay {

/// The launch of a cycle after which two sides, a and b, first differ.
struct LaunchCause {
    enum class Kind : std::uint8_t {
        backends, ///< They compute it differently from equal inputs, and each repeats its own result.
        models,   ///< The same, but the sides have other sources, launches or flags.
        itself,   ///< One side does not repeat its own result. The values are then of two tries of that side,
                  ///< or, if the backends differ, of the CPU's two orders of threads.
        scratch,  ///< It reads scratch memory that nothing has written in this cycle.
        inputs,   ///< The state, or the seed, differed before.
    };
    Kind kind{};
    char side = 'a'; ///< That does not repeat its result.
    std::string launch;
    SourceLine place;  ///< Of the launch.
    SourceLine source; ///< Of its kernel, if it has one.
    std::array<std::string, 2> backends;
    std::string detail;                  ///< More about it, in words. It may be empty.
    std::vector<ArrayDifference> arrays; ///< Just after the launch, scratch regions included.
    std::string verdict;                 ///< For a program: all that there is to say, in words.
};

/// One side as the cycle starts. Its model must have Stepping and UserKernels.
struct LaunchSide {
    const Model& model;
    Stepping::Start start;
};

struct LaunchQuestion {
    std::function<bool(const std::string& region)> takes; ///< Empty for all.
    std::optional<Tolerance> tolerance;
};

/// Nothing if the sides agree throughout.
std::optional<LaunchCause> find_launch(const LaunchSide& a, const LaunchSide& b, const LaunchQuestion& question);

/// How the sources and the flags differ, a line for each.
std::vector<std::string> kernel_differences(const UserKernels& a, const UserKernels& b);

} // namespace replay
