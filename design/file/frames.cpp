#include "design/file/frames.hpp"

#include "support/compression.hpp"

namespace replay {

std::string write_frames(const Netlist& netlist, std::uint32_t piece_items) {
    const std::vector<std::string> frames = write_messages(netlist, MessageParts::all, piece_items,
                                                           [](std::string_view message) { return compress(message); });
    std::size_t size = 0;
    for (const std::string& frame : frames) size += frame.size();
    std::string bytes;
    bytes.reserve(size);
    for (const std::string& frame : frames) bytes += frame;
    return bytes;
}

std::optional<Netlist> read_frames(std::string_view bytes, std::size_t limit) {
    const std::optional<Frames> frames = split_frames(bytes, limit);
    if (!frames) return {};
    try {
        return read_messages(frames->each.size(), frames->content_bytes,
                             [&](std::size_t i) { return decompress(frames->each[i], limit).value(); });
    } catch (const std::bad_optional_access&) {
        return {};
    }
}

} // namespace replay
