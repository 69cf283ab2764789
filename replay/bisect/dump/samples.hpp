// The two streams of a comparison with a dump. Each gives one row of bits for each cycle, laid out by a Sampler.
#pragma once

#include "replay/bisect/dump/names.hpp"
#include "replay/observer.hpp"
#include "replay/run/run.hpp"

namespace replay::dump {

/// How a dump's edges are numbered, and which of them are sampled.
struct Alignment {
    std::uint64_t time = 0; ///< Edges before this are passed over.
    std::int64_t cycle = 0; ///< That of the first rising edge from then on.
    Edge edge = Edge::rising;
    /// Whether the dump's design is taken to have had an edge at time 0, which the run lacks.
    bool has_early_edge = false;
};

/// The first clock, in the dump's unit of time unless noted.
struct Timing {
    std::uint64_t period = 0; ///< 0 if it is not known.
    std::uint64_t unit_femtoseconds = 0;
    /// For a dump without the clock, whose edges are taken to come when the run's do.
    std::uint64_t half_period_femtoseconds = 0;
};

/// The values that a dump holds just before each edge. What changes at the time of an edge counts as after it.
class DumpSamples {
public:
    /// With no sampler, it follows only the clock.
    DumpSamples(VcdReader vcd, const Names& names, const Sampler* sampler, Timing timing, Alignment alignment);

    /// Returns false at the end of the dump, or where it cannot be read on: `trouble` then says why.
    bool next();

    std::vector<Word> value;
    std::vector<Word> known;
    std::vector<std::uint32_t> written; ///< Gains the slots of the entries that change, for the user to clear.
    std::vector<std::uint32_t> pulsed;  ///< The one-bit inputs that changed more than once since the sample before.
    std::int64_t cycle = 0;
    std::uint64_t time = 0;
    /// The dump ends before this sample's edge, so only what the rising edge before has set can be trusted.
    bool is_partial = false;

    std::string trouble;
    bool ends_paused() const { return vcd_.paused(); }
    /// Whether any has changed at the time of a rising edge, up to this sample's.
    bool inputs_change_on_rise() const;
    std::uint64_t period() const { return measured_period_; }
    /// When the clock got its first value, at the start or after the last $dumpoff, and whether that was not low.
    std::uint64_t clock_start = 0;
    bool starts_high = false;

private:
    enum class Level : std::uint8_t { none, low, high, unknown };
    struct Target {
        std::size_t bit = 0;
        std::uint32_t width = 0;
        std::uint32_t slot = 0;
        bool is_entry = false;
        bool is_input = false;
        bool is_flag = false; ///< Whether the whole slot is one bit.
        Widening widening;    ///< Of the dump's value, which `width` includes.
    };
    /// The latest value of a code, held back until the time step is whole.
    struct Code {
        std::size_t stage = 0;
        std::uint32_t words = 0; ///< 0 if nothing needs it.
        std::uint32_t first_target = 0;
        std::uint32_t end_target = 0;
        bool is_staged = false;
    };

    void read_step();
    void stage(const VcdChange& change);
    void commit();
    void store(const Target& target, std::span<const Word> ones, std::span<const Word> sure);
    void store_resized(const Target& target, std::span<const Word> ones, std::span<const Word> sure);
    bool take_edge();
    bool count_rise();
    bool take_timed_edge();

    VcdReader vcd_;
    std::optional<std::uint32_t> clock_code_;
    Timing timing_;
    Alignment alignment_;

    std::vector<Code> codes_;
    std::vector<Target> targets_;
    std::vector<Word> staged_words_;
    std::vector<std::uint32_t> staged_;
    std::optional<VcdChange> ahead_;
    std::uint64_t step_time_ = 0;
    std::uint64_t pauses_ = 0;
    bool has_step_ = false;
    bool at_end_ = false;
    bool has_values_ = false; ///< Since the start, or the last $dumpoff.

    Level level_ = Level::none;
    Level staged_level_ = Level::none;
    bool step_rises_ = false;
    bool changed_on_rise_ = false;
    std::optional<std::uint64_t> last_rise_; ///< The time of the rising edge of `cycle`.
    bool is_unbroken_ = false;               ///< Whether the dump has run since then.
    std::uint64_t measured_period_ = 0;
    std::int64_t next_timed_edge_ = 0;

    std::uint64_t samples_ = 1;
    std::vector<std::uint64_t> changed_in_; ///< For each slot that is an input, the sample in which it last changed.
    std::vector<std::uint64_t> listed_in_;  ///< The same for entering `written` or `pulsed`.
};

/// One instance of a run, re-executed with a sampler.
class RunSamples {
public:
    RunSamples(const Run& run, Sampler& sampler, std::uint64_t instance, std::string backend, Observer& observer)
        : run_(run), sampler_(sampler), instance_(instance), backend_(std::move(backend)), observer_(observer) {}

    /// Fills the sampler's row for a later cycle than the last. Returns false if the instance ends before that.
    bool reach(Cycle cycle);

private:
    void load(Images images);
    bool simulate();

    const Run& run_;
    Sampler& sampler_;
    std::uint64_t instance_;
    std::string backend_;
    Observer& observer_;
    InputPlayer player_{sampler_.model(), run_.file().inputs()};

    std::unique_ptr<Engine> engine_;
    Cycle engine_cycle_;
    Cycle loaded_at_;
    Cycle stop_; ///< At the next logged input.
    bool running_ = false;
    std::uint64_t simulated_ = 0;
    std::uint64_t next_choice_ = 0; ///< When to ask again which backend is best.
    RingEntries entries_;
    std::size_t taken_ = 0;
};

} // namespace replay::dump
