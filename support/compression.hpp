#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace replay {

/// One zstd frame. Its bytes may change with zstd's version, so no lasting digest may cover them.
std::string compress(std::span<const std::byte> bytes, int level = 1);
inline std::string compress(std::string_view bytes, int level = 1) {
    return compress(std::as_bytes(std::span(bytes)), level);
}

/// The content of one frame, or nothing if the frame is not valid or holds more than `limit` bytes.
std::optional<std::string> decompress(std::string_view frame, std::size_t limit);

struct Frames {
    std::vector<std::string_view> each;
    std::size_t content_bytes = 0; ///< As they state it.
};

/// One or more frames that follow each other. Nothing if one is cut short, or if they hold more than `limit` bytes.
std::optional<Frames> split_frames(std::string_view bytes, std::size_t limit);

} // namespace replay
