#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/emit/kernel.hpp"
#include "models/rtl/design_spreader.hpp"
#include "runtime/sparse/sparse_engine.hpp"

#include <mutex>

namespace replay {

class DesignBackends final : public Executor {
public:
    /// With `splits`, even a small design gets the code of a large one. `start` gives a first image to tune to,
    /// and spares it another time zero.
    explicit DesignBackends(std::shared_ptr<const PlacedDesign> design, bool splits = false,
                            std::function<Images()> start = {})
        : design_(std::move(design)), splits_(splits), start_(std::move(start)) {}

    std::uint64_t cycle_cost() const;
    std::string choose_backend(const Workload& work) const override;
    std::uint32_t filling_lanes(const std::string& backend) const override;
    std::unique_ptr<Engine> make_engine(const EngineOptions& options) const override;
    void precompile(const std::string& target, Schedule schedule,
                    const std::filesystem::path& emit_folder) const override;

private:
    kernels::Target adjusted(kernels::Target target) const;
    kernels::Kernel generate(kernels::Target target, std::span<const std::uint32_t> tracked = {},
                             bool keep_tables = false, const std::function<Images()>& moments = {}) const;
    kernels::Target cpu_target(std::uint32_t lanes, std::size_t lane_words = 0) const;
    LaneHome cpu_home(const EngineOptions& options) const;
    std::unique_ptr<Engine> make_compiled(LaneHome home, const EngineOptions& options) const;

    std::shared_ptr<const PlacedDesign> design_;
    bool splits_;
    std::function<Images()> start_;
    DesignSpreader spreader_{*design_, cycle_cost()};
    mutable std::mutex mutex_;
    mutable std::optional<kernels::Program> untracked_;
    mutable std::vector<std::pair<kernels::Target, kernels::Kernel>> kernels_; ///< Of that.
};

} // namespace replay
