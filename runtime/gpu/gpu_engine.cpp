#include "runtime/gpu/gpu_engine.hpp"

#include "runtime/compiled_engine.hpp"

#include <algorithm>
#include <array>

namespace replay {
namespace {

using Handle = GpuDriver::Handle;
using kernels::Summary;

constexpr std::size_t staging_words = std::size_t{1} << 24;
constexpr std::size_t summary_words = sizeof(Summary) / sizeof(Word);
constexpr std::uint32_t transpose_threads = 256;

Word* words_of(const Handle& memory) { return static_cast<Word*>(memory.get()); }

class GpuEngine final : public CompiledEngine {
public:
    GpuEngine(const PlacedDesign& design, kernels::Kernel code, std::shared_ptr<GpuDriver> driver,
              const EngineOptions& options)
        : CompiledEngine(design, std::move(code), options), driver_(std::move(driver)),
          ring_(ring_size(lanes(), std::clamp<std::uint32_t>(lanes(), 1U << 14, 1U << 18) * 64)),
          staged_lanes_(std::clamp<std::size_t>(staging_words / layout()->words(), 1, lanes())),
          state_(driver_->allocate(state_words() * sizeof(Word))), stops_(driver_->allocate(lanes() * sizeof(Cycle))),
          staging_(driver_->allocate(staged_lanes_ * layout()->words() * sizeof(Word))),
          results_(driver_->allocate((summary_words + ring_.words) * sizeof(Word))), rom_(copy_to_device(kernel().rom)),
          inputs_(copy_to_device(inputs())), batch_(driver_->load_kernel(kernel().units, "replay_batch")),
          transpose_(driver_->load_kernel(std::array{kernels::fixed_kernels(driver_->target())}, "replay_transpose")) {
        expect_ring_words(0);
    }

    EngineInfo info() const override { return driver_->info(); }

    void set_stops(std::span<const Cycle> stops) override {
        driver_->upload(stops_.get(), stops.data(), stops.size_bytes());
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
                               .lanes = lanes(),
                               .cycles = cycles,
                               .ring_limit = ring_.limit,
                               .lane_words = kernel().lane_words};
        *static_cast<Summary*>(received_.get()) = empty_summary;
        driver_->upload(results_.get(), received_.get(), sizeof(Summary));
        const std::uint32_t block = driver_->target().block;
        driver_->launch(batch_, (lanes() - 1) / block + 1, block, &launch);
        receive();

        const Summary summary = *static_cast<const Summary*>(received_.get());
        if (summary.ring_used > expected_ring_words_) {
            expect_ring_words(summary.ring_used);
            receive();
        }
        decode({words_of(received_) + summary_words, summary.ring_used}, entries);
        BatchResult result;
        add(result, summary);
        return result;
    }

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

    void transpose(std::size_t first, std::size_t words, bool to_state) {
        const std::size_t count = words / layout()->words();
        kernels::Transpose job{.state = words_of(state_),
                               .images = words_of(staging_),
                               .to_state = to_state ? 1U : 0U,
                               .first = static_cast<std::uint32_t>(first),
                               .count = static_cast<std::uint32_t>(count),
                               .image_words = static_cast<std::uint32_t>(layout()->words()),
                               .lane_words = kernel().lane_words};
        const std::size_t group = kernel().group;
        const std::size_t blocks =
            ((first + count - 1) / group - first / group + 1) * ((job.image_words - 1) / group + 1);
        driver_->launch(transpose_, static_cast<std::uint32_t>(blocks), transpose_threads, &job);
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        note_instances(first, images);
        for (std::size_t lane = first; !images.empty(); lane += staged_lanes_) {
            const auto part = images.first(std::min(images.size(), staged_lanes_ * layout()->words()));
            driver_->upload(staging_.get(), part.data(), part.size_bytes());
            transpose(lane, part.size(), true);
            images = images.subspan(part.size());
        }
    }

    void read_lanes(std::uint32_t first, std::span<Word> images) override {
        for (std::size_t lane = first; !images.empty(); lane += staged_lanes_) {
            const auto part = images.first(std::min(images.size(), staged_lanes_ * layout()->words()));
            transpose(lane, part.size(), false);
            driver_->download(part.data(), staging_.get(), part.size_bytes());
            images = images.subspan(part.size());
        }
        driver_->synchronize();
    }

    std::shared_ptr<GpuDriver> driver_;
    RingSize ring_;
    std::size_t staged_lanes_;
    Handle state_;
    Handle stops_;
    Handle staging_;
    Handle results_; ///< The summary, then the ring.
    Handle rom_;
    Handle inputs_;
    Handle batch_;
    Handle transpose_;
    Handle received_; ///< The start of `results_`, on the host.
    std::size_t expected_ring_words_ = 0;
};

} // namespace

std::unique_ptr<Engine> make_gpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                        std::shared_ptr<GpuDriver> driver, const EngineOptions& options) {
    return std::make_unique<GpuEngine>(design, std::move(kernel), std::move(driver), options);
}

} // namespace replay
