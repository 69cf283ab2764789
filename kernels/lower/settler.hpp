#pragma once

#include "kernels/lower/effects.hpp"

#include <array>

namespace replay::kernels {

/// Carries out the rounds of design/netlist/netlist.hpp while the program is written, rather than while it runs.
///
/// A trigger whose net is the same instruction as in the round before cannot have an edge, and a round in which no
/// register gets a new instruction is the last. So a plain flop costs nothing, a gated one costs an enable, and a
/// ripple counter unrolls. Only where that never ends, as with a true loop, does the program get a loop of its own.
class Settler {
public:
    Settler(Machine& machine, Effects& effects, const PlacedDesign& design);

    /// Takes the machine's state to be settled, as it is between cycles and between clock edges.
    void assume_settled();
    /// Calls `change`, which gives inputs or clocks new values, and carries out all that follows.
    void apply(bool to_clocks, const std::function<void()>& change);

    /// From here on only registers change, and `look` is called wherever the process machine could be.
    void predict(std::function<void()> look) { look_ = std::move(look); }

    // For a program that takes one step at a time.

    const std::vector<Slot>& levels() const { return levels_; }
    /// Returns whether it needed a loop.
    bool settle_latches();
    /// The edges that have come before a delay of zero, and wait for the next round.
    struct NotedEdges {
        Ref adds{};                            ///< Whether this step adds to them, in place of a round.
        std::vector<std::array<Ref, 2>> flags; ///< For the fall and the rise of each domain.
    };
    /// A round without its latches, if the condition holds. It brings `noted` up to date, which may be null.
    void round_if(Ref condition, NotedEdges* noted);
    /// Whether an asynchronous load is yet to act.
    Ref has_pending_load();
    void take_samples(Ref condition);

    /// Gives part of a register a new value.
    void assign(const Target& target, const Value& value);
    Value held(const Target& target, std::uint32_t width) const;

private:
    struct Change {
        std::uint32_t reg;
        Value before;
        Value after;
    };
    /// What one round, or one pass over the latches, may have changed.
    struct Outcome {
        std::vector<Change> changes;
        std::optional<Ref> wrote;
        bool still() const { return changes.empty() && !wrote; }
    };
    /// How to repeat one of those until it changes nothing.
    struct Repetition {
        std::uint32_t limit;
        std::uint32_t most_unrolled;
        Slot turns;
        std::function<Outcome()> step;
    };

    /// Goes on from a first step that was not still. Returns whether it needed a loop.
    bool repeat(const Repetition& repetition);
    Ref loop_turn(const Repetition& repetition);
    void settle(bool after_clocks);
    Outcome latch_pass();
    Outcome round(bool latches_last);
    Outcome take_edges(bool latches_last, NotedEdges* noted = nullptr);
    std::vector<std::pair<Target, Value>> read_flops(const std::function<Ref(const Trigger&)>& fired);
    void update(const Target& target, const Value& value, Outcome& outcome);
    Value latch_inputs(const Latch& latch);
    Value load_inputs(const Flop& flop);
    void note_latches();

    Machine& machine_;
    Assembler& as_;
    Effects& effects_;
    const Netlist& netlist_;
    const Domains& domains_;
    std::vector<Slot> levels_;
    Ref acts_; ///< Whether latches and rounds do anything.
    std::function<void()> look_;
    Slot round_turns_;
    Slot pass_turns_;
    // The first of the notes that hold each latch's inputs, and each flop's loads, as they last acted.
    std::uint32_t latch_notes_;
    std::uint32_t flop_notes_;
    /// By register: whether its flops make one choice for each of its words. Only such a choice becomes a write in
    /// place, which costs nothing without its edge.
    std::vector<bool> is_whole_;
    std::vector<std::vector<std::uint32_t>> flop_groups_; ///< The flops of such a register, and each other by itself.
};

} // namespace replay::kernels
