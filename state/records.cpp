#include "state/records.hpp"

#include "support/compression.hpp"
#include "support/error.hpp"

#include <bit>
#include <cstddef>
#include <cstring>
#include <xxhash.h>

namespace replay {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(RecordHeader) == 40);

constexpr std::string_view magic = "\x89RUN\r\n\x1a\n";
constexpr std::size_t first_record = magic.size() + sizeof run_format_version;
constexpr std::size_t largest_content = std::size_t{1} << 30;

template <typename T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint64_t header_checksum(const RecordHeader& header, std::uint64_t offset) {
    return XXH64(&header, offsetof(RecordHeader, checksum), offset);
}

std::optional<Record> read_header(const File& file, std::uint64_t offset) {
    Record record{.offset = offset};
    const std::string bytes = file.read(offset, sizeof record.header);
    if (bytes.size() < sizeof record.header) return std::nullopt;
    std::memcpy(&record.header, bytes.data(), sizeof record.header);
    if (record.header.checksum != header_checksum(record.header, offset)) return std::nullopt;
    return record;
}

void require_known_format(const File& file) {
    const std::string start = file.read(0, first_record);
    if (start.size() < first_record || !is_run_file(start)) throw Error("{} is not a run file", file.path().string());
    std::uint32_t version = 0;
    std::memcpy(&version, &start[magic.size()], sizeof version);
    if (version == 0) report_damage(file, "its format version is 0");
    if (version > run_format_version)
        throw Error("{} has format version {}, and this program reads up to {}; it needs a newer replay",
                    file.path().string(), version, run_format_version);
}

bool has_commit_between(const File& file, std::uint64_t from, std::uint64_t to) {
    constexpr std::size_t piece = std::size_t{1} << 20;
    constexpr RecordKind commit = RecordKind::commit;
    const std::string_view tag = bytes_of(commit);
    for (std::uint64_t start = from; start < to; start += piece) {
        const std::string bytes = file.read(start, std::min<std::uint64_t>(piece + tag.size(), to - start));
        for (std::size_t at = bytes.find(tag); at != std::string::npos; at = bytes.find(tag, at + 1)) {
            if (read_header(file, start + at)) return true;
        }
    }
    return false;
}

} // namespace

bool is_run_file(std::string_view bytes) { return bytes.starts_with(magic); }

void report_damage(const File& file, std::string_view what) {
    throw Error("{} is damaged: {}", file.path().string(), what);
}

std::vector<Record> committed_records(const File& file) {
    require_known_format(file);
    const std::uint64_t size = file.size(); // A writer may add more meanwhile.
    std::vector<Record> records;
    std::size_t committed = 0;
    for (std::uint64_t offset = first_record; offset + sizeof(RecordHeader) <= size;) {
        const std::optional<Record> record = read_header(file, offset);
        if (!record || record->header.previous != (records.empty() ? 0 : records.back().header.checksum)) {
            if (has_commit_between(file, offset, size))
                report_damage(file, std::format("the header of the record at byte {} is not valid", offset));
            break;
        }
        if (record->end() > size) break;
        records.push_back(*record);
        if (record->header.kind == RecordKind::commit) committed = records.size();
        offset = record->end();
    }
    if (committed == 0) report_damage(file, "it ends before its first checkpoint");
    records.resize(committed);
    return records;
}

std::string read_content(const File& file, const Record& record) {
    const RecordHeader& header = record.header;
    const std::string body = file.read(record.offset + sizeof header, header.body_size);
    std::optional<std::string> content;
    if (XXH64(body.data(), body.size(), 0) == header.body_checksum && header.content_size <= largest_content)
        content = body.empty() ? std::string() : decompress(body, header.content_size);
    if (!content || content->size() != header.content_size)
        report_damage(file, std::format("the body of the record at byte {} is not valid", record.offset));
    return std::move(*content);
}

RecordWriter::RecordWriter(File file) : file_(std::move(file)), end_(first_record), previous_(0) {
    file_.write(0, std::string(magic).append(bytes_of(run_format_version)));
}

RecordWriter::RecordWriter(File file, const Record& last_commit)
    : file_(std::move(file)), end_(last_commit.end()), previous_(last_commit.header.checksum) {
    if (file_.size() > end_) file_.truncate(end_);
}

void RecordWriter::append(RecordKind kind, std::string_view content) {
    const std::string body = content.empty() ? std::string() : compress(content);
    RecordHeader header{.kind = kind,
                        .body_size = static_cast<std::uint32_t>(body.size()),
                        .content_size = content.size(),
                        .body_checksum = XXH64(body.data(), body.size(), 0),
                        .previous = previous_};
    header.checksum = header_checksum(header, end_);
    file_.write(end_, std::string(bytes_of(header)).append(body));
    end_ += sizeof header + body.size();
    previous_ = header.checksum;
}

void RecordWriter::commit() {
    file_.sync();
    append(RecordKind::commit, {});
    file_.sync();
    file_.publish();
}

} // namespace replay
