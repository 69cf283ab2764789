#pragma once

#include "runtime/drivers/native/rtc.hpp"

namespace replay {

/// Compiles HIP to code objects for one architecture, such as "gfx942".
class Hiprtc final : public Rtc {
public:
    /// Throws Error if the library is missing or does not know the architecture.
    explicit Hiprtc(std::string architecture);

    std::string description() const override;
    kernels::Target target() const override { return kernels::hip_target(); }
    Extensions extensions() const override { return {.source = "hip", .object = "hsaco"}; }

private:
    std::vector<GpuSource> sources_of(std::span<const std::string> units) const override;
    GpuSource completed(GpuSource source) const override;

    std::string architecture_;
};

std::unique_ptr<GpuCompiler> make_hiprtc(const std::string& architecture);

} // namespace replay
