#pragma once

#include "state/extent.hpp"
#include "state/record_writer.hpp"

#include <span>

namespace replay {

class HeapWriter {
public:
    /// `size` is what the file's heap holds already.
    HeapWriter(RecordWriter& records, std::uint64_t size) : records_(records), size_(size) {}

    std::uint64_t size() const { return size_; }
    Extent append(std::span<const std::byte> bytes);
    /// Ends the current frame, so that a commit covers all that was appended.
    void flush();

private:
    RecordWriter& records_;
    std::uint64_t size_;
    std::string frame_;
};

} // namespace replay
