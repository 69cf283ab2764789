#pragma once

#include "kernels/device/launch.hpp"
#include "kernels/jit/native_team.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/host/direct_lane.hpp"

#include <functional>
#include <memory>

namespace replay {

/// The machine code of a CPU engine.
class CpuCode {
public:
    virtual ~CpuCode() = default;

    virtual std::string description() const = 0;
    /// About what a cycle costs, with 1 for a small design.
    virtual std::uint64_t size() const = 0;
    /// One batch of the group that starts at this lane. Several threads may be in it at once.
    virtual void run(const kernels::HostLaunch& job, std::uint32_t first_lane) const = 0;
    /// For the one lane of a job, which must outlive it. Only native code has one, until the next count().
    virtual std::unique_ptr<DirectLane> direct_lane(const kernels::HostLaunch& /*job*/) const { return nullptr; }
    /// Counts a batch. `lane` gives one that is running, to tune to. If other code is to run the next batch, the
    /// result is the word up to which the scratch must be cleared, and otherwise 0.
    virtual Word count(std::uint64_t /*cycles*/, double /*seconds*/,
                       const std::function<std::vector<Word>()>& /*lane*/) {
        return 0;
    }
};

std::unique_ptr<CpuCode> load_compiled_code(const kernels::Kernel& kernel, const HostCompiler& compiler);

/// How to make native code again, for what a lane has come to be doing.
struct Retuning {
    /// Runs on a thread that may outlive the engine. If it is empty, the code stays as it is.
    std::function<kernels::Kernel(std::vector<std::vector<Word>> lanes, kernels::TeamOrder team)> make;
    /// Is told of code that has taken over.
    std::function<void(const kernels::Kernel&)> keep;
    /// Whether the glance had to guess the inputs. Its code is then worse, and is replaced sooner.
    bool has_guessed = false;
};

/// Firmware that has booted uses other logic than it did at the start, so now and then the code is made again in the
/// background. The old and the new then take turns, and the faster stays.
///
/// If the engine has a single lane, `cores` may be more than 1. Code whose cycles are slow then gets a team too.
std::unique_ptr<CpuCode> load_native_code(const kernels::Kernel& kernel, Retuning retuning, unsigned cores = 1);

} // namespace replay
