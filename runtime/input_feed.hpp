// Keeps an InputTable small, however much live input a run has had. Before each batch it reads where the lanes stand in
// each long ring, and holds that block and the next. The batch then ends before any lane could read past them.
#pragma once

#include "design/netlist/placed_design.hpp"
#include "kernels/input_table.hpp"
#include "runtime/engine.hpp"

namespace replay {

class InputFeed {
public:
    explicit InputFeed(const PlacedDesign& design);

    std::span<const Word> words() const { return table_.words(); }

    struct Ready {
        bool changed = false; ///< Whether words() has.
        std::uint32_t cycles = UINT32_MAX;
    };
    Ready ready(Engine& engine, LiveInput live);
    /// As DirectLane::entry. Empty unless the design has a harness.
    std::span<Word> harness_entry();

private:
    /// The register that counts the entries taken from a ring.
    struct Cursor {
        std::size_t offset = 0;
        std::uint64_t pace = 1; ///< The most that it takes in a cycle.
    };
    static std::optional<Cursor> cursor_of(const PlacedDesign& design, NetId position);

    void ready_streams(Engine& engine, LiveInput live, Ready& ready);

    kernels::InputTable table_;
    /// By ring. The cursor has two words, and its pace is 0 for the machine, which pauses where the window ends.
    std::map<std::uint32_t, Cursor> streams_;
    std::vector<std::optional<Cursor>> cursors_; ///< By ring. One without is held whole.
};

} // namespace replay
