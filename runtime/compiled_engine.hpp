#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"
#include "runtime/input_feed.hpp"
#include "runtime/model/model.hpp"

namespace replay {

/// What the CPU and GPU engines share: both run a generated kernel over groups of lanes.
class CompiledEngine : public Engine {
public:
    void feed(LiveInput live) override { live_ = live; }
    LiveInput live() const { return live_; }

    const kernels::Kernel& kernel() const { return kernel_; }

    /// `values` has `words` words of each lane from `first` on, from any offset in the lane. Several threads may be in
    /// these at once, on different lanes.
    virtual void read_span(std::uint32_t first, std::size_t offset, std::size_t words, std::span<Word> values) = 0;
    virtual void write_span(std::uint32_t first, std::size_t offset, std::size_t words,
                            std::span<const Word> values) = 0;
    /// In place of the kernel's.
    virtual void use_rom(std::vector<Word> rom) = 0;
    // Only an engine whose lanes lie on the host has these two.
    /// As use_rom(), but the words stay the caller's.
    virtual void borrow_rom(const Word* /*rom*/) {}
    /// Makes all lanes zeros, which take no memory.
    virtual void vacate() {}
    /// What code is tuned to, if the words of an image are not all of it. See kernels::lane_to_profile().
    std::function<std::vector<Word>(std::uint32_t lane)> lane_to_profile;

    void write_lanes(std::uint32_t first, std::span<const Word> images) override;
    void read_lanes(std::uint32_t first, std::span<Word> images) override {
        read_span(first, 0, layout()->words(), images);
    }
    bool transfers_in_parallel() const override { return true; }

protected:
    CompiledEngine(const PlacedDesign& design, kernels::Kernel kernel, const EngineOptions& options);

    /// Must come before each batch. Returns how many of its cycles inputs() then suffices for.
    std::uint32_t ready_inputs(std::uint32_t cycles) {
        const InputFeed::Ready ready = inputs_.ready(*this, live_);
        if (ready.changed) inputs_changed();
        return std::min(cycles, ready.cycles);
    }
    virtual void inputs_changed() {}
    std::span<const Word> inputs() const { return inputs_.words(); }
    std::span<Word> harness_entry() { return inputs_.harness_entry(); }
    std::size_t groups() const { return (std::size_t{lanes()} + kernel_.group - 1) / kernel_.group; }
    std::size_t state_words() const { return groups() * kernel_.group * kernel_.stride(); }

    struct RingSize {
        std::uint32_t limit = 0;
        std::size_t words = 0; ///< 0 if no entries are kept.
    };
    /// For a ring that `writers` lanes share.
    RingSize ring_size(std::size_t writers, std::uint32_t default_limit) const;

    void decode(std::span<const Word> ring, RingEntries& entries, std::uint32_t first_lane = 0) const;

    static constexpr kernels::Summary empty_summary{.cycles = 0, .slowest = never.value, .running = 0, .ring_used = 0};
    /// After a launch that filled a table's buffer, readies both for the rest of the batch. False if a full ring ends
    /// it.
    static bool continue_batch(kernels::Launch& launch, kernels::Summary& summary);
    static void add(BatchResult& result, const kernels::Summary& summary);

private:
    kernels::Kernel kernel_;
    InputFeed inputs_;
    LiveInput live_;
    bool keep_entries_;
    std::uint32_t ring_limit_;
    std::vector<std::uint32_t> payload_words_; ///< By site.
    std::vector<std::uint64_t> instances_;     ///< By lane.
};

} // namespace replay
