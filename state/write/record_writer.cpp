#include "state/write/record_writer.hpp"

#include "state/file/run_index.hpp"

#include <cassert>
#include <iterator>
#include <random>
#include <span>
#include <utility>

namespace replay {
namespace {

// A disk loses whole blocks, so a copy that lies nearer to its original than this may go with it.
constexpr std::uint64_t far = 64 << 10;

template <typename T>
std::vector<T> piece_of(const std::vector<T>& all, std::size_t piece, std::size_t size) {
    const std::span rest = std::span(all).subspan(std::min(piece * size, all.size()));
    return {rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(std::min(size, rest.size()))};
}

/// Up to the item whose cost takes them to `enough`.
template <typename Iterator>
auto take_some(Iterator& next, const Iterator& end, std::size_t enough, const auto& cost) {
    std::vector<typename Iterator::value_type> some;
    for (std::size_t sum = 0; next != end && sum < enough; ++next) sum += cost(some.emplace_back(*next));
    return some;
}

std::vector<Record> frames_of(const RunIndex& index, Extent extent) {
    std::vector<Record> frames;
    for (std::uint64_t address = extent.start; address - extent.start < extent.size;) {
        const std::optional<Link> link = index.find(IndexList::frames, address);
        if (link) frames.push_back(record_at(index.file(), link->offset, RecordKind::data));
        if (!link || link->key + frames.back().header.content_size <= address)
            report_damage(index.file(), "it refers to data that it does not hold");
        address = link->key + frames.back().header.content_size;
    }
    return frames;
}

} // namespace

RecordWriter::RecordWriter(File file) : file_(std::move(file)), index_(std::make_unique<IndexTop>()) {
    file_.write(0, file_start());
}

RecordWriter::RecordWriter(File file, const RunIndex& index)
    : file_(std::move(file)), index_(std::make_unique<IndexTop>(index.top())), note_(index.note()),
      committed_(index.last_commit().end()), end_(index.last_record().end()),
      previous_(index.last_record().header.checksum) {
    index.require_droppable_tail();
    const auto has_far_copy = [&](const Record& record) { return record.end() + far <= index.last_commit().offset; };
    index.for_each(IndexList::events, [&](const Link& link) {
        const Record record = record_at(file_, link.offset, RecordKind::catalog);
        if (!has_far_copy(record)) {
            if (const Catalog catalog = read_catalog(file_, record); catalog.setup)
                std::ranges::copy(frames_of(index, catalog.setup->model), std::back_inserter(lack_far_copy_));
        }
        note_events(record);
    });
    std::erase_if(lack_far_copy_, has_far_copy);
    if (file_.size() > end_) file_.truncate(end_);

    for (const Record& record : index.tail().whole) {
        // After a failed sync, the system may show bytes that it has not stored and no longer means to.
        file_.write(record.offset, file_.read(record.offset, record.end() - record.offset));
        if (record.header.kind == RecordKind::catalog) count(read_catalog(file_, record));
    }
    if (end_ > committed_) commit();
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
    Catalog piece{catalog.setup, catalog.stretches, {.injections = catalog.inputs.injections}};
    const InputLog& inputs = catalog.inputs;
    auto live = inputs.live.begin();
    auto assignment = inputs.assignments.begin();
    for (std::size_t number = 0;; ++number, piece = {}) {
        piece.checkpoints = piece_of(catalog.checkpoints, number, checkpoints_per_record);
        piece.inputs.live = take_some(live, inputs.live.end(), live_entries_per_record,
                                      [](const LiveEntry& one) { return 1 + one.entry.payload.words().size() / 64; });
        piece.inputs.assignments = take_some(assignment, inputs.assignments.end(), assigned_bytes_per_record,
                                             [](const Assignment& one) { return bytes_in_record(one); });
        if (piece.checkpoints.empty() && !has_events(piece)) return;
        append_piece(piece);
    }
}

void RecordWriter::append_piece(const Catalog& piece) {
    const Record record = append(RecordKind::catalog, pack(encode_catalog(piece)), &piece);
    count(piece);
    if (piece.setup) {
        allowance_ = std::max({allowance_, piece.setup->model.size, piece.setup->instances * sizeof(std::uint64_t)});
        // There is no root yet, so the index still links to every frame.
        const std::vector<Link> frames = index_->levels(IndexList::frames).at(0);
        for (const Link& frame : frames) {
            if (frame.key < piece.setup->model.start + piece.setup->model.size)
                lack_far_copy_.push_back(record_at(file_, frame.offset, RecordKind::data));
        }
    }
    if (has_events(piece)) note_events(record);
}

void RecordWriter::count(const Catalog& piece) {
    note_.count(piece);
    for (const Checkpoint& checkpoint : piece.checkpoints) allowance_ = std::max(allowance_, checkpoint.tables.size);
}

void RecordWriter::note_events(const Record& record) {
    event_bytes_ += record.header.content_size;
    allowance_ = std::max(allowance_, event_bytes_);
    lack_far_copy_.push_back(record);
}

void RecordWriter::append_copy(const Record& record) {
    const std::string bytes = file_.read(record.offset, record.end() - record.offset);
    append(RecordKind::copy, pack(std::string(bytes_of_value(record.offset)).append(bytes)));
}

/// Each new record gets a copy at once. Unless that is far from it, a later commit adds one that is.
void RecordWriter::append_copies() {
    append_far_copies();
    for (const Record& record : lack_far_copy_) {
        if (record.offset >= committed_) append_copy(record);
    }
}

void RecordWriter::append_far_copies() {
    for (; !lack_far_copy_.empty() && lack_far_copy_.front().end() + far <= end_; lack_far_copy_.pop_front())
        append_copy(lack_far_copy_.front());
}

/// A reader could not tell content that compresses this well from a bomb.
void RecordWriter::append_fill() {
    for (const std::uint64_t size = size_that_allows(allowance_); end_ < size;) {
        std::string noise(std::min<std::uint64_t>(size - end_, largest_frame), '\0');
        std::ranges::generate(noise,
                              [random = std::mt19937_64(end_)]() mutable { return static_cast<char>(random()); });
        append(RecordKind::fill, pack(noise));
    }
}

void RecordWriter::commit() {
    append_copies();
    append_fill();
    if (index_->wants_root()) {
        note_.root = index_->store(
            [&](RecordKind kind, std::string_view content) { return append(kind, pack(content)).offset; });
    }
    append_far_copies(); // Last, so that the next writer can tell from the commit's place which are still due.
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
    committed_ = end_;
    file_.publish();
}

} // namespace replay
