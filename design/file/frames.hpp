// A netlist as a zstd frame for each of its messages.
#pragma once

#include "design/file/message.hpp"

namespace replay {

std::string write_frames(const Netlist& netlist, std::uint32_t piece_items = usual_piece_items);

/// Nothing if they do not decompress, or to more than `limit` bytes. Otherwise as read_messages().
std::optional<Netlist> read_frames(std::string_view bytes, std::size_t limit = SIZE_MAX);

} // namespace replay
