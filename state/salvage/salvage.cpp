#include "state/salvage/salvage.hpp"

#include "state/file/tail.hpp"

#include <format>

namespace replay {

Salvage::Salvage(File file) : file_(std::move(file)), size_(file_.size()) {
    if (!seems_to_hold_records(file_)) require_version(file_);
    RecordScan scan(file_, first_record, size_, 0);
    scan.read_bodies(file_);
    check_start(scan);
    const UsableTail tail = cut_tail(scan);
    faults_by_offset_.merge(scan.faults);
    std::uint64_t end = first_record;
    for (const auto& [offset, found] : scan.records) {
        if (offset < end) continue;
        if (offset > end) {
            lose_catalogs(offset - end);
            unplaced_.emplace();
            address_ = 0;
        }
        take(found);
        end = found.record.end();
    }
    if (tail.overshoots && !catalog_.checkpoints.empty()) drop_events_after(catalog_.checkpoints.back().cycle);
    for (auto& [offset, fault] : faults_by_offset_) faults_.push_back(std::move(fault));
}

/// A commit is begun only when all before it is on disk, so here even one with a bad body counts.
UsableTail Salvage::cut_tail(RecordScan& scan) const {
    std::uint64_t committed = first_record;
    for (const auto& [offset, found] : scan.records) {
        if (found.record.header.kind == RecordKind::commit) committed = found.record.end();
    }
    const UsableTail tail = usable_tail(file_, scan, committed, size_);
    const std::uint64_t end = std::max(committed, tail.end);
    scan.records.erase(scan.records.lower_bound(end), scan.records.end());
    scan.faults.erase(scan.faults.lower_bound(end), scan.faults.end());
    if (committed < size_ && !file_.has_other_writer()) {
        scan.faults[end] =
            std::format("the {} bytes from byte {} on are a torn tail, which {}", size_ - committed, committed,
                        tail.last ? std::format("lists checkpoints up to cycle {}", tail.last->value)
                                  : "holds no whole checkpoint");
    }
    return tail;
}

void Salvage::drop_events_after(Cycle cycle) {
    std::erase_if(catalog_.stretches, [&](const Stretch& stretch) { return stretch.from > cycle; });
    // Those that are committed stay, since a fork brings along assignments that are still to come.
    Log<Assignment> kept;
    for (const Assignment& one : catalog_.inputs.assignments) {
        if (kept.size() < committed_assignments_ || one.cycle < cycle) kept.push_back(one);
    }
    catalog_.inputs.assignments = std::move(kept);
}

void Salvage::check_start(const RecordScan& scan) {
    try {
        require_version(file_);
    } catch (const Error&) {
        std::optional<CommitNote> last;
        for (auto found = scan.records.rbegin(); !last && found != scan.records.rend(); ++found)
            last = read_commit(file_, found->second.record);
        if (!last || last->version != run_format_version) throw;
        faults_by_offset_[0] = std::format("bytes 0 to {} are not the start of a run file", first_record - 1);
    }
}

void Salvage::take(const FoundRecord& found) {
    const RecordHeader& header = found.record.header;
    if (header.kind == RecordKind::catalog) take_catalog(found);
    if (const std::optional<CommitNote> note = read_commit(file_, found.record)) take_commit(*note);
    if (header.kind == RecordKind::commit && inputs_whole_until_ == never && !catalog_.checkpoints.empty())
        counted_until_ = catalog_.checkpoints.back().cycle;
    if (header.kind == RecordKind::commit) committed_assignments_ = catalog_.inputs.assignments.size();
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

void Salvage::take_catalog(const FoundRecord& found) {
    std::optional<Catalog> more = decode_catalog(content_of(file_, found).value_or(""));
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
    add_events(catalog_, *more,
               [this, found] { return decode_catalog(content_of(file_, found).value_or("")).value_or(Catalog()); });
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
