#include "state/record_writer.hpp"

#include "state/run_index.hpp"

#include <cassert>
#include <span>
#include <utility>

namespace replay {
namespace {

// A seek decodes one catalog record.
constexpr std::size_t checkpoints_per_record = 256;
constexpr std::size_t live_entries_per_record = 16384;

template <typename T>
std::vector<T> piece_of(const std::vector<T>& all, std::size_t piece, std::size_t size) {
    const std::span rest = std::span(all).subspan(std::min(piece * size, all.size()));
    return {rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(std::min(size, rest.size()))};
}

} // namespace

RecordWriter::RecordWriter(File file)
    : file_(std::move(file)), index_(std::make_unique<IndexTop>()), note_{.version = run_format_version} {
    file_.write(0, file_start());
}

RecordWriter::RecordWriter(File file, const RunIndex& index)
    : file_(std::move(file)), index_(std::make_unique<IndexTop>(index.top())), note_(index.note()),
      is_older_version_(index.version() < run_format_version), end_(index.last_commit().end()),
      previous_(index.last_commit().header.checksum) {
    if (note_.version == 1) { // Its commits count nothing.
        index.for_each(IndexList::events, [&](const Link& link) {
            const InputLog inputs = read_catalog(file_, record_at(file_, link.offset, RecordKind::catalog)).inputs;
            note_.inputs += inputs.injections.size() + inputs.live.size();
        });
    }
    note_.version = run_format_version;
    if (file_.size() > end_) file_.truncate(end_);
}

RecordWriter::~RecordWriter() = default;

Record RecordWriter::append(RecordKind kind, const PackedBody& packed, const Catalog* catalog) {
    Record record{.offset = end_,
                  .header = {.kind = kind,
                             .body_size = static_cast<std::uint32_t>(packed.body.size()),
                             .content_size = packed.content_size,
                             .body_checksum = packed.checksum,
                             .previous = previous_}};
    record.header.checksum = header_checksum(record.header, end_);
    file_.write(end_, bytes_of_value(record.header));
    file_.write(end_ + sizeof record.header, packed.body);
    end_ = record.end();
    previous_ = record.header.checksum;
    index_->add(record, catalog);
    return record;
}

void RecordWriter::append_frame(const PackedBody& frame) {
    assert(frame.content_size <= largest_frame);
    constexpr std::uint64_t stride = std::uint64_t{8} << 20;
    const Record record = append(RecordKind::data, frame);
    if (record.offset / stride < end_ / stride) file_.start_sync(record.offset / stride * stride, stride);
}

void RecordWriter::append_catalog(const Catalog& catalog) {
    Catalog piece = catalog;
    for (std::size_t number = 0;; ++number, piece = {}) {
        piece.checkpoints = piece_of(catalog.checkpoints, number, checkpoints_per_record);
        piece.inputs.live = piece_of(catalog.inputs.live, number, live_entries_per_record);
        if (piece.checkpoints.empty() && !has_events(piece)) return;
        append_piece(piece);
    }
}

void RecordWriter::append_piece(const Catalog& piece) {
    const Record record = append(RecordKind::catalog, pack(encode_catalog(piece)), &piece);
    note_.inputs += piece.inputs.injections.size() + piece.inputs.live.size();
    if (!piece.checkpoints.empty()) {
        note_.cycle = piece.checkpoints.back().cycle;
        note_.image = piece.checkpoints.back().digests.image;
    }
    if (piece.setup) {
        // There is no root yet, so the index still links to every frame.
        const std::vector<Link> frames = index_->levels(IndexList::frames).at(0);
        for (const Link& frame : frames) {
            if (frame.key < piece.setup->model.start + piece.setup->model.size)
                append_copy(record_at(file_, frame.offset, RecordKind::data));
        }
    }
    if (has_events(piece)) append_copy(record);
}

void RecordWriter::append_copy(const Record& record) {
    const std::string bytes = file_.read(record.offset, record.end() - record.offset);
    append(RecordKind::copy, pack(std::string(bytes_of_value(record.offset)).append(bytes)));
}

void RecordWriter::commit() {
    if (std::exchange(is_older_version_, false)) file_.write(0, file_start());
    if (index_->wants_root()) {
        note_.root = index_->store(
            [&](RecordKind kind, std::string_view content) { return append(kind, pack(content)).offset; });
    }
    note_.heap_size = index_->heap_size();
    file_.sync();
    const Record commit = append(RecordKind::commit, pack(bytes_of_value(note_)));
    try {
        file_.sync();
    } catch (const Error&) {
        // The system may show this record and never store it. Later commits would turn that hole into damage.
        file_.truncate(commit.offset);
        throw;
    }
    file_.publish();
}

} // namespace replay
