#pragma once

#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"

namespace replay {

/// Native code, ready to run.
class NativeLane {
public:
    explicit NativeLane(const kernels::Native& native);
    ~NativeLane();
    NativeLane(const NativeLane&) = delete;
    NativeLane& operator=(const NativeLane&) = delete;

    const kernels::Native::Shape& shape() const { return shape_; }
    /// One batch of one lane.
    void run(const kernels::HostLaunch& job, std::uint32_t lane) const;

private:
    kernels::Native::Shape shape_;
    std::size_t bytes_;
    char* code_;
};

} // namespace replay
