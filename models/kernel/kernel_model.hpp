// Simulations that bring their own CUDA or HIP kernels, as a kind of Model.
#pragma once

#include "runtime/model/user_kernels.hpp"
#include "support/error.hpp"

namespace replay {

inline constexpr std::string_view kernel_model_kind = "kernels";

/// A launch has failed. All that was committed before it stands.
class KernelFault : public Error {
public:
    using Error::Error;
};

struct KernelModelReading {
    std::function<void(const std::string&)> warn;              ///< The model keeps it, and may call it later.
    std::function<void(const std::filesystem::path&)> on_read; ///< Hears of each file before it is read.
};
/// Null if the file describes no kernels, as a sim.toml does not. Throws Error, with the place, for any mistake.
std::shared_ptr<const Model> read_kernel_model(const std::filesystem::path& file, const KernelModelReading& reading);

bool is_stored_kernel_model(std::string_view start);
std::shared_ptr<const Model> load_kernel_model(std::string_view stored_form);

} // namespace replay
