#pragma once

#include "design/netlist/placed_design.hpp"

#include <array>

namespace replay::machine {

/// The words that start with Tables, for a design that has Processes.
std::vector<Word> place_processes(const PlacedDesign& design);

/// Whether the machine may move time on by itself, as logic does nothing for the mere passing of time.
bool may_run_ahead(const Netlist& netlist);
/// Whether a cycle in which no timer is due changes nothing but the image's cycle.
bool skips_idle_cycles(const PlacedDesign& design, bool is_tracked);
/// Whether a thread may go on from a delay of zero while edges wait for their round.
bool has_zero_delays(const Netlist& netlist);
/// For each domain, whether anything acts on its falling edge, and on its rising edge.
std::vector<std::array<bool, 2>> used_edges(const PlacedDesign& design);

/// Whether a cycle ends once its inputs have settled. Under a harness, only cover points can need the first clock.
bool is_one_time_step(const Netlist& netlist);

} // namespace replay::machine
