#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace replay {

/// A 128-bit XXH3 hash. It detects accidents, not forgery.
struct Digest {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    static Digest of(std::span<const std::byte> bytes);
    static Digest of(std::string_view text) { return of(std::as_bytes(std::span(text))); }
    std::string hex() const;

    bool operator==(const Digest&) const = default;
};

} // namespace replay
