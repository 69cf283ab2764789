// Simulations that bring their own CUDA or HIP kernels, as a kind of Model.
#pragma once

#include "runtime/model/model.hpp"
#include "support/error.hpp"

namespace replay {

inline constexpr std::string_view kernel_model_kind = "kernels";

/// A launch has failed. All that was committed before it stands.
class KernelFault : public Error {
public:
    using Error::Error;
};

/// One that comes from a run file has no source: it reads checkpoints and rings, and throws Error if it is asked to
/// run.
class KernelModel : public Model {
public:
    /// Its model.toml, as that was given. Empty if it has no source.
    virtual std::filesystem::path file() const = 0;
    /// "strict", "contract" or "fast".
    virtual std::string_view arithmetic() const = 0;
    virtual bool poisons() const = 0;
    virtual std::shared_ptr<const KernelModel> poisoning() const = 0;

    /// Its files that are not as a recorded model's were, in words. Empty if its source is that model's.
    virtual std::string changes_since(const KernelModel& recorded) const = 0;
    /// The same source, with the flags that were recorded.
    virtual std::shared_ptr<const KernelModel> with_flags_of(const KernelModel& recorded) const = 0;
};

struct KernelModelReading {
    std::function<void(const std::string&)> warn;              ///< The model keeps it, and may call it later.
    std::function<void(const std::filesystem::path&)> on_read; ///< Hears of each file before it is read.
};
/// Null if the file describes no kernels, as a sim.toml does not. Throws Error, with the place, for any mistake.
std::shared_ptr<const KernelModel> read_kernel_model(const std::filesystem::path& file,
                                                     const KernelModelReading& reading);

bool is_stored_kernel_model(std::string_view start);
std::shared_ptr<const KernelModel> load_kernel_model(std::string_view stored_form);

/// Null for any other kind.
inline const KernelModel* as_kernel_model(const Model& model) { return dynamic_cast<const KernelModel*>(&model); }

} // namespace replay
