#include "state/salvage/salvage.hpp"

#include "state/file/run_index.hpp"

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

} // namespace

std::optional<std::uint64_t> find_damaged_commit(const RunIndex& index) {
    const File& file = index.file();
    const std::uint64_t size = index.size_when_opened();
    std::uint64_t previous = index.last_commit().header.checksum;
    for (std::uint64_t offset = index.last_commit().end(); offset < size;) {
        std::optional<Record> record = read_header(file, offset);
        const bool is_valid = record && record->end() <= size;
        const std::uint64_t end = is_valid ? record->end() : next_header(file, offset + 1, size);
        if (!is_valid) record = restore_header(file, offset, end, previous);
        if (record && record->header.kind == RecordKind::commit && !(is_valid && read_commit(file, *record)) &&
            was_written_in_full(file, *record))
            return offset;
        if (record) previous = record->header.checksum;
        offset = end;
    }
    return std::nullopt;
}

void require_whole_last_commit(const RunIndex& index) {
    if (const std::optional<std::uint64_t> offset = find_damaged_commit(index))
        report_damage(index.file(), std::format("the commit record at byte {} is not valid", *offset));
}

Salvage::Salvage(File file) : file_(std::move(file)), size_(file_.size()) {
    Records records = find_records();
    restore_copies(records);
    drop_tail(records);
    check_start(records);
    std::uint64_t end = first_record;
    for (const auto& [offset, found] : records) {
        if (offset < end) continue;
        if (offset > end) {
            lose_catalogs(offset - end);
            unplaced_.emplace();
            address_ = 0;
        }
        take(found);
        end = found.record.end();
    }
    for (auto& [offset, fault] : faults_by_offset_) faults_.push_back(std::move(fault));
}

Salvage::Records Salvage::find_records() {
    Records records;
    for (std::uint64_t offset = first_record; offset < size_;) {
        const std::optional<Record> record = read_header(file_, offset);
        if (!record || record->end() > size_) {
            const std::uint64_t next = next_header(file_, offset + 1, size_);
            faults_by_offset_[offset] = std::format("bytes {} to {} hold no valid record", offset, next - 1);
            const std::uint64_t previous = records.empty() ? 0 : records.rbegin()->second.record.header.checksum;
            if (const std::optional<Record> restored = restore_header(file_, offset, next, previous)) {
                records[offset] = {.record = *restored, .intact = true};
                faults_by_offset_[offset] = std::format("the header of the record at byte {} is not valid", offset);
            }
            offset = next;
            continue;
        }
        const bool intact = try_content(file_, *record).has_value();
        if (!intact) faults_by_offset_[offset] = describe_bad_body(file_, *record);
        records[offset] = {.record = *record, .intact = intact};
        offset = record->end();
    }
    return records;
}

void Salvage::restore_copies(Records& records) const {
    std::uint64_t room = memory_allowance(file_);
    for (const auto& [offset, copy] : records) {
        if (copy.record.header.kind != RecordKind::copy) continue;
        const std::string content = content_of(copy).value_or("");
        std::string_view bytes = content;
        const std::uint64_t place = take_value<std::uint64_t>(bytes).value_or(offset);
        const std::optional<Record> original = parse_header(bytes, place);
        if (!original || place >= offset || original->end() > offset || original->header.content_size > room) continue;
        if (const auto known = records.find(place); known != records.end() && known->second.intact) continue;
        std::optional<std::string> restored = unpack(file_, original->header, bytes.substr(sizeof(RecordHeader)));
        if (!restored) continue;
        room -= restored->size();
        records[place] = {
            .record = *original, .intact = true, .content = std::make_shared<std::string>(std::move(*restored))};
    }
}

/// A commit is begun only when all before it is on disk, so here even one with a bad body counts.
void Salvage::drop_tail(Records& records) {
    while (!records.empty() && records.rbegin()->second.record.header.kind != RecordKind::commit)
        records.erase(std::prev(records.end()));
    const std::uint64_t end = records.empty() ? first_record : records.rbegin()->second.record.end();
    faults_by_offset_.erase(faults_by_offset_.lower_bound(end), faults_by_offset_.end());
    if (end < size_ && !file_.has_other_writer()) {
        faults_by_offset_[end] =
            std::format("the {} bytes from byte {} on are a torn tail, which was never committed", size_ - end, end);
    }
}

void Salvage::check_start(const Records& records) {
    const auto note = records.empty() ? std::nullopt : read_commit(file_, records.rbegin()->second.record);
    try {
        if (read_version(file_) >= (note ? note->version : 0)) return;
    } catch (const Error&) {
        if (!note || note->version > run_format_version) throw;
    }
    faults_by_offset_[0] = std::format("bytes 0 to {} are not the start of a run file", first_record - 1);
}

std::optional<std::string> Salvage::content_of(const Found& found) const {
    return found.content ? *found.content : try_content(file_, found.record);
}

void Salvage::take(const Found& found) {
    const RecordHeader& header = found.record.header;
    if (header.kind == RecordKind::catalog) take_catalog(found);
    if (const std::optional<CommitNote> note = read_commit(file_, found.record); note && note->version > 1)
        take_commit(*note);
    if (header.kind == RecordKind::commit && inputs_whole_until_ == never && !catalog_.checkpoints.empty())
        counted_until_ = catalog_.checkpoints.back().cycle;
    if (header.kind != RecordKind::data) return;
    if (found.intact && header.content_size > 0) {
        const HeapFrame frame{.start = address_, .record = found.record, .content = found.content};
        if (unplaced_)
            unplaced_->push_back(frame);
        else
            frames_.emplace(frame.start, frame);
    }
    address_ += std::min<std::uint64_t>(header.content_size, largest_frame);
}

void Salvage::take_catalog(const Found& found) {
    std::optional<Catalog> more = decode_catalog(content_of(found).value_or(""));
    const bool follows = more && more->setup.has_value() != catalog_.setup.has_value() &&
                         (more->checkpoints.empty() || catalog_.checkpoints.empty() ||
                          catalog_.checkpoints.back().cycle < more->checkpoints.front().cycle);
    if (!more || !follows) {
        const std::uint64_t offset = found.record.offset;
        faults_by_offset_.try_emplace(offset, std::format("the catalog at byte {} is not valid", offset));
        lose_catalogs(found.record.end() - offset);
        return;
    }
    if (has_events(*more)) event_bytes_ += found.record.header.content_size;
    require_allowed(file_, "its input log", event_bytes_);
    for (const Checkpoint& checkpoint : more->checkpoints) add_checkpoint(checkpoint, false);
    add_events(catalog_, *more);
}

void Salvage::take_commit(const CommitNote& note) {
    if (unplaced_ && address_ <= note.heap_size) {
        for (HeapFrame& frame : *unplaced_) {
            frame.start += note.heap_size - address_;
            frames_.emplace(frame.start, frame);
        }
    }
    unplaced_.reset();
    address_ = std::min<std::uint64_t>(note.heap_size, INT64_MAX);

    if (catalog_.checkpoints.empty()) return;
    if (note.cycle > catalog_.checkpoints.back().cycle && note.cycle < never)
        add_checkpoint({.cycle = note.cycle, .digests = {.image = note.image}}, true);
    lost_bytes_ = 0;
    count_stretches(note);
    const std::uint64_t inputs = catalog_.inputs.size();
    inputs_lost_ = note.inputs - std::min(note.inputs, inputs);
    if (inputs_lost_ == 0) inputs_whole_until_ = never;
}

void Salvage::count_stretches(const CommitNote& note) {
    if (note.stretches == 0) return;
    if (const std::uint64_t known = catalog_.stretches.size() + stretches_lost_; note.stretches > known) {
        lost_stretches_.push_back({.from = stretches_counted_until_, .to = note.cycle});
        stretches_lost_ += note.stretches - known;
    }
    stretches_counted_until_ = note.cycle;
    may_lack_stretches_ = false;
}

void Salvage::lose_catalogs(std::uint64_t bytes) {
    may_lack_stretches_ = true;
    lost_bytes_ += bytes;
    inputs_whole_until_ = std::min(inputs_whole_until_, counted_until_);
}

void Salvage::add_checkpoint(const Checkpoint& checkpoint, bool only_named) {
    if (lost_bytes_ > 0 || only_named) gaps_[checkpoint.cycle] = {.bytes = lost_bytes_, .only_named = only_named};
    lost_bytes_ = 0;
    catalog_.checkpoints.push_back(checkpoint);
}

std::optional<Salvage::Gap> Salvage::gap_before(Cycle cycle) const {
    const auto gap = gaps_.find(cycle);
    return gap == gaps_.end() ? std::nullopt : std::optional(gap->second);
}

std::optional<HeapFrame> Salvage::frame_at(std::uint64_t address) const {
    const auto after = frames_.upper_bound(address);
    return after == frames_.begin() ? std::nullopt : std::optional(std::prev(after)->second);
}

void Salvage::mend(std::uint64_t address, std::span<const std::byte> bytes) {
    if (address > INT64_MAX) return;
    const std::uint64_t end = address + bytes.size();
    for (std::uint64_t at = address; at < end;) {
        if (const std::optional<HeapFrame> known = frame_at(at); known && known->holds(at)) {
            at = known->end();
            continue;
        }
        const auto next = frames_.upper_bound(at);
        const std::uint64_t size = std::min(end, next == frames_.end() ? end : next->first) - at;
        const auto* const first = reinterpret_cast<const char*>(&bytes[at - address]);
        frames_[at] = {.start = at,
                       .record = {.header = {.content_size = size}},
                       .content = std::make_shared<std::string>(first, size)};
    }
}

} // namespace replay
