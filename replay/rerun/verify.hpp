#pragma once

#include "replay/observer.hpp"
#include "replay/run/run.hpp"
#include "replay/shard.hpp"

namespace replay {

/// An interval whose re-execution, from the checkpoint that starts it, does not give what was recorded.
struct Mismatch {
    Cycle from;
    Cycle to;
    std::string backend; ///< That re-executed it.
    std::uint64_t instance = 0;
    // That instance's images at `to`. They are equal if only the stored ring entries differ.
    OwnedImage recorded;
    OwnedImage computed;
};

struct Verification {
    Cycle from; ///< What was to be verified.
    Cycle to;
    std::uint64_t intervals = 0;       ///< That matched.
    std::vector<std::string> backends; ///< That re-executed them.
    std::optional<Mismatch> mismatch;  ///< The earliest.
};

struct VerifyOptions {
    std::string backend{automatic_backend};
    /// Whether "auto" must avoid the backend that recorded a stretch.
    bool second_opinion = false;
    std::uint32_t most_lanes = UINT32_MAX;
    Shard shard; ///< Of the intervals.
};

/// Re-executes every interval of every instance, as the lanes of one engine in cohorts of bounded size. Compares the
/// images and ring entries with the file's, and the file's digests with its images.
Verification verify(const Run& run, const VerifyOptions& options, Observer& observer);

} // namespace replay
