#include "runtime/cpu/cpu_engine.hpp"

#include "kernels/machine/host_lane.hpp"
#include "kernels/page_tables.hpp"
#include "runtime/batch_sizer.hpp"
#include "runtime/cpu/cpu_tables.hpp"
#include "runtime/cpu/snapshots.hpp"
#include "runtime/host/direct_lane.hpp"
#include "runtime/host/host_link.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <sys/mman.h>

namespace replay {
namespace {

thread_local LaneTimer lane_timer;

/// A lane whose time is up leaves its batch as if it had filled the ring.
Word serve_in_time(Word* state, const kernels::Launch* launch, Word first, const Word* tables,
                   kernels::EmitEntry emit) {
    const Word flags = machine::serve_lane(state, launch, first, tables, emit);
    return lane_timer.is_up() ? flags | kernels::has_filled_ring : flags;
}

/// Zeros, aligned for any vector, that take no memory until they are touched.
class MappedWords {
public:
    /// If they are `mostly_unused`, there need not be memory for all of them.
    explicit MappedWords(std::size_t count, bool mostly_unused = false)
        : bytes_(std::max<std::size_t>(count, 1) * sizeof(Word)) {
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (mostly_unused ? MAP_NORESERVE : 0);
        void* address = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (address == MAP_FAILED)
            throw Error("this run needs {} MiB of memory, which is more than there is", bytes_ >> 20);
        if (mostly_unused) madvise(address, bytes_, MADV_NOHUGEPAGE);
        words_ = static_cast<Word*>(address);
    }
    ~MappedWords() { munmap(words_, bytes_); }
    MappedWords(const MappedWords&) = delete;
    MappedWords& operator=(const MappedWords&) = delete;

    Word* data() const { return words_; }
    void clear() const { madvise(words_, bytes_, MADV_DONTNEED); }

private:
    std::size_t bytes_;
    Word* words_;
};

class CpuEngine final : public CompiledEngine {
public:
    CpuEngine(const PlacedDesign& design, kernels::Kernel made, std::unique_ptr<CpuCode> code,
              const EngineOptions& options)
        : CompiledEngine(design, std::move(made), options), code_(std::move(code)), host_(options.host),
          state_(state_words(), kernel().pool_words != 0), stops_(lanes()),
          ring_(ring_size(kernel().group, default_ring_limit())),
          workers_(static_cast<unsigned>(std::min<std::size_t>(usable_cores(), groups()))),
          rings_(ring_.words * workers_), tables_(kernel(), lanes(), workers_, options.table_records) {}

    EngineInfo info() const override {
        return {.backend = "cpu", .device = processor_name(), .schedule = "batch", .build = code_->description()};
    }

    void set_stops(std::span<const Cycle> stops) override {
        std::ranges::transform(stops, stops_.begin(), &Cycle::value);
    }

    std::vector<Identity> identities() override {
        std::vector<Identity> all(lanes());
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            const Word* start = lane_start(lane);
            for (std::size_t word = 0; word < all[lane].size(); ++word) all[lane][word] = start[word * kernel().group];
        }
        return all;
    }

    void read_span(std::uint32_t first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        const std::size_t stride = kernel().group;
        for (std::size_t i = 0; i < values.size() / words; ++i) {
            const Word* lane = lane_start(first + i) + offset * stride;
            if (stride == 1) std::copy_n(lane, words, &values[i * words]);
            for (std::size_t word = 0; stride > 1 && word < words; ++word)
                values[i * words + word] = lane[word * stride];
        }
    }

    void write_span(std::uint32_t first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        const std::size_t stride = kernel().group;
        for (std::size_t i = 0; i < values.size() / words; ++i) {
            Word* lane = lane_start(first + i) + offset * stride;
            if (stride == 1) std::copy_n(&values[i * words], words, lane);
            for (std::size_t word = 0; stride > 1 && word < words; ++word)
                lane[word * stride] = values[i * words + word];
            if (offset + words > image_word::ring_count(0)) disown(first + i);
        }
    }

    void use_rom(std::vector<Word> rom) override {
        own_rom_ = std::move(rom);
        borrow_rom(own_rom_.data());
    }
    void borrow_rom(const Word* rom) override {
        rom_ = rom;
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) disown(lane);
    }
    void vacate() override { state_.clear(); }

    void read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        read_span(static_cast<std::uint32_t>(first), offset, words, values);
    }

    void write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        for (auto lane = static_cast<std::uint32_t>(first); !values.empty(); ++lane, values = values.subspan(words)) {
            if (lane_start(lane)[image_word::status * kernel().group] == 0)
                write_span(lane, offset, words, values.first(words));
        }
    }

    void snapshot(const TakeSnapshot& take) override {
        if (!snapshots_)
            snapshots_.emplace(LaneMemory{.state = state_.data(),
                                          .layout = layout(),
                                          .count = lanes(),
                                          .group = kernel().group,
                                          .lane_words = kernel().stride()});
        snapshots_->take(take);
    }

    void forget_snapshots() override { snapshots_.reset(); }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        BatchResult result;
        const auto start = direct_ ? end_direct_steps(result, entries) : std::chrono::steady_clock::now();
        cycles = ready_inputs(cycles);
        std::mutex finishing;
        // A thread takes longer to start than a very short batch does to run.
        constexpr std::uint64_t least_shared = 4096;
        const unsigned workers = std::uint64_t{cycles} * groups() * code_->size() < least_shared ? 1 : workers_;
        parallel_for(groups(), workers, [&](std::size_t group, unsigned worker) {
            kernels::Summary summary = empty_summary;
            lane_timer = LaneTimer((groups() + workers - 1) / workers);
            kernels::HostLaunch job = job_for(worker, cycles, summary);
            kernels::Launch& launch = job.launch;
            watch_ring(launch, entries);
            do {
                code_->run(job, static_cast<std::uint32_t>(group * kernel().group));
                if (summary.tables_full != 0) tables_.reduce(worker);
            } while (summary.tables_full != 0 && continue_batch(launch, summary));
            const std::scoped_lock lock(finishing);
            add(result, summary);
            decode({launch.ring, summary.ring_used}, entries);
        });
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        clear_scratch(code_->count(result.cycles, elapsed.count(), [this] { return running_image(); }));
        return result;
    }

    Tables take_tables() override { return tables_.take(); }

    DirectLane* direct_lane() override {
        if (lanes() != 1 || !kernel().native || harness_entry().empty()) return nullptr;
        if (!direct_) {
            ready_inputs(0);
            direct_.emplace();
            lane_timer = LaneTimer(1);
        }
        direct_->job = job_for(0, 1, direct_->summary);
        direct_->job.launch.stops = &direct_->stop;
        watch_ring(direct_->job.launch, direct_->drained);
        direct_->lane = code_->direct_lane(direct_->job);
        direct_->lane->image = state_.data();
        direct_->lane->entry = harness_entry();
        return direct_->lane.get();
    }

private:
    /// A batch that the host takes on cycle by cycle.
    struct DirectSteps {
        kernels::HostLaunch job{};
        kernels::Summary summary = empty_summary;
        kernels::u64 stop = never.value;
        RingEntries drained;
        std::unique_ptr<DirectLane> lane;
        std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    };

    /// Returns when they began.
    std::chrono::steady_clock::time_point end_direct_steps(BatchResult& result, RingEntries& entries) {
        const DirectSteps steps = *std::exchange(direct_, std::nullopt);
        for (std::size_t i = 0; i < steps.drained.size(); ++i) entries.append(steps.drained[i]);
        decode({steps.job.launch.ring, steps.summary.ring_used}, entries);
        if (steps.summary.tables_full != 0) tables_.reduce(0);
        result.cycles = steps.summary.cycles;
        return steps.start;
    }

    /// Host code may print, and what the design has printed must come first.
    void watch_ring(const kernels::Launch& launch, RingEntries& entries) {
        if (host_ == nullptr) return;
        host_->watch(&entries, [this, &launch, &entries] {
            decode({launch.ring, std::exchange(launch.summary->ring_used, 0)}, entries);
        });
    }

    kernels::HostLaunch job_for(unsigned worker, std::uint32_t cycles, kernels::Summary& summary) {
        return {.launch = {.state = state_.data(),
                           .rom = rom_,
                           .inputs = inputs().data(),
                           .stops = stops_.data(),
                           .ring = ring_.words == 0 ? nullptr : rings_.data() + ring_.words * worker,
                           .summary = &summary,
                           .tallies = tables_.tallies(worker),
                           .lanes = lanes(),
                           .cycles = cycles,
                           .ring_limit = ring_.limit,
                           .lane_words = kernel().stride()},
                .serve = serve_in_time,
                .host = static_cast<machine::LiveHost*>(host_)};
    }

    // Only code with one lane to a group is retuned.
    std::vector<Word> running_image() const {
        std::uint32_t lane = 0;
        while (lane + 1 < lanes() && lane_start(lane)[image_word::status] != 0) ++lane;
        if (lane_to_profile) return lane_to_profile(lane);
        return {lane_start(lane), lane_start(lane) + layout()->words()};
    }

    /// Tells code that follows activity that the lane has changed behind its back.
    void disown(std::size_t lane) {
        if (kernel().native && lane_start(lane)[scratch_] != 0) lane_start(lane)[scratch_] = 0;
    }

    void clear_scratch(Word end) {
        if (end == 0) return;
        for (std::uint32_t lane = 0; lane < lanes(); ++lane)
            std::fill(lane_start(lane) + scratch_, lane_start(lane) + end, 0);
    }

    /// Every group may fill its ring in one batch, so this keeps a batch's entries to some tens of MiB.
    std::uint32_t default_ring_limit() const {
        return static_cast<std::uint32_t>(std::clamp<std::size_t>((std::size_t{1} << 22) / groups(), 256, 1 << 18));
    }

    Word* lane_start(std::size_t lane) const {
        const std::size_t group = kernel().group;
        return state_.data() + lane / group * group * kernel().stride() + lane % group;
    }

    std::unique_ptr<CpuCode> code_;
    HostLink* host_;
    std::optional<DirectSteps> direct_;
    Word scratch_ = kernels::PageTables(*layout()).end + kernel().kept_words; ///< Where that starts in a lane.
    MappedWords state_;
    std::vector<Word> own_rom_;
    const Word* rom_ = kernel().rom.data();
    std::vector<kernels::u64> stops_;
    RingSize ring_;
    unsigned workers_;
    MappedWords rings_; ///< One for each worker.
    CpuTables tables_;
    std::optional<CpuSnapshots> snapshots_; ///< Made on first use.
};

} // namespace

static kernels::Target best_cpu_target(const HostIsa& isa, std::uint32_t lanes, std::size_t image_words,
                                       std::uint64_t cost) {
    // Most of a larger design is idle in any one cycle, and a vector cannot skip what one of its lanes needs.
    constexpr std::uint64_t mostly_idle_cost = 10'000;
    if (cost > mostly_idle_cost) return kernels::native_target();
    // A gather's index is a signed 32-bit number.
    const auto gatherable = [&](std::uint32_t group) { return image_words * group <= INT32_MAX; };
    // Phases pay only with four full vectors a core, and only while those fit its first cache.
    kernels::Target phased = kernels::cpu_target(kernels::phased_group);
    if (isa.phased && gatherable(phased.group) && cost <= phased.most_whole && lanes > 3 * isa.group * usable_cores())
        return phased;
    // A vector takes as long as this many single lanes.
    const std::uint32_t worth = std::max(2U, isa.group / 4);
    if (gatherable(isa.group) && lanes > worth * usable_cores()) return kernels::cpu_target(isa.group);
    // A compiler keeps the state of a tiny design in registers from cycle to cycle, and none of it is worth skipping.
    constexpr std::uint64_t tiny_cost = 100;
    return cost <= tiny_cost ? kernels::cpu_target(1) : kernels::native_target();
}

kernels::Target choose_cpu_target(const HostIsa& isa, std::uint32_t lanes, std::size_t image_words,
                                  std::uint64_t cost) {
    const kernels::Target best = best_cpu_target(isa, lanes, image_words, cost);
    return best == kernels::native_target() || has_host_compiler() ? best : kernels::native_target();
}

std::unique_ptr<CompiledEngine> make_cpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                                std::unique_ptr<CpuCode> code, const EngineOptions& options) {
    return std::make_unique<CpuEngine>(design, std::move(kernel), std::move(code), options);
}

} // namespace replay
