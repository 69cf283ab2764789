#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace replay {

/// One zstd frame. Its bytes may change with zstd's version, so no lasting digest may cover them.
std::string compress(std::span<const std::byte> bytes, int level = 1);
inline std::string compress(std::string_view bytes, int level = 1) {
    return compress(std::as_bytes(std::span(bytes)), level);
}

/// The content of one frame, or nothing if the frame is not valid or holds more than `limit` bytes.
std::optional<std::string> decompress(std::string_view frame, std::size_t limit);

} // namespace replay
