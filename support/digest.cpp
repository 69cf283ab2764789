#include "support/digest.hpp"

#include <format>
#include <xxhash.h>

namespace replay {

Digest Digest::of(std::span<const std::byte> bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {.high = hash.high64, .low = hash.low64};
}

std::string Digest::hex() const { return std::format("{:016x}{:016x}", high, low); }

} // namespace replay
