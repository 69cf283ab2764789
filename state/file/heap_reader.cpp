#include "state/file/heap_reader.hpp"

#include "support/parallel.hpp"

#include "support/word_buffer.hpp"
#include <cassert>
#include <format>

namespace replay {
namespace {

/// Less than this is not worth starting a thread for.
constexpr std::size_t bytes_per_thread = std::size_t{512} << 10;

std::size_t cost_of_keeping(const HeapFrame& frame) { return frame.record.header.content_size + 512; }

/// The value with the last key at or before `key`, or null.
template <typename Map>
typename Map::mapped_type* last_up_to(Map& map, std::uint64_t key) {
    const auto after = map.upper_bound(key);
    return after == map.begin() ? nullptr : &std::prev(after)->second;
}

} // namespace

void HeapReader::require(Extent extent) const {
    if (extent.start > size_ || extent.size > size_ - extent.start)
        report_damage(file_, "it refers to data that it does not hold");
}

void HeapReader::read(std::uint64_t address, std::span<std::byte> into) const {
    Cursor(*this, {.start = address, .size = into.size()}).read(into);
}

HeapFrame HeapReader::frame_of(std::uint64_t address) const {
    {
        const std::scoped_lock lock(mutex_);
        const Recent::iterator* kept = last_up_to(by_start_, address);
        if (kept != nullptr && (**kept)->frame.holds(address)) return (**kept)->frame;
    }
    const std::optional<HeapFrame> frame = locate_(address);
    if (!frame || !frame->holds(address) || frame->record.header.content_size > largest_frame)
        report_damage(file_, std::format("no record holds heap address {}", address));
    return *frame;
}

std::shared_ptr<const std::string> HeapReader::load(const HeapFrame& frame) const {
    if (frame.content) return frame.content;
    std::shared_ptr<Kept> kept;
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = by_start_.find(frame.start); found != by_start_.end()) {
            recent_.splice(recent_.begin(), recent_, found->second);
        } else {
            recent_.push_front(std::make_shared<Kept>());
            recent_.front()->frame = frame;
            by_start_.emplace(frame.start, recent_.begin());
            kept_bytes_ += cost_of_keeping(frame);
        }
        kept = recent_.front();
        // The frames of a state this large are seldom read twice.
        const std::size_t most = std::min(most_kept_bytes_, Spilling::is_on() ? Spilling::least_bytes : SIZE_MAX);
        for (; kept_bytes_ > most; recent_.pop_back()) {
            kept_bytes_ -= cost_of_keeping(recent_.back()->frame);
            by_start_.erase(recent_.back()->frame.start);
        }
    }
    if (kept->frame.record.offset != frame.record.offset) report_bad_header(file_, frame.record.offset);
    const std::scoped_lock lock(kept->loading);
    if (!kept->content) kept->content = std::make_shared<std::string>(read_content(file_, frame.record));
    return kept->content;
}

HeapReader::Gather::Group& HeapReader::Gather::group_of(std::uint64_t address) {
    if (last_ == nullptr || !last_->frame.holds(address)) last_ = last_up_to(groups_, address);
    if (last_ == nullptr || !last_->frame.holds(address)) {
        const HeapFrame frame = heap_.frame_of(address);
        last_ = &groups_.try_emplace(frame.start, Group{.frame = frame}).first->second;
        if (!last_->frame.holds(address)) report_bad_header(heap_.file_, frame.record.offset);
    }
    return *last_;
}

void HeapReader::Gather::add(std::uint64_t address, std::span<std::byte> into) {
    heap_.require({.start = address, .size = into.size()});
    while (!into.empty()) {
        Group& group = group_of(address);
        const std::size_t count = std::min<std::uint64_t>(into.size(), group.frame.end() - address);
        Piece* last = group.pieces.empty() ? nullptr : &group.pieces.back();
        if (last != nullptr && last->address + last->into.size() == address &&
            last->into.data() + last->into.size() == into.data())
            last->into = {last->into.data(), last->into.size() + count};
        else
            group.pieces.push_back({.address = address, .into = into.first(count)});
        into = into.subspan(count);
        address += count;
    }
}

void HeapReader::Gather::read() {
    std::vector<const Group*> groups;
    std::uint64_t bytes = 0;
    for (const auto& [start, group] : groups_) {
        groups.push_back(&group);
        bytes += group.frame.record.header.content_size;
    }
    const std::uint64_t wanted = bytes / bytes_per_thread;
    const auto workers = wanted < 2 ? 1 : static_cast<unsigned>(std::min<std::uint64_t>(wanted, usable_cores()));
    parallel_for(groups.size(), workers, [&](std::size_t index, unsigned) {
        const Group& group = *groups[index];
        const std::shared_ptr<const std::string> content = heap_.load(group.frame);
        for (const Piece& piece : group.pieces)
            std::memcpy(piece.into.data(), &(*content)[piece.address - group.frame.start], piece.into.size());
    });
    groups_.clear();
    last_ = nullptr;
}

HeapReader::Cursor::Cursor(const HeapReader& heap, Extent extent)
    : heap_(heap), address_(extent.start), end_(extent.start + extent.size) {
    heap_.require(extent);
}

void HeapReader::Cursor::read(std::span<std::byte> into) {
    assert(into.size() <= left());
    while (!into.empty()) {
        if (unread_.empty()) {
            const HeapFrame frame = heap_.frame_of(address_);
            content_ = heap_.load(frame);
            unread_ = std::string_view(*content_).substr(address_ - frame.start);
        }
        const std::size_t count = unread_.copy(reinterpret_cast<char*>(into.data()), into.size());
        unread_.remove_prefix(count);
        into = into.subspan(count);
        address_ += count;
    }
}

} // namespace replay
