#include "runtime/interp/interp_engine.hpp"

#include "runtime/batch_sizer.hpp"
#include "runtime/interp/interpreter.hpp"
#include "support/unbounded_work.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

class InterpEngine final : public Engine {
public:
    InterpEngine(std::shared_ptr<const PlacedDesign> design, const EngineOptions& options)
        : Engine(design->map.layout, options.lanes), design_(std::move(design)),
          interpreter_(*design_, options.tracked), images_(layout(), lanes()), stops_(lanes()),
          keep_entries_(options.keep_entries) {
        if (options.keep_tables) interpreter_.count_into(counts_);
        if (interpreter_.machine() == nullptr) return;
        interpreter_.machine()->files.fetch = options.fetch_file;
        interpreter_.machine()->host = options.host;
    }

    EngineInfo info() const override { return {.backend = "interp", .device = "host", .schedule = "batch"}; }

    void set_stops(std::span<const Cycle> stops) override { stops_.assign(stops.begin(), stops.end()); }

    std::size_t image_bytes() const override {
        std::size_t most = 0;
        for (std::uint32_t lane = 0; !layout()->sparse().empty() && lane < lanes(); ++lane)
            most = std::max(most, bytes_in_use(images_[lane].memories()));
        return layout()->image_bytes() + most;
    }

    std::vector<Identity> identities() override {
        std::vector<Identity> all(lanes());
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) read_words(Lane{lane}, 0, Identity().size(), all[lane]);
        return all;
    }

    void read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values) override {
        for (auto lane = static_cast<std::size_t>(first); !values.empty(); ++lane, values = values.subspan(words))
            std::ranges::copy(images_[lane].subspan(offset, words), values.begin());
    }

    void write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values) override {
        for (auto lane = static_cast<std::size_t>(first); !values.empty(); ++lane, values = values.subspan(words)) {
            if (status_of(images_[lane]) == Status::running)
                std::ranges::copy(values.first(words), &images_[lane][offset]);
        }
    }

    void feed(LiveInput live) override { live_ = live; }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        const bool runs_processes = design_->netlist.runs_processes();
        std::optional<UnboundedWork> work;
        if (runs_processes) work.emplace();
        BatchResult result;
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            const Image image = images_[lane];
            const auto busy = [&] { return status_of(image) == Status::running && cycle_of(image) < stops_[lane]; };
            if (busy()) interpreter_.bind(image, live_);
            LaneTimer timer(lanes());
            for (std::uint32_t done = 0; done < cycles && busy(); ++done, ++result.cycles) {
                if (runs_processes && timer.is_up()) break;
                const std::uint64_t idle = interpreter_.skip_idle_cycles(
                    std::min<std::uint64_t>(cycles - done, stops_[lane] - cycle_of(image)) - 1);
                done += static_cast<std::uint32_t>(idle);
                result.cycles += idle;
                watch(image, done == 0, entries);
                interpreter_.step(keep_entries_ && !design_->watched ? &entries : nullptr);
            }
            if (status_of(image) == Status::running) ++result.running;
            if (busy()) result.slowest = std::min(result.slowest, cycle_of(image));
        }
        return result;
    }

    Tables take_tables() override {
        Tables tables;
        for (const auto& [row, count] : counts_) {
            const std::vector<Word> key(row.second.rbegin(), row.second.rend());
            tables.try_emplace(row.first, key.size()).first->second.append(key, count);
        }
        counts_.clear();
        return tables;
    }

private:
    void watch(ConstImage image, bool starts_batch, RingEntries& entries) {
        if (!design_->watched || !keep_entries_) return;
        const Word now = interpreter_.nets().high(*design_->watched) ? 1 : 0;
        if (std::exchange(watched_, now) == now && !starts_batch) return;
        entries.append({.cycle = cycle_of(image),
                        .instance = instance_of(image),
                        .site = static_cast<std::uint32_t>(design_->netlist.emits.size()),
                        .payload = std::span(&now, 1)});
    }

    void write_lanes(std::uint32_t first, std::span<const Word> images) override {
        std::ranges::copy(images, images_.words().subspan(first * layout()->words()).begin());
    }

    void read_lanes(std::uint32_t first, std::span<Word> images) override {
        std::ranges::copy(images_.words().subspan(first * layout()->words(), images.size()), images.begin());
    }

    void write_memories(std::uint32_t first, std::span<const SparseMemory> memories, bool /*starts_over*/) override {
        std::ranges::copy(memories, images_[first].memories().data());
    }

    void read_memories(std::uint32_t first, std::span<SparseMemory> memories) override {
        SparseMemory* own = images_[first].memories().data();
        for (SparseMemory& memory : memories) {
            own->seal();
            memory = *own++;
        }
    }

    void read_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                     std::span<Word> values) override {
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = word_of(images_[static_cast<std::size_t>(first) + i / words], element, word + i % words);
    }

    void write_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                      std::span<const Word> values) override {
        for (std::size_t i = 0; i < values.size(); ++i) {
            const Image image = images_[static_cast<std::size_t>(first) + i / words];
            if (status_of(image) == Status::running) set_word(image, element, word + i % words, values[i]);
        }
    }

    std::shared_ptr<const PlacedDesign> design_;
    interp::Interpreter interpreter_;
    Images images_;
    std::vector<Cycle> stops_;
    LiveInput live_;
    bool keep_entries_;
    interp::Interpreter::Counts counts_;
    Word watched_ = 0;
};

} // namespace

std::unique_ptr<Engine> make_interp_engine(std::shared_ptr<const PlacedDesign> design, const EngineOptions& options) {
    return std::make_unique<InterpEngine>(std::move(design), options);
}

} // namespace replay
