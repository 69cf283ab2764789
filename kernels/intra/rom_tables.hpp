#pragma once

#include "support/bits.hpp"
#include "support/error.hpp"

#include <cstring>
#include <vector>

namespace replay::kernels {

/// Appends rows to a ROM, aligned for a device's widest load, and returns their offset.
template <typename Row>
Word append_table(std::vector<Word>& rom, const std::vector<Row>& rows) {
    const std::size_t start = (rom.size() + 3) / 4 * 4;
    const std::size_t bytes = rows.size() * sizeof(Row);
    if (start + bytes / sizeof(Word) > UINT32_MAX) throw Error("this design is too large for --schedule intra");
    rom.resize(start + bytes / sizeof(Word));
    if (bytes != 0) std::memcpy(&rom[start], rows.data(), bytes);
    return static_cast<Word>(start);
}

} // namespace replay::kernels
