#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace replay {

/// A stream of bytes between the host and a run. Each byte that arrives is one 8-bit entry of `input_ring`, and the
/// text of each entry of `reply_ring` is sent back.
struct LiveLink {
    enum class Kind : std::uint8_t { terminal, socket };
    Kind kind = Kind::terminal;
    std::string name;
    std::uint32_t input_ring = 0;
    std::optional<std::uint32_t> reply_ring;
    std::uint16_t port = 0; ///< Of a socket, on loopback. 0 takes any that is free.
};

} // namespace replay
