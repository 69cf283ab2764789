#pragma once

#include "design/netlist/netlist.hpp"
#include "state/image/file_event.hpp"

namespace replay {

/// Whether a ring of this kind can show entries with these fields.
bool fields_suit(RingKind kind, const std::vector<Field>& fields);

/// What comes before a ring's entries in its log: the header line of a CSV, or nothing.
std::string ring_heading(const Netlist& netlist, std::uint32_t ring);

/// An entry as the log of its ring has it: text, raw bytes or a CSV line. It may be empty.
std::string entry_text(const Netlist& netlist, const RingEntry& entry);

/// Nothing unless the entry belongs to the ring of files.
std::optional<FileEvent> file_event(const Netlist& netlist, const RingEntry& entry);

/// Whether the entry is a part of a longer text, which goes on in the instance's next entry from that site, if any.
bool is_continued(const Netlist& netlist, const RingEntry& entry);

/// An entry as one JSON object, with no line end.
std::string entry_json(const Netlist& netlist, const RingEntry& entry);

/// What to tell the user about an entry that reports trouble, such as a framing error. Empty for all others.
std::string entry_warning(const Netlist& netlist, const RingEntry& entry);

} // namespace replay
