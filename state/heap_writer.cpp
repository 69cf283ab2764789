#include "state/heap_writer.hpp"

#include <algorithm>

namespace replay {
namespace {

constexpr std::size_t frame_size = std::size_t{256} << 10;

} // namespace

Extent HeapWriter::append(std::span<const std::byte> bytes) {
    const Extent extent{.start = size_, .size = bytes.size()};
    size_ += bytes.size();
    while (!bytes.empty()) {
        const std::size_t count = std::min(bytes.size(), frame_size - frame_.size());
        frame_.append(reinterpret_cast<const char*>(bytes.data()), count);
        bytes = bytes.subspan(count);
        if (frame_.size() == frame_size) flush();
    }
    return extent;
}

void HeapWriter::flush() {
    if (frame_.empty()) return;
    records_.append_frame(pack(frame_));
    frame_.clear();
}

} // namespace replay
