#include "runtime/interp/interp_engine.hpp"

#include "runtime/interp/interpreter.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

class InterpEngine final : public Engine {
public:
    InterpEngine(std::shared_ptr<const PlacedDesign> design, const EngineOptions& options)
        : Engine(design->map.layout, options.lanes), design_(std::move(design)),
          interpreter_(*design_, options.tracked), images_(layout(), lanes()), stops_(lanes()),
          live_(design_->netlist.input_rings.size()), keep_entries_(options.keep_entries) {
        if (options.keep_tables) interpreter_.count_into(counts_);
    }

    EngineInfo info() const override { return {.backend = "interp", .device = "host", .schedule = "batch"}; }

    void set_stops(std::span<const Cycle> stops) override { stops_.assign(stops.begin(), stops.end()); }

    void feed(std::uint32_t input_ring, std::span<const InputEntry> entries) override {
        live_[input_ring].insert(live_[input_ring].end(), entries.begin(), entries.end());
    }

    BatchResult advance(std::uint32_t cycles, RingEntries& entries) override {
        BatchResult result;
        for (std::uint32_t lane = 0; lane < lanes(); ++lane) {
            const Image image = images_[lane];
            const auto busy = [&] { return status_of(image) == Status::running && cycle_of(image) < stops_[lane]; };
            if (busy()) interpreter_.bind(image, live_);
            for (std::uint32_t done = 0; done < cycles && busy(); ++done, ++result.cycles) {
                watch(image, done == 0, entries);
                interpreter_.step(keep_entries_ ? &entries : nullptr);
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

    std::shared_ptr<const PlacedDesign> design_;
    interp::Interpreter interpreter_;
    Images images_;
    std::vector<Cycle> stops_;
    std::vector<std::vector<InputEntry>> live_;
    bool keep_entries_;
    interp::Interpreter::Counts counts_;
    Word watched_ = 0;
};

} // namespace

std::unique_ptr<Engine> make_interp_engine(std::shared_ptr<const PlacedDesign> design, const EngineOptions& options) {
    return std::make_unique<InterpEngine>(std::move(design), options);
}

} // namespace replay
