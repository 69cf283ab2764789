#pragma once

#include "kernels/device/launch.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/shared_library.hpp"
#include "support/background.hpp"

#include <array>

namespace replay {

/// How to make a kernel that follows activity again, for what a lane has come to be doing.
struct Retuning {
    /// Runs on a thread that may outlive the engine. If it is empty, the code stays as it is.
    std::function<kernels::Kernel(std::span<const Word> image)> make;
    double seconds = 0; ///< About what that and compiling cost, in processor time.
};

/// The machine code of a CPU engine. Firmware that has booted uses other logic than it did at the start, so now and
/// then the code is made again in the background. The old and the new then take turns, and the faster stays.
class CpuCode {
public:
    using Batch = void(const kernels::Launch*, std::uint32_t first_lane);

    CpuCode(const kernels::Kernel& kernel, HostCompiler compiler, Retuning retuning);

    Batch* batch() const { return batch_; }
    /// Counts a batch, and returns whether other code is to run the next. `image` is of a lane that is running.
    bool count(std::uint64_t cycles, double seconds, const std::function<std::vector<Word>()>& image);

private:
    struct Effort {
        double seconds = 0;
        double cycles = 0;
    };
    void start_retuning(std::vector<Word> image);
    void end_retuning();
    void end_turn();
    void end_trial();

    HostCompiler compiler_;
    Retuning retuning_;
    std::uint32_t lane_words_;
    std::array<std::optional<SharedLibrary>, 2> libraries_; ///< The second, if there is one, is on trial.
    std::array<Effort, 2> efforts_;
    std::uint32_t turns_ = 0;
    Batch* batch_;
    double period_;     ///< Seconds of running between two retunings.
    double until_next_; ///< Until the next retuning, or the end of a turn.
    std::shared_ptr<std::string> made_;
    std::optional<Background> making_;
};

} // namespace replay
