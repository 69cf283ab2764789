#pragma once

#include "kernels/ir/program.hpp"

namespace replay::kernels {

/// Does for a trial of a program of steps what kernels/device/steps.inc does for its code.
class TrialLane {
public:
    /// `lane` is as lane_to_profile() gives it, or empty. It gets kept words, and room for pages.
    TrialLane(const Program& program, std::vector<Word>& lane);

    /// Returns whether the lane goes on.
    bool attend();

private:
    /// Calls the machine, and again with a larger pool if it asks for one.
    bool serve();

    const Program& program_;
    std::vector<Word>& lane_;
    Word turns_left_ = 100'000; ///< Of the loops of its processes.
};

} // namespace replay::kernels
