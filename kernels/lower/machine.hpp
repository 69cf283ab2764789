#pragma once

#include "design/netlist/cones.hpp"
#include "kernels/lower/memories.hpp"

#include <functional>
#include <map>

namespace replay::kernels {

/// One piece of a Machine's state. The design's registers are the first, with their own numbers.
enum class Slot : std::uint32_t {};

/// A design's state at one point of a program that is being written, as the instructions that compute it there, and
/// the nets that follow from that state. It is to the program what the evaluator is to the interpreter.
class Machine {
public:
    Machine(Assembler& as, const PlacedDesign& design);

    Assembler& assembler() const { return as_; }
    Memories& memories() { return memories_; }

    const Value& value(NetId net);
    Ref flag(NetId net) { return to_flag(as_, value(net)); }

    Slot add_slot();
    const Value& operator[](Slot slot) const { return state_.slots[static_cast<std::uint32_t>(slot)]; }
    void set(Slot slot, Value value);
    void store(std::uint32_t memory, const WordWrite& write);
    /// To a sparse memory.
    void store(std::uint32_t memory, const EntryWrite& write);

    /// The 64-bit values of Op::cycle, Op::time, Op::seed and Op::instance.
    Slot cycle{};
    Slot time{};
    Slot seed{};
    Slot instance{};
    Slot next_free{}; ///< As PageTables::next_free, if there are sparse memories.

    /// Notes are values that a caller wants to compare later. They follow snapshots, but are never carried round a
    /// loop.
    std::uint32_t add_notes(std::size_t count);
    Value& note(std::uint32_t index) { return state_.notes[index]; }

    /// Counts ring words at this point towards the most that a cycle can add.
    void count_ring_words(std::uint64_t words);
    std::uint64_t ring_words() const { return state_.ring_words; }
    /// The same for the records of a trace table.
    void count_record(std::uint32_t table);
    std::uint64_t records(std::uint32_t table) const { return state_.records[table]; }

    /// The most slots of its pool that a lane can take in a cycle.
    std::uint64_t new_slots() const { return state_.new_slots; }

    struct State {
        std::vector<Value> slots;
        std::vector<Value> notes;
        std::vector<std::uint32_t> stores; ///< For each memory, how many were written so far.
        std::uint64_t ring_words = 0;
        std::vector<std::uint64_t> records;
        std::uint64_t new_slots = 0;
    };
    struct Snapshot {
        Assembler::Mark mark;
        State state;
    };
    Snapshot snapshot() const { return {.mark = as_.mark(), .state = state_}; }
    /// Takes back all that was written since.
    void restore(const Snapshot& snapshot);

    /// Writes a loop of at most `turns` turns, which goes on while `body` returns a set flag. The body is written
    /// several times, to find which slots it changes.
    void loop(std::uint64_t turns, const std::function<Ref()>& body);

    /// Clears `doubt`, and what pretend_store() has noted.
    void begin_prediction();
    /// While a cycle is only predicted, in place of a store. `doubt` is set if a read may then have missed it.
    void pretend_store(std::uint32_t memory, Ref happens);
    Slot doubt{};

    /// For the start of a part of the program that no value can enter.
    void forget();

private:
    Value compute(const Cell& cell);

    Assembler& as_;
    const Netlist& netlist_;
    Memories memories_;
    Cones cones_;
    std::vector<Value> values_;
    State state_;
    std::vector<Slot> pretended_; ///< By memory. They have no width outside a prediction.
    std::uint64_t turns_ = 1;     ///< The product of those of the loops that are open.
};

} // namespace replay::kernels
