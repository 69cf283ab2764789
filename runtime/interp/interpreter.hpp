#pragma once

#include "runtime/interp/evaluator.hpp"
#include "runtime/interp/history_keeper.hpp"

#include "runtime/interp/host_machine.hpp"
#include <functional>
#include <map>

namespace replay::interp {

/// The reference: it carries out the cycle that design/netlist/netlist.hpp describes, step by step, on the netlist as
/// imported.
class Interpreter {
public:
    explicit Interpreter(const PlacedDesign& design, std::span<const std::uint32_t> tracked = {});

    /// The image that the other calls work on. Bind it again after changing it.
    void bind(Image image, LiveInput live);
    Evaluator& nets() { return nets_; }

    /// Gives the inputs their values, without settling.
    void take_inputs();
    /// Puts the clocks where the cycle has them, and lets latches and asynchronous loads act. Nothing counts as an
    /// edge.
    void settle_levels();

    /// Null unless the design has Processes.
    HostMachine* machine() { return machine_ ? &*machine_ : nullptr; }
    /// Runs time zero on a first image, whose levels have settled.
    void start_processes(std::span<const std::string> plusargs);
    /// Finishes the call of the machine at which a compiled lane has stopped for the host.
    void serve(RingEntries* entries);
    /// Passes over up to so many cycles in which nothing would happen. Returns how many.
    std::uint64_t skip_idle_cycles(std::uint64_t most);

    /// By table and then key, whose most significant word comes first here.
    using Counts = std::map<std::pair<std::uint32_t, std::vector<Word>>, std::uint64_t>;
    /// Where tallies go from now on. Until then they are not looked at.
    void count_into(Counts& counts) { counts_ = &counts; }

    using Settled = std::function<void(std::uint64_t ticks)>;
    /// One cycle of a running image. Either argument may be null.
    void step(RingEntries* entries, const Settled& settled = {});

    /// If set, it is called as a step starts, and in each round once all has been read and nothing committed.
    std::function<void()> on_round;
    /// The same before each call of the machine that is no part of a round.
    std::function<void()> on_call;
    /// The time of the current step, in ticks.
    std::uint64_t now() const { return now_; }
    /// Whether a flop, write port or emit with this trigger acts in the current round.
    bool fired(const Trigger& trigger) const;

private:
    enum class Cause : std::uint8_t { levels, inputs, clocks };
    /// Values that were read and wait to be committed, as ranges of `staged_`.
    struct Update {
        Target target;
        std::uint32_t width;
        std::size_t data;
    };
    struct Write {
        std::uint32_t memory;
        std::uint64_t entry;
        std::size_t data;
        std::size_t mask;
    };

    // time_steps.cpp
    void run_time_steps(const Settled& settled);
    /// `horizon` is as in machine::word.
    void time_step(bool clocks_are_due, std::uint64_t horizon);
    bool take_senses(bool counts);
    bool lower_first_clocks();
    Bits held_by(const Flop& flop);
    bool holds(const Flop& flop, NumberView value) const;
    void undo_resets();
    std::vector<std::pair<Target, Bits>> values_before_resets() const;
    bool has_pending_load();
    void note_edges();
    void copy_inputs();
    void call(machine::Phase phase, bool is_busy, std::uint64_t horizon);
    void take_samples();
    void take_ending();
    std::uint64_t machine_time();
    bool is_alive();

    void note_levels();
    void set_clocks(std::uint64_t ticks);
    void run_clocks(const Settled& settled);
    void read_round();
    /// Returns whether it has changed or written anything.
    bool commit_round();
    void record(std::uint32_t site, std::span<const Word> payload);
    void add_outputs();
    void settle(Cause cause);
    bool settle_latches();
    void find_edges(Cause cause);
    void read_flops();
    void read_writes();
    void run_tallies();
    bool has_turned(const Trigger& trigger) const;
    /// Those that end the instance fire only in a round.
    void run_emits(bool is_round);
    Bits watched(const Emit& emit);
    void note_watched();
    void run_settled_emits(bool first);
    void fire(std::uint32_t site);
    std::size_t stage(NetId net);
    void stage_update(const Target& target, NetId net);
    bool commit_updates();
    void commit_write(const Write& write);
    void assign(const Target& target, NumberView value);
    void fail_to_settle();

    const PlacedDesign& design_;
    const Netlist& netlist_;
    Evaluator nets_;
    HistoryKeeper history_;
    Image image_;
    LiveInput live_;
    RingEntries* entries_ = nullptr;
    Counts* counts_ = nullptr;

    std::optional<HostMachine> machine_;
    std::vector<std::array<bool, 2>> used_edges_;
    std::vector<Bits> sensed_;
    std::optional<std::vector<std::pair<Target, Bits>>> before_resets_; ///< Kept for the instances of a sweep.
    std::uint64_t now_ = 0;
    bool runs_ahead_ = false;
    bool has_zero_delays_ = false;
    bool skips_idle_cycles_ = false;
    bool is_starting_ = false; ///< Whether it is in time zero, where an ending waits for cycle 0.

    std::vector<std::uint8_t> levels_; ///< For each domain, as of the last round.
    std::vector<std::uint8_t> turned_;
    std::vector<std::array<bool, 2>> noted_;              ///< The falls and rises that wait for the next round.
    std::vector<std::pair<std::uint32_t, Bits>> watched_; ///< The sites that wait to settle, and their last values.
    std::vector<Word> staged_;
    std::vector<Update> updates_;
    std::vector<Write> writes_;
    using Undo = std::pair<std::size_t, Word>;
    std::vector<Undo> undo_;          ///< Register words as they were, in the order changed.
    std::size_t undo_kept_ = 0;       ///< How many were left when their repeats were last dropped.
    std::uint32_t first_changed_ = 0; ///< The lowest register that the last pass or commit changed.
};

} // namespace replay::interp
