#pragma once

#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"
#include "runtime/cpu/native/pace.hpp"
#include "runtime/cpu/native/team.hpp"
#include "runtime/host/direct_lane.hpp"

#include <memory>

namespace replay {

/// Native code, ready to run.
class NativeLane {
public:
    /// With a `pace`, it uses the code's team, if any, when that says so. It then takes one caller at a time.
    NativeLane(const kernels::Native& native, unsigned threads, std::unique_ptr<Pace> pace);
    ~NativeLane();
    NativeLane(const NativeLane&) = delete;
    NativeLane& operator=(const NativeLane&) = delete;

    const kernels::Native::Shape& shape() const { return shape_; }
    /// Null if it has no team to choose.
    const Pace* pace() const { return team_ ? pace_.get() : nullptr; }
    /// One batch of one lane.
    void run(const kernels::HostLaunch& job, std::uint32_t lane) const;
    /// It never uses the team.
    std::unique_ptr<DirectLane> direct_lane(const kernels::HostLaunch& job) const;

private:
    kernels::Native::Shape shape_;
    std::size_t bytes_;
    char* code_;
    std::unique_ptr<Team> team_;
    std::unique_ptr<Pace> pace_;
};

} // namespace replay
