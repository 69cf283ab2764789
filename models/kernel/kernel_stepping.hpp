#pragma once

#include "models/kernel/workbench.hpp"
#include "runtime/model/stepping.hpp"

namespace replay::kernel_model {

/// The parts that differ, as "heat.cu and model.toml". Empty if none does.
std::string changed_parts(const Outline& before, const Outline& now);

/// Readies a workbench for an instance's [[init]] launches.
class Beginning {
public:
    /// Before anything has run on it, since a variable starts with the value that the source gives it.
    explicit Beginning(Workbench& bench);
    void apply(const Workbench::Moment& moment, Init init) const;

private:
    Workbench& bench_;
    std::vector<std::vector<Word>> variables_; ///< By region.
};

class KernelStepping final : public Stepping {
public:
    /// Both must outlive it.
    KernelStepping(const Description& description, const Layout& layout) : description_(description), layout_(layout) {}

    std::optional<LaunchCause> find_launch(const Start& start_a, const Stepping& b, const Start& start_b,
                                           const Question& question) const override;
    std::vector<std::string> differences_from(const Stepping& b) const override;
    bool poisons() const override { return description_.outline.poisons; }

private:
    const Description& description_;
    const Layout& layout_;
};

} // namespace replay::kernel_model
