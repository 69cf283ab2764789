#include "state/file/tail.hpp"

#include <format>
#include <ranges>
#include <xxhash.h>

namespace replay {
namespace {

bool is_one_bit_from_whole(std::string bytes, std::uint64_t offset) {
    for (char& byte : bytes) {
        const char found = byte;
        for (unsigned bit = 0; bit < 8; ++bit) {
            byte = static_cast<char>(found ^ 1 << bit);
            const std::optional<Record> record = parse_header(bytes, offset);
            const std::string_view body = std::string_view(bytes).substr(sizeof(RecordHeader));
            if (record && record->header.body_checksum == XXH64(body.data(), body.size(), 0)) return true;
        }
        byte = found;
    }
    return false;
}

/// The header and the body are written apart, and a power loss leaves whole sectors of either blank.
bool has_blank_piece(std::string_view bytes, std::uint64_t offset) {
    constexpr std::size_t grain = 32; // It divides the size of every sector, and no such piece of a commit is blank.
    for (std::size_t at = 0; at < bytes.size();) {
        const std::size_t end = at < sizeof(RecordHeader) ? sizeof(RecordHeader) : bytes.size();
        const std::string_view piece = bytes.substr(at, std::min(end - at, grain - (offset + at) % grain));
        if (piece.find_first_not_of(piece.size() == 1 ? '\0' : piece.front()) == piece.npos) return true;
        at += piece.size();
    }
    return false;
}

/// Whether this commit, which is not whole, once was.
bool was_written_in_full(const File& file, const Record& commit) {
    constexpr std::uint32_t largest_body = 256;
    if (commit.header.body_size > largest_body) return false;
    // A writer goes on only when its commit is on the disk.
    const std::optional<Record> next = read_header(file, commit.end());
    if (next && next->header.previous == commit.header.checksum) return true;
    const std::string bytes = file.read(commit.offset, commit.end() - commit.offset);
    if (commit.offset + bytes.size() < commit.end()) return false;
    return !has_blank_piece(bytes, commit.offset) || is_one_bit_from_whole(bytes, commit.offset);
}

bool may_have_more_inputs(const Catalog& piece) {
    std::size_t bytes = 0;
    for (const Assignment& assignment : piece.inputs.assignments) bytes += bytes_in_record(assignment);
    return piece.inputs.live.size() >= live_entries_per_record || bytes >= assigned_bytes_per_record;
}

/// Where the data and catalogs that follow `commit` without a fault end. A record that an earlier writer left, at a
/// place that a later one had not reached, shows in the chain of checksums.
std::uint64_t end_of_unbroken(const RecordScan& scan, const Record& commit) {
    Record last = commit;
    for (const auto& [offset, found] : scan.records) {
        const RecordHeader& header = found.record.header;
        if (offset != last.end() || scan.faults.contains(offset) || header.previous != last.header.checksum ||
            (header.kind != RecordKind::data && header.kind != RecordKind::catalog))
            break;
        last = found.record;
    }
    return last.end();
}

} // namespace

UsableTail usable_tail(const File& file, const RecordScan& scan, std::uint64_t from, std::uint64_t to) {
    UsableTail usable;
    std::optional<Cycle> last;
    Cycle latest_event;
    for (const auto& [offset, found] :
         std::ranges::subrange(scan.records.lower_bound(from), scan.records.lower_bound(to))) {
        if (found.record.header.kind != RecordKind::catalog) continue;
        const std::optional<Catalog> piece = decode_catalog(content_of(file, found).value_or(""));
        if (!piece) continue;
        if (!piece->checkpoints.empty()) last = piece->checkpoints.back().cycle;
        for (const Stretch& stretch : piece->stretches) latest_event = std::max(latest_event, stretch.from);
        for (const Assignment& one : piece->inputs.assignments) latest_event = std::max(latest_event, one.cycle + 1);

        const auto next = scan.records.find(found.record.end());
        const bool is_last_piece = next != scan.records.end() && next->second.record.header.kind != RecordKind::catalog;
        if (!is_last_piece && may_have_more_inputs(*piece)) continue;
        const bool may_have_more = !is_last_piece && piece->checkpoints.size() >= checkpoints_per_record;
        usable = {.end = found.record.end(), .last = last, .overshoots = may_have_more && latest_event > last};
    }
    return usable;
}

Tail examine_tail(const File& file, const Record& last_commit, std::uint64_t size) {
    const std::uint64_t from = last_commit.end();
    RecordScan scan(file, from, size, last_commit.header.checksum);
    bool may_have_catalog = false;
    for (const auto& [offset, found] : scan.records) {
        const RecordKind kind = found.record.header.kind;
        may_have_catalog |= kind == RecordKind::catalog || kind == RecordKind::copy;
        if (kind == RecordKind::commit && was_written_in_full(file, found.record))
            return {.damage = std::format("the commit record at byte {} is not valid", offset)};
    }
    if (!may_have_catalog) return {};

    scan.read_bodies(file);
    scan.records.erase(scan.records.begin(), scan.records.lower_bound(from)); // Far copies bring committed ones.
    const std::uint64_t unbroken = end_of_unbroken(scan, last_commit);
    const UsableTail whole = usable_tail(file, scan, from, unbroken);
    if (const std::optional<Cycle> last = usable_tail(file, scan, from, size).last;
        whole.overshoots || last > whole.last)
        return {.damage = std::format("its records break off at byte {}, after the last commit, and its catalogs list "
                                      "checkpoints up to cycle {}",
                                      unbroken, last.value_or(Cycle{}).value)};
    Tail tail;
    for (const auto& [offset, found] : scan.records) {
        if (offset < whole.end) tail.whole.push_back(found.record);
    }
    return tail;
}

} // namespace replay
