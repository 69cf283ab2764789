#pragma once

#include "models/kernel/description.hpp"

#include <atomic>

namespace replay::kernel_model {

/// Throws Error if the model comes from a run file, and so has no source.
const Description& runnable(const Description& description);

class KernelExecutor final : public Executor {
public:
    using Warn = std::function<void(const std::string&)>;
    /// The description must outlive it. `warn` may be empty.
    KernelExecutor(const Description& description, std::shared_ptr<const Layout> layout, Warn warn)
        : description_(description), layout_(std::move(layout)), warn_(std::move(warn)) {}

    std::string choose_backend(const Workload& work) const override;
    std::uint32_t filling_lanes(const std::string& backend) const override;
    std::unique_ptr<Engine> make_engine(const EngineOptions& options) const override;
    void precompile(const std::string& target, Schedule schedule,
                    const std::filesystem::path& emit_folder) const override;

private:
    const Description& description_;
    std::shared_ptr<const Layout> layout_;
    Warn warn_;
    mutable std::atomic<bool> has_warned_ = false;
};

} // namespace replay::kernel_model
