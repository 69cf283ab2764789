// The framing of a run file. Numbers are little-endian.
//
//   file   = magic (8 bytes), version (4), record...
//   record = kind (4), body size (4), content size (8), body checksum (8), previous (8), header checksum (8), body
//
// A body is one zstd frame, or empty. Checksums are XXH64; a header's is seeded with its offset in the file, so a
// search finds records from anywhere, and `previous` repeats that of the record before. A commit record is written only
// once all before it is on disk, so a fault with a commit after it is damage. tail.hpp tells what becomes of the
// bytes after the last commit. Readers skip kinds that they do not know.
#pragma once

#include "state/file/catalog.hpp"
#include "state/file/file.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

namespace replay {

inline constexpr std::uint32_t run_format_version = 3;
inline constexpr std::uint64_t first_record = 12;
/// The most that a data record may hold.
inline constexpr std::size_t largest_frame = std::size_t{1} << 20;

/// In the file they read as four letters.
enum class RecordKind : std::uint32_t {
    data = 0x41544144,    ///< DATA: the next piece of the heap.
    catalog = 0x474c5443, ///< CTLG: a Catalog of schemas/run.capnp.
    commit = 0x54494d43,  ///< CMIT: a CommitNote.
    node = 0x45444f4e,    ///< NODE: a full node of the index.
    root = 0x544f4f52,    ///< ROOT: the rest of the index.
    copy = 0x59504f43,    ///< COPY: the offset and the bytes of a record that re-execution could not rebuild.
    fill = 0x4c4c4946,    ///< FILL: noise, which makes a file large enough for what it asks of a reader.
};

struct RecordHeader {
    RecordKind kind{};
    std::uint32_t body_size = 0;
    std::uint64_t content_size = 0;
    std::uint64_t body_checksum = 0;
    std::uint64_t previous = 0;
    std::uint64_t checksum = 0;
};

struct Record {
    std::uint64_t offset = 0;
    RecordHeader header;

    std::uint64_t end() const { return offset + sizeof header + header.body_size; }
};

/// Where the run stands at a commit. All but `root` is there to take up the thread after damage.
struct CommitNote {
    std::uint64_t version = run_format_version;
    std::uint64_t root = 0; ///< The offset of the last root record, or 0.
    std::uint64_t heap_size = 0;
    std::uint64_t inputs = 0;    ///< Injections and live entries so far.
    Cycle cycle;                 ///< Of the last checkpoint.
    Digest image;                ///< Of the last checkpoint.
    std::uint64_t stretches = 0; ///< So far.

    /// Takes in the next catalog of the run.
    void count(const Catalog& catalog);
    bool operator==(const CommitNote&) const = default;
};

/// A record's content, compressed.
struct PackedBody {
    std::string body;
    std::uint64_t content_size = 0;
    std::uint64_t checksum = 0;
};

/// Any thread may call it.
PackedBody pack(std::string_view content);

template <typename T>
std::string_view bytes_of_value(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Removes a value from the front of `bytes`. Nothing if they are too few.
template <typename T>
std::optional<T> take_value(std::string_view& bytes) {
    if (bytes.size() < sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
    return value;
}

/// The first bytes of a file of this program's version.
std::string file_start();
/// Throws Error unless it is a run file of a version that this program reads.
void require_version(const File& file);

/// Throws the Error that tells the user of damage.
[[noreturn]] void report_damage(const File& file, std::string_view what);
[[noreturn]] void report_bad_header(const File& file, std::uint64_t offset);

/// The most that a reader keeps in memory on this file's word, for any one thing.
std::uint64_t memory_allowance(const File& file);
/// The size of the smallest file that is allowed this much.
std::uint64_t size_that_allows(std::uint64_t bytes);
/// Reports damage if `what`, of this size, is more than the allowance.
void require_allowed(const File& file, std::string_view what, std::uint64_t bytes);

std::uint64_t header_checksum(const RecordHeader& header, std::uint64_t offset);
/// Nothing unless `bytes`, which lie at `offset`, start with a valid header.
std::optional<Record> parse_header(std::string_view bytes, std::uint64_t offset);
std::optional<Record> read_header(const File& file, std::uint64_t offset);
/// Reports damage unless a record of that kind is there.
Record record_at(const File& file, std::uint64_t offset, RecordKind kind);

/// The checked and decompressed body, or nothing if it is not valid or beyond the limits of its kind.
std::optional<std::string> unpack(const File& file, const RecordHeader& header, std::string_view body);
std::optional<std::string> try_content(const File& file, const Record& record);
std::string describe_bad_body(const File& file, const Record& record);
/// These report damage.
std::string read_content(const File& file, const Record& record);
Catalog read_catalog(const File& file, const Record& record);

/// Nothing unless the record is a whole commit. Throws Error if it is too short for one, as no release wrote them so.
std::optional<CommitNote> read_commit(const File& file, const Record& record);
/// The last whole commit in the first `size` bytes. It searches from there, so it costs the length of the torn tail.
std::optional<std::pair<Record, CommitNote>> find_last_commit(const File& file, std::uint64_t size);

} // namespace replay
