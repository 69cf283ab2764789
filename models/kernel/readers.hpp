// How the rings and the regions of a kernel model read. Neither needs the kernels' source.
#pragma once

#include "models/kernel/description.hpp"

namespace replay::kernel_model {

/// The argument of each must outlive the result.
std::unique_ptr<ModelOutputs> make_outputs(const Outline& outline);
std::unique_ptr<Probe> make_region_probe(const Layout& layout);

} // namespace replay::kernel_model
