#pragma once

#include "design/netlist/netlist.hpp"
#include "support/digest.hpp"

#include <string>
#include <string_view>

namespace replay {

/// The bytes of a design file.
std::string encode_design(const Netlist& netlist);

/// Whether these bytes start as a design file does.
bool is_design_file(std::string_view bytes);

/// Throws Error if a file with this start and size is not worth reading.
void require_design_file(std::string_view start, std::uint64_t size);

/// Throws Error unless the bytes hold a whole, valid, finished netlist.
Netlist decode_design(std::string_view bytes);

/// Identifies what a finished netlist computes, leaving out file names and line numbers.
Digest logic_digest(const Netlist& netlist);

/// Identifies all that generated code depends on. It leaves out what only shapes the first images, the read-only words
/// that the code loads, and so that an edit of a comment compiles nothing, the places in the sources.
Digest code_digest(const Netlist& netlist);

} // namespace replay
