#include "state/file/records.hpp"

#include "support/compression.hpp"
#include "support/error.hpp"

#include <bit>
#include <cstddef>
#include <xxhash.h>

namespace replay {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(RecordHeader) == 40 && sizeof(CommitNote) == 64);

constexpr std::string_view magic = "\x89RUN\r\n\x1a\n";
constexpr std::uint64_t least_allowance = 16 << 20;
constexpr std::uint64_t allowance_per_byte = 128;
static_assert(first_record == magic.size() + sizeof run_format_version);

std::uint64_t content_limit(const File& file, RecordKind kind) {
    switch (kind) {
    case RecordKind::data: return largest_frame;
    case RecordKind::commit:
    case RecordKind::node:
    case RecordKind::root: return 1 << 16;
    default: return std::min(memory_allowance(file), std::uint64_t{1} << 30);
    }
}

/// Whether a writer could have given a record these sizes. zstd adds under 1% to what it cannot compress.
bool within_limits(const File& file, const RecordHeader& header) {
    return header.content_size <= content_limit(file, header.kind) &&
           header.body_size <= header.content_size + header.content_size / 64 + 1024;
}

[[noreturn]] void refuse_unreleased(const File& file) {
    throw Error("{} was written by a build from before release 0.1.0, whose format is not read; record the run again",
                file.path().string());
}

} // namespace

void CommitNote::count(const Catalog& catalog) {
    inputs += catalog.inputs.size();
    stretches += catalog.stretches.size();
    if (catalog.checkpoints.empty()) return;
    cycle = catalog.checkpoints.back().cycle;
    image = catalog.checkpoints.back().digests.image;
}

bool is_run_file(std::string_view bytes) { return bytes.starts_with(magic); }

PackedBody pack(std::string_view content) {
    PackedBody packed{.body = content.empty() ? std::string() : compress(content), .content_size = content.size()};
    packed.checksum = XXH64(packed.body.data(), packed.body.size(), 0);
    return packed;
}

std::string file_start() { return std::string(magic).append(bytes_of_value(run_format_version)); }

void require_version(const File& file) {
    const std::string start = file.read(0, first_record);
    if (start.size() < first_record || !is_run_file(start)) {
        if (read_header(file, first_record)) report_damage(file, "it does not start as a run file does, at byte 0");
        throw Error("{} is not a run file", file.path().string());
    }
    std::uint32_t version = 0;
    std::memcpy(&version, &start[magic.size()], sizeof version);
    if (version > run_format_version)
        throw Error("{} has format version {}, and this program reads up to {}; it needs a newer replay",
                    file.path().string(), version, run_format_version);
    if (version == run_format_version) return;
    if (version > 0 && !find_last_commit(file, file.size())) refuse_unreleased(file);
    report_damage(file, std::format("its format version, at byte {}, is {}", magic.size(), version));
}

void report_damage(const File& file, std::string_view what) {
    throw Damage("{} is damaged: {}", file.path().string(), what);
}

void report_bad_header(const File& file, std::uint64_t offset) {
    report_damage(file, std::format("the header of the record at byte {} is not valid", offset));
}

std::uint64_t memory_allowance(const File& file) { return least_allowance + allowance_per_byte * file.size(); }

std::uint64_t size_that_allows(std::uint64_t bytes) {
    return bytes <= least_allowance ? 0 : (bytes - least_allowance) / allowance_per_byte + 1;
}

void require_allowed(const File& file, std::string_view what, std::uint64_t bytes) {
    if (bytes > least_allowance && bytes > memory_allowance(file))
        report_damage(file, std::format("{} is over the limit of {} bytes", what, memory_allowance(file)));
}

std::uint64_t header_checksum(const RecordHeader& header, std::uint64_t offset) {
    return XXH64(&header, offsetof(RecordHeader, checksum), offset);
}

std::optional<Record> parse_header(std::string_view bytes, std::uint64_t offset) {
    const std::optional<RecordHeader> header = take_value<RecordHeader>(bytes);
    if (!header || header->checksum != header_checksum(*header, offset)) return std::nullopt;
    return Record{.offset = offset, .header = *header};
}

std::optional<Record> read_header(const File& file, std::uint64_t offset) {
    if (offset > INT64_MAX - sizeof(RecordHeader)) return std::nullopt;
    return parse_header(file.read(offset, sizeof(RecordHeader)), offset);
}

Record record_at(const File& file, std::uint64_t offset, RecordKind kind) {
    const std::optional<Record> record = read_header(file, offset);
    if (!record || record->header.kind != kind) report_bad_header(file, offset);
    return *record;
}

std::optional<std::string> unpack(const File& file, const RecordHeader& header, std::string_view body) {
    if (!within_limits(file, header) || body.size() != header.body_size ||
        XXH64(body.data(), body.size(), 0) != header.body_checksum)
        return std::nullopt;
    std::optional<std::string> content = body.empty() ? std::string() : decompress(body, header.content_size);
    if (content && content->size() != header.content_size) content.reset();
    return content;
}

std::optional<std::string> try_content(const File& file, const Record& record) {
    if (!within_limits(file, record.header) || record.end() > file.size()) return std::nullopt;
    return unpack(file, record.header, file.read(record.offset + sizeof record.header, record.header.body_size));
}

std::string describe_bad_body(const File& file, const Record& record) {
    const std::uint64_t limit = content_limit(file, record.header.kind);
    if (record.header.content_size <= limit)
        return std::format("the body of the record at byte {} is not valid", record.offset);
    return std::format("the record at byte {} claims {} bytes, which is over the limit of {}", record.offset,
                       record.header.content_size, limit);
}

std::string read_content(const File& file, const Record& record) {
    std::optional<std::string> content = try_content(file, record);
    if (!content) report_damage(file, describe_bad_body(file, record));
    return std::move(*content);
}

Catalog read_catalog(const File& file, const Record& record) {
    std::optional<Catalog> catalog = decode_catalog(read_content(file, record));
    if (!catalog) report_damage(file, std::format("the catalog at byte {} is not valid", record.offset));
    return std::move(*catalog);
}

std::optional<CommitNote> read_commit(const File& file, const Record& record) {
    if (record.header.kind != RecordKind::commit) return std::nullopt;
    const std::optional<std::string> content = try_content(file, record);
    if (!content) return std::nullopt;
    std::string_view bytes = *content;
    if (bytes.size() < sizeof(CommitNote)) refuse_unreleased(file);
    return take_value<CommitNote>(bytes);
}

std::optional<std::pair<Record, CommitNote>> find_last_commit(const File& file, std::uint64_t size) {
    constexpr RecordKind kind = RecordKind::commit;
    const std::string_view tag = bytes_of_value(kind);
    std::uint64_t piece = 4096;
    for (std::uint64_t end = size; end > first_record; piece = std::min<std::uint64_t>(piece * 4, 1 << 20)) {
        const std::uint64_t start = end - std::min(piece, end - first_record);
        const std::string read = file.read(start, end - start + sizeof(RecordHeader) - 1);
        const std::string_view bytes = read;
        std::vector<Record> found;
        for (std::size_t at = bytes.find(tag); at != bytes.npos; at = bytes.find(tag, at + 1)) {
            const std::optional<Record> record = parse_header(bytes.substr(at), start + at);
            if (record && record->end() <= size) found.push_back(*record);
        }
        for (; !found.empty(); found.pop_back()) {
            if (const std::optional<CommitNote> note = read_commit(file, found.back()))
                return std::pair(found.back(), *note);
        }
        end = start;
    }
    return std::nullopt;
}

} // namespace replay
