#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"
#include "kernels/input_table.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// What the CPU and GPU engines share: both run a generated kernel over groups of lanes.
class CompiledEngine : public Engine {
public:
    void feed(std::uint32_t input_ring, std::span<const InputEntry> entries) override {
        inputs_.append(input_ring, entries);
    }

protected:
    CompiledEngine(const PlacedDesign& design, kernels::Kernel kernel, const EngineOptions& options);

    const kernels::Kernel& kernel() const { return kernel_; }
    std::span<const Word> inputs() const { return inputs_.words(); }
    std::size_t groups() const { return (std::size_t{lanes()} + kernel_.group - 1) / kernel_.group; }
    std::size_t state_words() const { return groups() * kernel_.group * kernel_.lane_words; }

    struct RingSize {
        std::uint32_t limit = 0;
        std::size_t words = 0; ///< 0 if no entries are kept.
    };
    /// For a ring that `writers` lanes share.
    RingSize ring_size(std::size_t writers, std::uint32_t default_limit) const;

    /// Must see every image that is loaded.
    void note_instances(std::uint32_t first, std::span<const Word> images);
    void decode(std::span<const Word> ring, RingEntries& entries, std::uint32_t first_lane = 0) const;

    static constexpr kernels::Summary empty_summary{.cycles = 0, .slowest = never.value, .running = 0, .ring_used = 0};
    /// After a launch that filled a table's buffer, readies both for the rest of the batch. False if a full ring ends
    /// it.
    static bool continue_batch(kernels::Launch& launch, kernels::Summary& summary);
    static void add(BatchResult& result, const kernels::Summary& summary);

private:
    kernels::Kernel kernel_;
    kernels::InputTable inputs_;
    bool keep_entries_;
    std::uint32_t ring_limit_;
    std::vector<std::uint32_t> payload_words_; ///< By site.
    std::vector<std::uint64_t> instances_;     ///< By lane.
};

} // namespace replay
