// A netlist as the Cap'n Proto message of schemas/design.capnp.
#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

std::string write_message(const Netlist& netlist);

/// Throws Error if the message is malformed. What it holds is not validated.
Netlist read_message(const std::string& bytes);

} // namespace replay
