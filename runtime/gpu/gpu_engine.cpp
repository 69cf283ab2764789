#include "runtime/gpu/gpu_engine.hpp"

#include "kernels/device/pages.hpp"
#include "kernels/emit/wgsl.hpp"
#include "runtime/gpu/gpu_tables.hpp"
#include "runtime/gpu/pacer.hpp"
#include "runtime/gpu/snapshots.hpp"
#include "runtime/gpu/transfers.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <utility>

namespace replay {
namespace {

using Handle = GpuDriver::Handle;
using kernels::Summary;

constexpr std::size_t summary_words = sizeof(Summary) / sizeof(Word);
/// So much of the ring costs next to nothing to bring back with the summary.
constexpr std::size_t least_ring_words = 1 << 14;
constexpr std::uint32_t first_staged_turns = 16;
/// A slow GPU takes some tenths of a second for these.
constexpr std::uint64_t most_instructions_in_launch = std::uint64_t{1} << 33;

Word* words_of(const Handle& memory) { return static_cast<Word*>(memory.get()); }

/// Narrows the groups, if one does not fit in a buffer.
kernels::Kernel fitted(kernels::Kernel kernel, const GpuDriver& driver) {
    const std::size_t lane_bytes = kernel.stride() * sizeof(Word);
    const std::size_t most = driver.limits().buffer_bytes;
    if (lane_bytes > most) {
        throw Error("one instance of this design takes {} bytes, and {} allows {} in a buffer; use another backend",
                    lane_bytes, driver.info().device, most);
    }
    if (most / lane_bytes < kernel.group)
        kernels::wgsl::regroup(kernel, static_cast<std::uint32_t>(std::bit_floor(most / lane_bytes)));
    return kernel;
}

/// Consecutive lanes with buffers and launches of their own. One has all lanes, unless the device limits a buffer.
struct Bank {
    std::uint32_t first = 0;
    std::uint32_t lanes = 0;
    std::uint32_t ring_limit = 0;
    std::size_t ring_words = 0;
    Handle state;
    Handle stops;
    Handle results; ///< The summary, then the ring.
    std::optional<GpuTransfers> transfers;
    std::optional<GpuTransfers> columns; ///< With one buffer, which holds `column_words` of every lane.
    std::size_t column_words = 0;
    std::optional<GpuTables> tables;
    std::optional<GpuSnapshots> snapshots; ///< Made on first use.
    // Of the batch that is running:
    kernels::Launch launch{};
    Summary summary{};
};

class GpuEngine final : public CompiledEngine {
public:
    GpuEngine(const PlacedDesign& design, kernels::Kernel code, std::shared_ptr<GpuDriver> driver,
              const EngineOptions& options)
        : CompiledEngine(design, fitted(std::move(code), *driver), options), driver_(std::move(driver)),
          limits_(driver_->limits()), bank_lanes_(choose_bank_lanes()), rom_(copy_to_device(kernel().rom)),
          inputs_(copy_to_device(inputs())) {
        for (std::size_t first = 0; first < lanes(); first += bank_lanes_) add_bank(static_cast<Word>(first), options);
        batch_ = driver_->load_kernel(kernel().units, kernel().spread ? "replay_spread" : "replay_batch");
        fill_ = load_fixed_kernel(*driver_, "replay_fill");
        if (kernel().slicing) pacer_.emplace(*kernel().slicing, lanes(), limits_.loop_turns);
        expect_ring_words(0);
        driver_->synchronize(); // Other queues use the state.
    }

    EngineInfo info() const override {
        EngineInfo info = driver_->info();
        if (!kernel().spread) return info;
        info.schedule = "intra";
        info.spreads_instances = true;
        info.build += "; " + kernel().spread->plan;
        return info;
    }

    void set_stops(std::span<const Cycle> stops) override {
        for (const Bank& bank : banks_)
            driver_->upload(bank.stops.get(), &stops[bank.first], bank.lanes * sizeof(Cycle));
        lanes_may_wake_ = true;
    }

    void set_stop(Cycle stop) override {
        for (const Bank& bank : banks_) {
            kernels::Fill job{
                .items = static_cast<kernels::u64*>(bank.stops.get()), .count = bank.lanes, .value = stop.value};
            driver_->launch_for_each(fill_, bank.lanes, &job);
        }
        lanes_may_wake_ = true;
    }

    std::vector<Identity> identities() override {
        std::vector<Identity> all(lanes());
        for (Bank& bank : banks_)
            bank.transfers->read(0, std::as_writable_bytes(std::span(all).subspan(bank.first, bank.lanes)),
                                 Identity().size());
        return all;
    }

    void read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        for_each_share(static_cast<std::uint32_t>(first), std::as_writable_bytes(values), words,
                       [&](Bank& bank, std::uint32_t lane, auto bytes) {
                           columns_of(bank, words).read(lane, bytes, words, offset);
                       });
    }

    void write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        std::vector<Word> merged;
        if (any_ended_) {
            std::vector<Word> statuses(values.size() / words);
            read_words(first, image_word::status, 1, statuses);
            merged.resize(values.size());
            read_words(first, offset, words, merged);
            for (std::size_t i = 0; i < statuses.size(); ++i) {
                if (statuses[i] == 0) std::copy_n(&values[i * words], words, &merged[i * words]);
            }
            values = merged;
        }
        for_each_share(static_cast<std::uint32_t>(first), std::as_bytes(values), words,
                       [&](Bank& bank, std::uint32_t lane, auto bytes) {
                           columns_of(bank, words).write(lane, bytes, words, offset);
                       });
    }

    void snapshot(const TakeSnapshot& take) override {
        for (Bank& bank : banks_) {
            if (!bank.snapshots) bank.snapshots.emplace(driver_, lane_memory(bank));
            bank.snapshots->take(take);
        }
    }

    void forget_snapshots() override {
        for (Bank& bank : banks_) bank.snapshots.reset();
    }

    void read_span(std::uint32_t first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        for_each_share(first, std::as_writable_bytes(values), words, [&](Bank& bank, std::uint32_t lane, auto bytes) {
            bank.transfers->read(lane, bytes, words, offset);
        });
    }

    void write_span(std::uint32_t first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        lanes_may_wake_ = true;
        for_each_share(first, std::as_bytes(values), words, [&](Bank& bank, std::uint32_t lane, auto bytes) {
            bank.transfers->write(lane, bytes, words, offset);
        });
    }

    void use_rom(std::vector<Word> rom) override {
        rom_.reset();
        rom_ = copy_to_device(rom);
        driver_->synchronize();
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        for (std::size_t start = 0; start < images.size(); start += layout()->words()) {
            if (status_of(images.subspan(start)) != Status::running) any_ended_ = true;
        }
        CompiledEngine::write_lanes(first, images);
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        cycles = ready_inputs(cycles);
        for (Bank& bank : banks_) begin_batch(bank, cycles);
        if (pacer_)
            run_in_slices(cycles);
        else
            run_at_once(banks_.front());

        BatchResult result;
        for (const Bank& bank : banks_) {
            const std::size_t used = bank.summary.ring_used;
            if (used > expected_ring_words_) expect_ring_words(used);
            if (used > (&bank == received_bank_ ? received_ring_words_ : 0)) receive(bank, used);
            decode({words_of(received_) + summary_words, used}, entries, bank.first);
            add(result, bank.summary);
        }
        any_ended_ = result.running < lanes();
        return result;
    }

    Tables take_tables() override {
        TableSum sum;
        for (Bank& bank : banks_) {
            if (bank.tables) sum.add(bank.tables->take());
        }
        return sum.take();
    }

private:
    /// So many can all run a cycle in one short launch.
    std::size_t most_lanes_at_once() const { return most_instructions_in_launch / (kernel().slicing->cycle_size + 1); }

    /// As many lanes as have room in each buffer.
    std::uint32_t choose_bank_lanes() const {
        if (!kernel().slicing) return lanes();
        const std::size_t words = limits_.buffer_bytes / sizeof(Word);
        const std::size_t most =
            std::min({words / kernel().stride(), words / 4 / std::max<std::size_t>(kernel().ring_words_per_cycle, 1),
                      GpuTables::most_lanes(kernel(), words), most_lanes_at_once()});
        const std::size_t step = most < kernel().group ? 1 : kernel().group;
        const std::size_t banks = (lanes() - 1) / std::max<std::size_t>(most / step * step, 1) + 1;
        return static_cast<std::uint32_t>(((lanes() - 1) / (banks * step) + 1) * step);
    }

    void add_bank(std::uint32_t first, const EngineOptions& options) {
        Bank& bank = banks_.emplace_back();
        bank.first = first;
        bank.lanes = std::min(bank_lanes_, lanes() - first);
        const std::size_t buffer_words = limits_.buffer_bytes / sizeof(Word);
        const std::size_t limit = std::clamp<std::size_t>(bank.lanes, 1 << 14, 1 << 18) * 64;
        const RingSize ring = ring_size(bank.lanes, static_cast<std::uint32_t>(std::min(limit, buffer_words / 4)));
        bank.ring_limit = ring.limit;
        bank.ring_words = ring.words;
        const std::size_t places = lane_memory(bank).groups_between(0, bank.lanes - 1) * kernel().group;
        bank.state = driver_->allocate(places * kernel().stride() * sizeof(Word));
        bank.stops = driver_->allocate(bank.lanes * sizeof(Cycle));
        bank.results = driver_->allocate((summary_words + ring.words) * sizeof(Word));
        bank.transfers.emplace(driver_, lane_memory(bank));
        if (!kernel().tables.empty())
            bank.tables.emplace(driver_, kernel(), bank.lanes, options.table_records, (lanes() - 1) / bank_lanes_ + 1);
    }

    Handle copy_to_device(std::span<const Word> words) {
        Handle memory = driver_->allocate(std::max<std::size_t>(words.size_bytes(), 1));
        if (!words.empty()) driver_->upload(memory.get(), words.data(), words.size_bytes());
        return memory;
    }

    void begin_batch(Bank& bank, std::uint32_t cycles) const {
        bank.summary = empty_summary;
        bank.launch = {.state = words_of(bank.state),
                       .rom = words_of(rom_),
                       .inputs = words_of(inputs_),
                       .stops = static_cast<const kernels::u64*>(bank.stops.get()),
                       .ring = bank.ring_words == 0 ? nullptr : words_of(bank.results) + summary_words,
                       .summary = static_cast<Summary*>(bank.results.get()),
                       .tallies = bank.tables ? bank.tables->tallies() : kernels::TableAccess{},
                       .lanes = bank.lanes,
                       .cycles = cycles,
                       .ring_limit = bank.ring_limit,
                       .lane_words = kernel().stride(),
                       .cycle_high = bank.launch.cycle_high};
    }

    /// A large block has a processor to itself, so each processor should get as many, and all of one size.
    std::uint32_t block_for(std::uint32_t lanes) const {
        if (limits_.processors == 0) return kernel().block;
        const std::uint32_t step = driver_->target().block;
        const std::uint32_t turns = (lanes - 1) / (kernel().block * limits_.processors) + 1;
        return ((lanes - 1) / (turns * limits_.processors * step) + 1) * step;
    }

    LaunchShape shape_of(const Bank& bank) const {
        const std::optional<kernels::Spread>& spread = kernel().spread;
        if (!spread) {
            const std::uint32_t threads = block_for(bank.lanes);
            return {.blocks = {(bank.lanes - 1) / threads + 1, 1, 1},
                    .threads = {threads, 1, 1},
                    .passes = bank.launch.turns};
        }
        return {.blocks = {std::min(bank.lanes, spread->most_teams) * spread->blocks, 1, 1},
                .threads = {kernel().block, 1, 1},
                .shared_bytes = spread->shared_bytes,
                .cooperative = spread->cooperative};
    }

    void launch(Bank& bank) {
        void* argument = &bank.launch;
        driver_->launch_shaped(batch_, shape_of(bank), {&argument, 1});
    }

    void run_at_once(Bank& bank) {
        do {
            *static_cast<Summary*>(received_.get()) = bank.summary;
            driver_->upload(bank.results.get(), received_.get(), sizeof(Summary));
            launch(bank);
            bank.summary = receive(bank, expected_ring_words_);
            if (bank.tables && bank.summary.tables_full != 0) bank.tables->reduce();
        } while (bank.summary.tables_full != 0 && continue_batch(bank.launch, bank.summary));
    }

    void run_in_slices(std::uint32_t cycles) {
        // The lanes may be close to their stops.
        if (kernel().slicing->is_staged) pacer_->slow_down(std::min(cycles, first_staged_turns));
        if (lanes_may_wake_.exchange(false)) pacer_->expect_all_lanes();
        const std::size_t together = std::max<std::size_t>(most_lanes_at_once() / bank_lanes_, 1);
        std::vector<Bank*> busy;
        for (Bank& bank : banks_) busy.push_back(&bank);
        while (!busy.empty()) {
            std::chrono::duration<double> longest{};
            for (std::size_t i = 0; i < busy.size(); i += together)
                longest = std::max(longest, run_slice(std::span(busy).subspan(i, std::min(together, busy.size() - i))));
            Summary all{};
            for (const Bank& bank : banks_) {
                all.waiting += bank.summary.waiting;
                all.paused += bank.summary.paused;
            }
            pacer_->note(longest, all);
            std::erase_if(busy, [](Bank* bank) { return !goes_on(*bank); });
        }
    }

    /// The launches follow each other with nothing between, so the device may run them side by side.
    std::chrono::duration<double> run_slice(std::span<Bank* const> banks) {
        const auto start = std::chrono::steady_clock::now();
        for (Bank* bank : banks) {
            const Summary so_far{
                .cycles = bank->summary.cycles, .slowest = never.value, .ring_used = bank->summary.ring_used};
            driver_->upload(bank->results.get(), &so_far, sizeof so_far);
            bank->launch.turns = pacer_->turns();
        }
        for (Bank* bank : banks) launch(*bank);
        for (Bank* bank : banks)
            bank->summary = receive(*bank, std::min({expected_ring_words_, least_ring_words, bank->ring_words}));
        return std::chrono::steady_clock::now() - start;
    }

    /// After a slice, readies the bank for another if it needs one.
    static bool goes_on(Bank& bank) {
        if (bank.tables && bank.summary.tables_full != 0) bank.tables->reduce();
        const auto high = static_cast<Word>(bank.summary.slowest >> word_bits);
        const bool guessed_wrong = bank.summary.waiting != 0 && std::exchange(bank.launch.cycle_high, high) != high;
        bank.launch.tallies.continues = 1;
        return bank.summary.unfinished != 0 || guessed_wrong;
    }

    /// The summary comes back with more of the ring than any batch has used yet, so one wait is all that a batch needs.
    void expect_ring_words(std::size_t used) {
        expected_ring_words_ = std::min(std::max(2 * used, least_ring_words), banks_.front().ring_words);
        received_ = driver_->allocate_pinned((summary_words + expected_ring_words_) * sizeof(Word));
        received_ring_words_ = 0;
    }

    Summary receive(const Bank& bank, std::size_t ring_words) {
        driver_->download(received_.get(), bank.results.get(), (summary_words + ring_words) * sizeof(Word));
        driver_->synchronize();
        received_bank_ = &bank;
        received_ring_words_ = ring_words;
        return *static_cast<const Summary*>(received_.get());
    }

    LaneMemory lane_memory(const Bank& bank) const {
        return {.state = words_of(bank.state),
                .layout = layout(),
                .count = bank.lanes,
                .group = kernel().group,
                .lane_words = kernel().stride()};
    }

    GpuTransfers& columns_of(Bank& bank, std::size_t words) const {
        constexpr std::size_t most_buffer_words = std::size_t{1} << 24;
        if (words > bank.column_words) {
            bank.columns.emplace(driver_, lane_memory(bank), std::min(bank.lanes * words, most_buffer_words), 1);
            bank.column_words = words;
        }
        return *bank.columns;
    }

    /// Calls `move(bank, lane, bytes)` for each bank's share of so many words of some consecutive lanes.
    template <typename Bytes, typename Move>
    void for_each_share(std::uint32_t first, Bytes all, std::size_t words, const Move& move) {
        while (!all.empty()) {
            Bank& bank = banks_[first / bank_lanes_];
            const std::size_t bytes = std::min((bank.first + bank.lanes - first) * words * sizeof(Word), all.size());
            move(bank, first - bank.first, all.first(bytes));
            all = all.subspan(bytes);
            first = bank.first + bank.lanes;
        }
    }

    void inputs_changed() override { inputs_ = copy_to_device(inputs()); }

    std::shared_ptr<GpuDriver> driver_;
    GpuLimits limits_;
    std::uint32_t bank_lanes_; ///< Of all but the last.
    Handle rom_;
    Handle inputs_;
    std::deque<Bank> banks_;
    Handle batch_;
    Handle fill_;
    Handle received_; ///< The start of a bank's results, on the host.
    const Bank* received_bank_ = nullptr;
    std::size_t received_ring_words_ = 0;
    std::size_t expected_ring_words_ = 0;
    std::optional<Pacer> pacer_;
    std::atomic<bool> lanes_may_wake_ = false;
    std::atomic<bool> any_ended_ = false; ///< It may be true when none has.
};

} // namespace

std::unique_ptr<CompiledEngine> make_gpu_engine(const PlacedDesign& design, kernels::Kernel kernel,
                                                std::shared_ptr<GpuDriver> driver, const EngineOptions& options) {
    return std::make_unique<GpuEngine>(design, std::move(kernel), std::move(driver), options);
}

} // namespace replay
