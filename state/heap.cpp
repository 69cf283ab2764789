#include "state/heap.hpp"

#include <algorithm>
#include <cstring>

namespace replay {
namespace {

constexpr std::size_t frame_size = std::size_t{256} << 10;
constexpr std::size_t frames_kept = 64;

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
    records_.append(RecordKind::data, frame_);
    frame_.clear();
}

HeapReader::HeapReader(const File& file, std::span<const Record> records) : file_(file) {
    for (const Record& record : records) {
        if (record.header.kind != RecordKind::data) continue;
        if (record.header.content_size > frame_size) report_damage(file, "a data record is too large");
        frames_.push_back({.start = size_, .record = record});
        size_ += record.header.content_size;
    }
}

void HeapReader::require(Extent extent) const {
    if (extent.start > size_ || extent.size > size_ - extent.start)
        report_damage(file_, "it refers to data that it does not hold");
}

void HeapReader::read(std::uint64_t address, std::span<std::byte> into) {
    require({.start = address, .size = into.size()});
    while (!into.empty()) {
        const Loaded& frame = load(address);
        const std::size_t skipped = address - frame.start;
        const std::size_t count = std::min(into.size(), frame.content.size() - skipped);
        std::memcpy(into.data(), &frame.content[skipped], count);
        into = into.subspan(count);
        address += count;
    }
}

const HeapReader::Loaded& HeapReader::load(std::uint64_t address) {
    const auto kept = std::ranges::find_if(recent_, [&](const Loaded& frame) {
        return address >= frame.start && address - frame.start < frame.content.size();
    });
    if (kept != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, kept);
    } else {
        const Frame& frame = *std::prev(std::ranges::upper_bound(frames_, address, {}, &Frame::start));
        recent_.push_front({.start = frame.start, .content = read_content(file_, frame.record)});
        if (recent_.size() > frames_kept) recent_.pop_back();
    }
    return recent_.front();
}

} // namespace replay
