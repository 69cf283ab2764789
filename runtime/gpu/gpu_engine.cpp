#include "runtime/gpu/gpu_engine.hpp"

#include "kernels/device/pages.hpp"
#include "runtime/compiled_engine.hpp"
#include "runtime/gpu/gpu_tables.hpp"
#include "runtime/gpu/snapshots.hpp"
#include "runtime/gpu/transfers.hpp"

#include <algorithm>

namespace replay {
namespace {

using Handle = GpuDriver::Handle;
using kernels::Summary;

constexpr std::size_t summary_words = sizeof(Summary) / sizeof(Word);

Word* words_of(const Handle& memory) { return static_cast<Word*>(memory.get()); }

class GpuEngine final : public CompiledEngine {
public:
    GpuEngine(const PlacedDesign& design, kernels::Kernel code, std::shared_ptr<GpuDriver> driver,
              const EngineOptions& options)
        : CompiledEngine(design, std::move(code), options), driver_(std::move(driver)),
          ring_(ring_size(lanes(), std::clamp<std::uint32_t>(lanes(), 1U << 14, 1U << 18) * 64)),
          state_(driver_->allocate(state_words() * sizeof(Word))), stops_(driver_->allocate(lanes() * sizeof(Cycle))),
          results_(driver_->allocate((summary_words + ring_.words) * sizeof(Word))), rom_(copy_to_device(kernel().rom)),
          inputs_(copy_to_device(inputs())), batch_(driver_->load_kernel(kernel().units, "replay_batch")),
          fill_(load_fixed_kernel(*driver_, "replay_fill")), transfers_(driver_, lane_memory()) {
        if (!kernel().tables.empty()) tables_.emplace(driver_, kernel(), lanes(), options.table_records);
        expect_ring_words(0);
        driver_->synchronize(); // Other queues use the state.
    }

    EngineInfo info() const override { return driver_->info(); }

    void set_stops(std::span<const Cycle> stops) override {
        driver_->upload(stops_.get(), stops.data(), stops.size_bytes());
    }

    void set_stop(Cycle stop) override {
        kernels::Fill job{.items = static_cast<kernels::u64*>(stops_.get()), .count = lanes(), .value = stop.value};
        driver_->launch_for_each(fill_, lanes(), &job);
    }

    std::vector<Identity> identities() override {
        std::vector<Identity> all(lanes());
        transfers_.read(0, std::as_writable_bytes(std::span(all)), Identity().size());
        return all;
    }

    void snapshot(const TakeSnapshot& take) override {
        if (!snapshots_) snapshots_ = std::make_unique<GpuSnapshots>(driver_, lane_memory());
        snapshots_->take(take);
    }

    void feed(std::uint32_t input_ring, std::span<const InputEntry> entries) override {
        CompiledEngine::feed(input_ring, entries);
        inputs_ = copy_to_device(inputs());
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        kernels::Launch launch{.state = words_of(state_),
                               .rom = words_of(rom_),
                               .inputs = words_of(inputs_),
                               .stops = static_cast<const kernels::u64*>(stops_.get()),
                               .ring = ring_.words == 0 ? nullptr : words_of(results_) + summary_words,
                               .summary = static_cast<Summary*>(results_.get()),
                               .tallies = tables_ ? tables_->tallies() : kernels::TableAccess{},
                               .lanes = lanes(),
                               .cycles = cycles,
                               .ring_limit = ring_.limit,
                               .lane_words = kernel().lane_words};
        Summary summary = empty_summary;
        do {
            *static_cast<Summary*>(received_.get()) = summary;
            driver_->upload(results_.get(), received_.get(), sizeof(Summary));
            const std::uint32_t block = kernel().block;
            driver_->launch(batch_, (lanes() - 1) / block + 1, block, &launch);
            receive();
            summary = *static_cast<const Summary*>(received_.get());
            if (tables_ && summary.tables_full != 0) tables_->reduce();
        } while (summary.tables_full != 0 && continue_batch(launch, summary));

        if (summary.ring_used > expected_ring_words_) {
            expect_ring_words(summary.ring_used);
            receive();
        }
        decode({words_of(received_) + summary_words, summary.ring_used}, entries);
        BatchResult result;
        add(result, summary);
        return result;
    }

    Tables take_tables() override { return tables_ ? tables_->take() : Tables(); }

private:
    Handle copy_to_device(std::span<const Word> words) {
        Handle memory = driver_->allocate(std::max<std::size_t>(words.size_bytes(), 1));
        if (!words.empty()) driver_->upload(memory.get(), words.data(), words.size_bytes());
        return memory;
    }

    /// The summary comes back with more of the ring than any batch has used yet, so one wait is all that a batch needs.
    void expect_ring_words(std::size_t used) {
        constexpr std::size_t least = 1 << 14;
        expected_ring_words_ = std::min(std::max(2 * used, least), ring_.words);
        received_ = driver_->allocate_pinned((summary_words + expected_ring_words_) * sizeof(Word));
    }

    void receive() {
        driver_->download(received_.get(), results_.get(), (summary_words + expected_ring_words_) * sizeof(Word));
        driver_->synchronize();
    }

    LaneMemory lane_memory() const {
        return {.state = words_of(state_),
                .layout = layout(),
                .count = lanes(),
                .group = kernel().group,
                .lane_words = kernel().lane_words};
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        note_instances(first, images);
        transfers_.write(first, std::as_bytes(images), layout()->words());
    }

    void read_lanes(std::uint32_t first, std::span<Word> images) override {
        transfers_.read(first, std::as_writable_bytes(images), layout()->words());
    }

    bool transfers_in_parallel() const override { return true; }

    std::shared_ptr<GpuDriver> driver_;
    RingSize ring_;
    Handle state_;
    Handle stops_;
    Handle results_; ///< The summary, then the ring.
    Handle rom_;
    Handle inputs_;
    Handle batch_;
    Handle fill_;
    GpuTransfers transfers_;
    std::optional<GpuTables> tables_;
    std::unique_ptr<GpuSnapshots> snapshots_; ///< Made on first use.
    Handle received_;                         ///< The start of `results_`, on the host.
    std::size_t expected_ring_words_ = 0;
};

} // namespace

std::unique_ptr<Engine> make_gpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                        std::shared_ptr<GpuDriver> driver, const EngineOptions& options) {
    return std::make_unique<GpuEngine>(design, std::move(kernel), std::move(driver), options);
}

} // namespace replay
