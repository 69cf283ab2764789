// The heap holds a run's bulk data: the contents of its data records, end to end. An address in it is known before
// compression and stays valid for ever, so small checkpoints share frames and any checkpoint can reuse an older page.
#pragma once

#include <cstdint>

namespace replay {

/// A part of the heap.
struct Extent {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
};

} // namespace replay
