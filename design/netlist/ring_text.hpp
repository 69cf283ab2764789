#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

/// Whether a ring of this kind can show entries with these fields.
bool fields_suit(RingKind kind, const std::vector<Field>& fields);

/// What comes before a ring's entries in its log: the header line of a CSV, or nothing.
std::string ring_heading(const Netlist& netlist, std::uint32_t ring);

/// An entry as the log of its ring has it: text, raw bytes or a CSV line. It may be empty.
std::string entry_text(const Netlist& netlist, const RingEntry& entry);

/// An entry as one JSON object, with no line end.
std::string entry_json(const Netlist& netlist, const RingEntry& entry);

/// What to tell the user about an entry that reports trouble, such as a framing error. Empty for all others.
std::string entry_warning(const Netlist& netlist, const RingEntry& entry);

} // namespace replay
