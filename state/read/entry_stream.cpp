#include "state/read/entry_stream.hpp"

namespace replay {

EntryStream::EntryStream(const RunReader& file, Cycle from)
    : file_(file),
      next_(std::ranges::upper_bound(file.checkpoints(), from, {}, &Checkpoint::cycle) - file.checkpoints().begin()),
      read_to_(from) {}

const Checkpoint* EntryStream::next_interval() const {
    return rest_.entries.size > 0 || is_read() ? nullptr : &file_.checkpoints()[next_];
}

void EntryStream::read_some(const std::function<void(const RingEntry&)>& visit) {
    constexpr std::uint64_t bytes_at_once = 256 << 10;
    if (rest_.entries.size == 0) rest_ = file_.checkpoints().at(next_++);
    const auto take = [&](const RingEntry& entry) {
        read_to_ = std::max(read_to_, entry.cycle);
        visit(entry);
    };
    rest_.entries = file_.for_each_entry(rest_, take, bytes_at_once);
    if (rest_.entries.size == 0) read_to_ = rest_.cycle;
}

} // namespace replay
