#pragma once

#include "hosts/harness/lane_nets.hpp"
#include "replay/waveform/wave_file.hpp"

namespace replay {

/// The signals of one model in a waveform that its harness writes as it runs.
class TracedModel {
public:
    struct Options {
        std::string name; ///< Of the outermost scope, which has the ports and the top module.
        /// Takes a signal's path from that scope on.
        std::function<bool(std::string_view)> is_wanted;
        std::uint64_t deepest_array = 0;
    };
    /// Declares them as the variables from `first` on. The file and the harness's inputs must outlive this.
    TracedModel(const Model& model, const Word* inputs, const Options& options, WaveFile& file, std::size_t first);

    std::size_t variables() const { return variables_.size(); }
    /// Writes what has changed. Before the first evaluation there is no run, and all but the inputs is 0.
    void dump(HarnessRun* run);

private:
    static constexpr std::uint32_t none = UINT32_MAX;
    struct Variable {
        Bits value;
        NetId net{};
        std::uint32_t next_of_net = none;
    };
    /// It shows what the harness has set, evaluated or not.
    struct Input {
        std::uint32_t variable = 0;
        std::uint32_t bit = 0; ///< In the block.
    };

    void update(std::uint32_t variable, std::span<const Word> words);

    WaveFile& file_;
    std::size_t first_;
    const Word* block_;
    std::vector<Variable> variables_;
    std::vector<Input> inputs_;
    std::unique_ptr<PlacedDesign> design_; ///< With only the cells that those need.
    std::optional<LaneNets> nets_;
    std::vector<std::uint32_t> first_of_net_;
    std::vector<NetId> changed_;
    std::vector<Word> scratch_;
    bool has_written_ = false;
};

} // namespace replay
