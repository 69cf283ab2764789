// The framing of a run file. Numbers are little-endian.
//
//   file   = magic (8 bytes), version (4), record...
//   record = kind (4), body size (4), content size (8), body checksum (8), previous (8), header checksum (8), body
//
// A body is one zstd frame, or empty. Checksums are XXH64; a header's is seeded with its offset in the file, and
// `previous` repeats that of the record before. A commit record is written only once all before it is on disk, so a
// fault with a commit after it is damage, and any other is a torn tail. Readers skip kinds that they do not know.
#pragma once

#include "state/file.hpp"

#include <vector>

namespace replay {

inline constexpr std::uint32_t run_format_version = 1;

/// In the file they read as four letters.
enum class RecordKind : std::uint32_t {
    data = 0x41544144,    ///< DATA: the next piece of the heap.
    catalog = 0x474c5443, ///< CTLG: a Catalog of schemas/run.capnp.
    commit = 0x54494d43,  ///< CMIT: empty.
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

/// Whether these bytes start as a run file does.
bool is_run_file(std::string_view bytes);

/// Throws the Error that tells the user of damage.
[[noreturn]] void report_damage(const File& file, std::string_view what);

/// The records up to the last commit, of which there is at least one. It reads every header and no body.
std::vector<Record> committed_records(const File& file);

/// The checked and decompressed body.
std::string read_content(const File& file, const Record& record);

class RecordWriter {
public:
    /// Starts an empty file.
    explicit RecordWriter(File file);
    /// Goes on after the last commit, and drops whatever follows it.
    RecordWriter(File file, const Record& last_commit);

    void append(RecordKind kind, std::string_view content);
    /// Costs two syncs.
    void commit();

private:
    File file_;
    std::uint64_t end_;
    std::uint64_t previous_;
};

} // namespace replay
