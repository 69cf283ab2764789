#pragma once

#include "design/netlist/netlist.hpp"

#include <string_view>

namespace replay {

/// One line of Verilog, or a part of one, without its comments. Where the line alone does not show whether some text is
/// a comment, that text goes too.
std::string without_comments(std::string_view line);

/// Takes out what a design file must not reveal: comments, and the folders of absolute paths. `other_files` are those,
/// besides the netlist's own, that its warnings may name.
void remove_private_text(Netlist& netlist, std::span<const std::string> other_files);

} // namespace replay
