#pragma once

#include <cstdint>
#include <string_view>

namespace replay {

/// One step of what an instance does to a file that it writes.
struct FileEvent {
    /// Run files store these numbers.
    enum class Kind : std::uint8_t {
        data,
        name,   ///< A piece of the name, before the file is opened.
        create, ///< Opens it empty.
        append, ///< Opens one that the instance has written before, at its end.
        seek,   ///< To the position in 8 bytes, the least significant first.
        close,
        flush,
        standard_error,
    };
    Kind kind = Kind::data;
    std::uint32_t file = 0; ///< Its number while it is open.
    std::string_view bytes; ///< Within the entry.
};

} // namespace replay
