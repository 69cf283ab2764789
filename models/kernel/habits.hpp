// What a kernel's threads may do to each other, judged by the words in its code and in all that this names. The CPU
// spends time on hazards only where there can be any, so each answer errs towards yes.
#pragma once

#include "models/kernel/source.hpp"

namespace replay::kernel_model {

/// The habits of device/interface.hpp, for each of these kernels, as C++ names them.
std::vector<unsigned> habits_of(const Source& source, std::span<const std::string> kernels);

} // namespace replay::kernel_model
