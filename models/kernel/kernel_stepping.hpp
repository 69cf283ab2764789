#pragma once

#include "models/kernel/description.hpp"
#include "runtime/model/stepping.hpp"

namespace replay::kernel_model {

class KernelStepping final : public Stepping {
public:
    /// Both must outlive it.
    KernelStepping(const Description& description, const Layout& layout) : description_(description), layout_(layout) {}

    std::unique_ptr<Stepper> open(const Start& start) const override;

private:
    const Description& description_;
    const Layout& layout_;
};

} // namespace replay::kernel_model
