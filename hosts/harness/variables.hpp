// A design's signals as a harness has them: each value in the smallest integer that holds it, or in words, and an
// unpacked array from its lowest index up.
#pragma once

#include "design/netlist/signal_table.hpp"

namespace replay {

struct HarnessVariable {
    std::string name;
    std::uint32_t width = 0; ///< Of an element.
    bool is_real = false;
    std::vector<std::uint64_t> extents; ///< The outermost first.
    /// Of the table: one for each element, or one memory.
    std::vector<std::uint32_t> signals;

    std::uint32_t element_bytes() const;
    std::uint64_t bytes() const;
};

/// Nothing if there is no such name, or if it is a string, a container, or a memory of arrays.
std::optional<HarnessVariable> find_variable(const SignalTable& table, std::string_view name);
/// All that the sources declare, and that have such a form.
std::vector<HarnessVariable> all_variables(const SignalTable& table);

} // namespace replay
