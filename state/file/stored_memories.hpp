// How the heap holds sparse memories. docs/reference/run-file.md has the whole format.
#pragma once

#include <cstdint>

namespace replay {

/// A checkpoint's page table is followed by one of these for each sparse memory of each instance.
struct StoredMemory {
    std::uint64_t init = 0; ///< With the next, its Fill.
    std::uint64_t key = 0;
    std::uint64_t list = 0; ///< The heap address of its StoredPages, by rising number.
    std::uint64_t pages = 0;
};

struct StoredPage {
    std::uint64_t number = 0;
    std::uint64_t address = 0;
    bool operator==(const StoredPage&) const = default;
};

static_assert(sizeof(StoredMemory) == 32 && sizeof(StoredPage) == 16);

} // namespace replay
