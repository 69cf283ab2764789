// The heap holds a run's bulk data: the contents of its data records, end to end. An address in it is known before
// compression and stays valid for ever, so small checkpoints share frames and any checkpoint can reuse an older page.
#pragma once

#include "state/records.hpp"

#include <list>
#include <span>

namespace replay {

struct Extent {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
};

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

/// Keeps the frames that were used last, so it is not for several threads at once.
class HeapReader {
public:
    HeapReader(const File& file, std::span<const Record> records);

    std::uint64_t size() const { return size_; }
    /// Reports damage unless the heap holds all of it.
    void require(Extent extent) const;
    void read(std::uint64_t address, std::span<std::byte> into);

private:
    struct Frame {
        std::uint64_t start;
        Record record;
    };
    struct Loaded {
        std::uint64_t start;
        std::string content;
    };
    const Loaded& load(std::uint64_t address);

    const File& file_;
    std::vector<Frame> frames_;
    std::uint64_t size_ = 0;
    std::list<Loaded> recent_;
};

} // namespace replay
