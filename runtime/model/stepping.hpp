#pragma once

#include "runtime/model/model.hpp"
#include "state/image/arrays.hpp"

namespace replay {

/// The launch of a cycle after which two sides, a and b, first differ.
struct LaunchCause {
    enum class Kind : std::uint8_t {
        backends, ///< They compute it differently from equal inputs, and each repeats its own result.
        models,   ///< The same, but the sides have other sources, launches or flags.
        itself,   ///< One side does not repeat its own result. The values are then of two tries of that side.
        scratch,  ///< It reads scratch memory that nothing has written in this cycle.
        inputs,   ///< The state, or the seed, differed before.
    };
    Kind kind{};
    char side = 'a'; ///< That does not repeat its result.
    std::string launch;
    std::string place;  ///< Of the launch, as "file:line".
    std::string source; ///< Of its kernel, if it has one.
    std::array<std::string, 2> backends;
    std::string detail;                  ///< More about it, in words. It may be empty.
    std::vector<ArrayDifference> arrays; ///< Just after the launch, scratch regions included.
};

/// The capability to run a cycle launch by launch.
class Stepping {
public:
    virtual ~Stepping() = default;

    /// One side as a cycle starts.
    struct Start {
        std::string backend;
        ConstImage image;
        /// If set, what runs is not a cycle but all that makes the instance's first image, as in
        /// Model::initial_images().
        std::optional<Init> from_nothing;
    };
    struct Question {
        std::function<bool(const std::string& region)> takes;
        std::optional<Tolerance> tolerance;
    };
    /// Nothing if the sides agree throughout.
    virtual std::optional<LaunchCause> find_launch(const Start& start_a, const Stepping& b, const Start& start_b,
                                                   const Question& question) const = 0;

    /// How the other model differs from this one, which is a.
    virtual std::vector<std::string> differences_from(const Stepping& b) const = 0;
    /// Whether it fills scratch memory with nonsense before each cycle.
    virtual bool poisons() const = 0;
};

} // namespace replay
