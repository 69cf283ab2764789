// Files that users name. One of the wrong kind or size is refused before it is read, however large it is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace replay {

struct InputKind {
    std::string_view noun; ///< As in "too large for a CSV table".
    std::uint64_t most_bytes = std::uint64_t{1} << 31;
};

/// The bytes as they are. Throws Error if the file cannot be read, or is too large.
std::string read_input_bytes(const std::filesystem::path& path, const InputKind& kind);

/// The text without its byte-order mark. It also throws for a file with a zero byte, as binary files and UTF-16 have.
std::string read_input_text(const std::filesystem::path& path, const InputKind& kind);

/// For a file that a library will read: makes those checks on its size and its start.
void check_input_text(const std::filesystem::path& path, const InputKind& kind);

std::string_view without_byte_order_mark(std::string_view text);

} // namespace replay
