#pragma once

#include "frontend/config/setting.hpp"

namespace replay {

inline constexpr char erased_byte = '\xff';

/// What a [[flash]] table's 'image' puts in a flash of `size` bytes, up to the last byte that it sets. A byte at
/// address A of the file goes to A - base + offset.
std::string read_flash_image(const Setting& table, std::uint64_t size);

} // namespace replay
