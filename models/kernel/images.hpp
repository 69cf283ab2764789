#pragma once

#include "models/kernel/workbench.hpp"

#include <mutex>

namespace replay::kernel_model {

/// Readies a workbench for an instance's [[init]] launches.
class Beginning {
public:
    /// Before anything has run on it, since a variable starts with the value that the source gives it.
    explicit Beginning(Workbench& bench);
    void apply(const Workbench::Moment& moment, Init init) const;

private:
    Workbench& bench_;
    std::vector<WordBuffer> variables_; ///< By region.
};

class KernelImages final : public ImageMaker {
public:
    /// Both must outlive it.
    KernelImages(const Description& description, const Model& model) : description_(description), model_(model) {}

    Images initial_on(std::string_view backend, std::uint64_t seed, Init init, std::uint64_t first,
                      std::size_t count) const override;
    void settle(Image /*image*/) const override {}
    void adopt(Images& images, const Model& earlier) const override;

private:
    const Description& description_;
    const Model& model_;
    mutable std::mutex gpu_memory_;
};

} // namespace replay::kernel_model
