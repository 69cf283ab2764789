#include "state/file/record_scan.hpp"

#include <array>
#include <format>
#include <xxhash.h>
#include <zstd.h>

namespace replay {
namespace {

constexpr std::array kinds{RecordKind::data, RecordKind::catalog, RecordKind::commit, RecordKind::node,
                           RecordKind::root, RecordKind::copy,    RecordKind::fill};

/// The offset of the first valid header from `from` on, or `size`.
std::uint64_t next_header(const File& file, std::uint64_t from, std::uint64_t size) {
    std::uint64_t piece = 4096;
    for (std::uint64_t start = from; start < size;
         start += piece, piece = std::min<std::uint64_t>(piece * 4, 1 << 20)) {
        const std::string read = file.read(start, std::min(piece + sizeof(RecordHeader), size - start));
        const std::string_view bytes = read;
        std::size_t first = bytes.npos;
        for (const RecordKind& kind : kinds) {
            const std::string_view tag = bytes_of_value(kind);
            for (std::size_t at = bytes.find(tag); at < first; at = bytes.find(tag, at + 1)) {
                if (parse_header(bytes.substr(at), start + at)) first = at;
            }
        }
        if (first != bytes.npos) return start + first;
    }
    return size;
}

/// A header follows from its body and its neighbours, and the checksum that the next one repeats proves it right.
std::optional<Record> restore_header(const File& file, std::uint64_t offset, std::uint64_t end,
                                     std::uint64_t previous) {
    constexpr std::uint64_t largest_body = 64 << 20;
    if (end - offset < sizeof(RecordHeader) || end - offset > largest_body) return std::nullopt;
    const std::string bytes = file.read(offset, end - offset);
    std::string_view body = bytes;
    const RecordHeader damaged = take_value<RecordHeader>(body).value_or(RecordHeader{});
    const std::optional<Record> next = read_header(file, end);
    RecordHeader header{.body_size = static_cast<std::uint32_t>(body.size()),
                        .content_size = body.empty() ? 0 : ZSTD_getFrameContentSize(body.data(), body.size()),
                        .body_checksum = XXH64(body.data(), body.size(), 0),
                        .previous = previous};
    for (const RecordKind kind : kinds) {
        header.kind = kind;
        header.checksum = header_checksum(header, offset);
        const bool proven = header.checksum == damaged.checksum ||
                            header.checksum == header_checksum(damaged, offset) ||
                            (next && header.checksum == next->header.previous);
        if (proven && unpack(file, header, body)) return Record{.offset = offset, .header = header};
    }
    return std::nullopt;
}

void restore_copies(const File& file, std::map<std::uint64_t, FoundRecord>& records) {
    std::uint64_t room = memory_allowance(file);
    for (const auto& [offset, copy] : records) {
        if (copy.record.header.kind != RecordKind::copy) continue;
        const std::string content = content_of(file, copy).value_or("");
        std::string_view bytes = content;
        const std::uint64_t place = take_value<std::uint64_t>(bytes).value_or(offset);
        const std::optional<Record> original = parse_header(bytes, place);
        if (!original || place >= offset || original->end() > offset || original->header.content_size > room) continue;
        if (const auto known = records.find(place); known != records.end() && known->second.intact) continue;
        std::optional<std::string> restored = unpack(file, original->header, bytes.substr(sizeof(RecordHeader)));
        if (!restored) continue;
        room -= restored->size();
        records[place] = {
            .record = *original, .intact = true, .content = std::make_shared<std::string>(std::move(*restored))};
    }
}

} // namespace

RecordScan::RecordScan(const File& file, std::uint64_t from, std::uint64_t to, std::uint64_t previous) {
    for (std::uint64_t offset = from; offset < to;) {
        std::optional<Record> record = read_header(file, offset);
        const bool is_valid = record && record->end() <= to;
        const std::uint64_t next = is_valid ? record->end() : next_header(file, offset + 1, to);
        if (!is_valid) {
            record = restore_header(file, offset, next, previous);
            faults[offset] = record ? std::format("the header of the record at byte {} is not valid", offset)
                                    : std::format("bytes {} to {} hold no valid record", offset, next - 1);
        }
        if (record) {
            records[offset] = {.record = *record};
            previous = record->header.checksum;
        }
        offset = next;
    }
}

void RecordScan::read_bodies(const File& file) {
    for (auto& [offset, found] : records) {
        found.intact = try_content(file, found.record).has_value();
        if (!found.intact) faults[offset] = describe_bad_body(file, found.record);
    }
    restore_copies(file, records);
}

std::optional<std::string> content_of(const File& file, const FoundRecord& found) {
    return found.content ? *found.content : try_content(file, found.record);
}

bool seems_to_hold_records(const File& file) {
    constexpr std::uint64_t samples = 16;
    constexpr std::uint64_t window = 2 * largest_frame; // So that it cannot lie within one data record.
    const std::uint64_t size = file.size();
    const std::uint64_t last_start = size - std::min(size, window);
    const std::uint64_t stride = std::max(window, last_start / samples);
    for (std::uint64_t start = 0;; start = std::min(start + stride, last_start)) {
        const std::uint64_t end = std::min(start + window, size);
        if (next_header(file, start, end) < end) return true;
        if (start == last_start) return false;
    }
}

} // namespace replay
