#pragma once

#include "models/kernel/description.hpp"
#include "runtime/model/model.hpp"

namespace replay::kernel_model {

std::unique_ptr<Engine> make_engine(const Description& description, std::shared_ptr<const Layout> layout,
                                    const EngineOptions& options);

/// Up to this size, a GPU's images are hashed on the host. That saves compiling the kernels that would do it.
inline constexpr std::size_t most_words_hashed_on_host = std::size_t{1} << 18;

} // namespace replay::kernel_model
