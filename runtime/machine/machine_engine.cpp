#include "runtime/machine/machine_engine.hpp"

#include "runtime/interp/interpreter.hpp"
#include "state/image/pages.hpp"
#include "support/parallel.hpp"
#include "support/unbounded_work.hpp"

#include <mutex>

namespace replay {
namespace {

struct LaneRun {
    std::uint32_t first;
    std::uint32_t count;
};

/// The lanes that are wanted, up to `most` consecutive ones at a time.
std::vector<LaneRun> runs_of(const std::vector<bool>& wanted, std::uint32_t most) {
    std::vector<LaneRun> runs;
    for (std::uint32_t first = 0, end = 0; first < wanted.size(); first = std::max(end, first + 1)) {
        for (end = first; end < wanted.size() && end - first < most && wanted[end];) ++end;
        if (end != first) runs.push_back({first, end - first});
    }
    return runs;
}

class MachineEngine final : public Engine {
public:
    MachineEngine(std::shared_ptr<const PlacedDesign> design, std::unique_ptr<Engine> inner,
                  const EngineOptions& options)
        : Engine(inner->layout(), inner->lanes()), design_(std::move(design)), inner_(std::move(inner)),
          options_(options), memory_(*design_->map.memories[design_->netlist.processes->memory]), stops_(1),
          is_new_(lanes()) {}

    EngineInfo info() const override { return inner_->info(); }
    std::size_t image_bytes() const override { return inner_->image_bytes(); }
    std::vector<Identity> identities() override { return inner_->identities(); }
    void snapshot(const TakeSnapshot& take) override { inner_->snapshot(take); }
    void forget_snapshots() override { inner_->forget_snapshots(); }
    Tables take_tables() override { return inner_->take_tables(); }
    DirectLane* direct_lane() override { return inner_->direct_lane(); }
    void feed(LiveInput live) override { inner_->feed(live_ = live); }
    void read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        inner_->read_words(first, offset, words, values);
    }
    void write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        inner_->write_words(first, offset, words, values);
    }
    void read_lanes(std::uint32_t first, std::span<Word> images) override { inner_->read_lanes(first, images); }
    void read_memories(std::uint32_t first, std::span<SparseMemory> memories) override {
        inner_->read_memories(first, memories);
    }
    void write_memories(std::uint32_t first, std::span<const SparseMemory> memories, bool starts_over) override {
        inner_->write_memories(first, memories, starts_over);
    }
    bool transfers_in_parallel() const override { return inner_->transfers_in_parallel(); }

    void set_stops(std::span<const Cycle> stops) override {
        stops_.assign(stops.begin(), stops.end());
        inner_->set_stops(stops);
    }

    void set_stop(Cycle stop) override {
        stops_.assign(1, stop);
        inner_->set_stop(stop);
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        inner_->write_lanes(first, images);
        const std::scoped_lock lock(mutex_);
        for (; !images.empty(); images = images.subspan(layout()->words())) {
            const std::span<const Word> memory = images.subspan(memory_.offset);
            const bool is_new = cycle_of(images) == Cycle{} && status_of(images) == Status::running &&
                                (memory[machine::word::backlog] != 0 || memory[machine::word::status] != 0);
            is_new_[first++] = is_new;
            has_new_ |= is_new;
        }
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        if (!design_->watched) return run(cycles, entries);
        // A watch keeps the whole testbench, and must tell of nothing but its expression.
        RingEntries all;
        const BatchResult result = run(cycles, all);
        for (std::size_t i = 0; i < all.size(); ++i)
            if (all[i].site == design_->netlist.emits.size()) entries.append(all[i]);
        return result;
    }

private:
    BatchResult run(std::uint32_t cycles, RingEntries& entries) {
        std::optional<UnboundedWork> work;
        if (design_->netlist.runs_processes()) work.emplace();
        std::uint64_t done = has_new_ && cycles > 0 ? start_lanes(entries) : 0;
        BatchResult result = inner_->advance(cycles, entries);
        while (design_->netlist.runs_processes() && result.mid_cycle != 0) {
            done += result.cycles;
            serve_lanes(entries);
            result = inner_->advance(0, entries);
        }
        result.cycles += done;
        result.mid_cycle = 0;
        return result;
    }

    void read_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                     std::span<Word> values) override {
        inner_->read_element(first, element, word, words, values);
    }
    void write_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                      std::span<const Word> values) override {
        inner_->write_element(first, element, word, words, values);
    }

    interp::Interpreter& interpreter(Image image) {
        if (!interpreter_) {
            interpreter_.emplace(*design_, options_.tracked).machine()->files.fetch = options_.fetch_file;
            interpreter_->machine()->host = options_.host;
        }
        interpreter_->bind(image, live_);
        return *interpreter_;
    }

    /// Lets `change` have the image of each lane that is wanted. Moving it takes longer, so many move at once.
    void for_lanes(const std::vector<bool>& wanted, const std::function<void(Image)>& change) {
        const std::uint32_t most = images_within(*inner_, std::size_t{8} << 20, lanes());
        const std::vector<LaneRun> runs = runs_of(wanted, most);
        const std::size_t step =
            images_within(ImageSize{most * inner_->image_bytes()}, std::size_t{512} << 20, lanes());
        for (std::span<const LaneRun> rest = runs; !rest.empty();) {
            std::vector<std::optional<Images>> held(std::min(step, rest.size()));
            const unsigned workers = transfers_in_parallel() ? usable_cores() : 1;
            parallel_for(held.size(), workers, [&](std::size_t i, unsigned) {
                held[i] = inner_->capture(Lane{rest[i].first}, rest[i].count);
            });
            for (std::optional<Images>& images : held)
                for (std::size_t i = 0; i < images->size(); ++i) change((*images)[i]);
            parallel_for(held.size(), workers,
                         [&](std::size_t i, unsigned) { inner_->load(*held[i], Lane{rest[i].first}); });
            rest = rest.subspan(held.size());
        }
    }

    /// Returns the cycles that it has run.
    std::uint64_t start_lanes(RingEntries& entries) {
        std::vector<bool> starting(lanes());
        has_new_ = false;
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            starting[lane] = is_new_[lane] && stops_[stops_.size() == 1 ? 0 : lane] > Cycle{};
            is_new_[lane] = is_new_[lane] && !starting[lane];
            has_new_ |= is_new_[lane];
        }
        // Code without a machine would not end the instance.
        std::vector<Word> statuses(lanes());
        if (!design_->netlist.runs_processes())
            inner_->read_words({}, memory_.offset + machine::word::status, 1, statuses);
        std::vector<bool> ending(lanes());
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            ending[lane] = starting[lane] && statuses[lane] != 0;
            starting[lane] = starting[lane] && !ending[lane];
        }
        if (options_.keep_entries) add_kept_entries(starting, entries);
        for_lanes(ending, [&](Image image) { interpreter(image).step(options_.keep_entries ? &entries : nullptr); });
        return static_cast<std::uint64_t>(std::ranges::count(ending, true));
    }

    /// What time zero has printed. The rest of a large image would take far longer to fetch than the machine's share.
    void add_kept_entries(const std::vector<bool>& wanted, RingEntries& entries) {
        const std::size_t words = memory_.words();
        const std::size_t sparse = layout()->sparse().size();
        const ImageSize size{inner_->image_bytes() - (layout()->words() - words) * sizeof(Word)};
        const std::uint32_t most = images_within(size, std::size_t{64} << 20, lanes());
        const std::vector<Identity> identities = inner_->identities();
        Images one(layout(), 1);
        for (const auto [first, count] : runs_of(wanted, most)) {
            std::vector<Word> machines(count * words);
            std::vector<SparseMemory> memories(count * sparse);
            inner_->read_words(Lane{first}, memory_.offset, words, machines);
            inner_->read_memories(first, memories);
            for (std::uint32_t i = 0; i < count; ++i) {
                std::ranges::copy(identities[first + i], one.words().begin());
                std::copy_n(&machines[i * words], words, &one.words()[memory_.offset]);
                std::copy_n(&memories[i * sparse], sparse, one.memories().begin());
                interp::add_kept_entries(*design_, one[0], entries);
            }
        }
    }

    void serve_lanes(RingEntries& entries) {
        std::vector<Word> requests(lanes());
        inner_->read_words({}, memory_.offset + machine::word::request, 1, requests);
        std::vector<bool> waiting;
        for (const Word request : requests) waiting.push_back((request & machine::needs_host) != 0);
        for_lanes(waiting, [&](Image image) { interpreter(image).serve(options_.keep_entries ? &entries : nullptr); });
    }

    std::shared_ptr<const PlacedDesign> design_;
    std::unique_ptr<Engine> inner_;
    EngineOptions options_;
    const Element& memory_;
    LiveInput live_;
    std::vector<Cycle> stops_; ///< One for each lane, or one for all.
    std::optional<interp::Interpreter> interpreter_;
    std::mutex mutex_;
    std::vector<bool> is_new_; ///< Whether the lane is at cycle 0, and time zero has left something for that.
    bool has_new_ = false;
};

} // namespace

std::unique_ptr<Engine> make_machine_engine(std::shared_ptr<const PlacedDesign> design, std::unique_ptr<Engine> inner,
                                            const EngineOptions& options) {
    return std::make_unique<MachineEngine>(std::move(design), std::move(inner), options);
}

} // namespace replay
