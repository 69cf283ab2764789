#pragma once

#include "runtime/drivers/native/rtc.hpp"

namespace replay {

/// Compiles CUDA to cubins for one architecture, such as "sm_90".
class Nvrtc final : public Rtc {
public:
    /// Throws Error if no installed version knows the architecture. A driver of CUDA 12 cannot load what NVRTC 13
    /// makes, so the caller may name the major version to prefer.
    explicit Nvrtc(std::string architecture, int preferred_version = 13);

    int major_version() const { return major_; }
    std::string description() const override;
    kernels::Target target() const override { return kernels::cuda_target(); }
    Extensions extensions() const override { return {.source = "cu", .object = "cubin"}; }

private:
    std::vector<GpuSource> sources_of(std::span<const std::string> units) const override;
    GpuSource completed(GpuSource source) const override;

    std::string architecture_;
    int major_ = 0;
    int minor_ = 0;
};

std::unique_ptr<GpuCompiler> make_nvrtc(const std::string& architecture);

} // namespace replay
