// What passes over the socket between the driver and replay-webgpu, the process that holds the device. The two are
// built together, so nothing here must last.
//
// The server first sends a Reply with every Adapter. Then it takes Requests, in order, until the socket closes. Any
// Reply may instead be a failure, which is the last.
#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <sys/socket.h>

namespace replay::webgpu {

struct Adapter {
    using Text = std::array<char, 256>;
    Text name;
    Text build;
    Text unfit; ///< Why it cannot be used, if so.
    std::uint64_t buffer_bytes;
    bool is_software;
};

enum class Verb : std::uint8_t {
    free_memory, ///< Gives 8 bytes.
    load,        ///< Takes the name of kernel `number`, and each unit after a zero. Gives nothing, once it is compiled.
    allocate,    ///< Of buffer `number`, with `offset` bytes. Gives one byte, which says whether there was room.
    release,
    upload,   ///< Takes the bytes for `offset` in buffer `number`.
    download, ///< Waits for all work, and gives `wanted` bytes from there.
    launch,   ///< Of `offset` blocks of kernel `number`, in `wanted` passes. Takes its argument.
};

struct Request {
    Verb verb;
    std::uint32_t number = 0;
    std::uint64_t offset = 0;
    std::uint64_t wanted = 0;
    std::uint64_t size = 0; ///< Of what follows.
};

struct Reply {
    bool failed; ///< What follows is then a message for the user.
    std::uint64_t size;
};

/// The most bytes of one upload or download.
inline constexpr std::size_t most_piece_bytes = std::size_t{8} << 20;

/// A device address is a buffer's number, from 1, in the high word, and an offset in it. See
/// kernels/emit/wgsl_jobs.hpp.
constexpr std::uint32_t buffer_of(std::uint64_t address) { return static_cast<std::uint32_t>(address >> 32); }
constexpr std::uint32_t offset_of(std::uint64_t address) { return static_cast<std::uint32_t>(address); }

/// These two return false if the other side has gone.
inline bool send_all(int socket, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return true;
}

inline bool receive_all(int socket, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = recv(socket, bytes.data(), bytes.size(), MSG_WAITALL);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return true;
}

template <typename T>
auto bytes_of(T& value) {
    if constexpr (std::is_const_v<T>)
        return std::as_bytes(std::span(&value, 1));
    else
        return std::as_writable_bytes(std::span(&value, 1));
}

} // namespace replay::webgpu
