#include "runtime/machine/machine_engine.hpp"

#include "runtime/interp/interpreter.hpp"
#include "state/image/pages.hpp"
#include "support/unbounded_work.hpp"

#include <mutex>

namespace replay {
namespace {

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
        if (!interpreter_)
            interpreter_.emplace(*design_, options_.tracked).machine()->files.fetch = options_.fetch_file;
        interpreter_->bind(image, live_);
        return *interpreter_;
    }

    /// Calls `visit(image)` for the lanes that are wanted, which returns whether it has changed that.
    void for_lanes(const std::vector<bool>& wanted, const std::function<bool(Image)>& visit) {
        const std::uint32_t most = images_within(*inner_, std::size_t{64} << 20, lanes());
        for (std::uint32_t first = 0, end = 0; first < lanes(); first = std::max(end, first + 1)) {
            for (end = first; end < lanes() && end - first < most && wanted[end];) ++end;
            if (end == first) continue;
            Images images = inner_->capture(Lane{first}, end - first);
            bool has_changed = false;
            for (std::size_t i = 0; i < images.size(); ++i) has_changed |= visit(images[i]);
            if (has_changed) inner_->load(images, Lane{first});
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
        std::uint64_t cycles = 0;
        for_lanes(starting, [&](Image image) {
            // Code without a machine would not end the instance.
            const bool has_ended =
                !design_->netlist.runs_processes() && image[memory_.offset + machine::word::status] != 0;
            if (has_ended) interpreter(image).step(options_.keep_entries ? &entries : nullptr);
            if (!has_ended && options_.keep_entries) interp::add_kept_entries(*design_, image, entries);
            cycles += has_ended ? 1 : 0;
            return has_ended;
        });
        return cycles;
    }

    void serve_lanes(RingEntries& entries) {
        std::vector<Word> requests(lanes());
        inner_->read_words({}, memory_.offset + machine::word::request, 1, requests);
        std::vector<bool> waiting;
        for (const Word request : requests) waiting.push_back((request & machine::needs_host) != 0);
        for_lanes(waiting, [&](Image image) {
            interpreter(image).serve(options_.keep_entries ? &entries : nullptr);
            return true;
        });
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
