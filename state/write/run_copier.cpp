#include "state/write/run_copier.hpp"

namespace replay {

RunCopier::RunCopier(const RunReader& from, std::shared_ptr<const Layout> layout, const File& draft)
    : from_(from), layout_(std::move(layout)), draft_(draft),
      writer_(draft.duplicate(), from.setup(), from.stored_model(), layout_) {}

void RunCopier::copy_interval(const Checkpoint& checkpoint) {
    constexpr std::size_t most_held = std::size_t{1} << 20;
    RingEntries entries;
    std::size_t held = 0;
    from_.for_each_entry(checkpoint, [&](const RingEntry& entry) {
        entries.append(entry);
        held += sizeof entry + entry.payload.size_bytes();
        if (held < most_held) return;
        writer_.add(entries);
        entries.clear();
        held = 0;
    });
    if (!entries.empty()) writer_.add(entries);
    if (checkpoint.tables.size > 0) writer_.add(from_.tables(checkpoint));
}

void RunCopier::copy_events(Cycle cycle) {
    const std::vector<Stretch>& stretches = from_.stretches();
    InputLog inputs;
    if (stretches_copied_ == 0) {
        const Stretch& first = cycle == from_.first_cycle() ? stretches.front() : from_.stretch_of(cycle);
        stretches_copied_ = static_cast<std::size_t>(&first - stretches.data()) + 1;
        Stretch from_here = first;
        from_here.from = cycle;
        writer_.add(from_here);
        inputs.injections = from_.inputs().injections;
    }
    const Cycle limit = cycle == from_.last_cycle() ? never : cycle;
    for (; stretches_copied_ < stretches.size() && stretches[stretches_copied_].from < limit; ++stretches_copied_)
        writer_.add(stretches[stretches_copied_]);
    // A fork brings along live entries that are still to come. They go at once if earlier ones follow them.
    const InputLog& all = from_.inputs();
    for (const LiveEntry& one : all.live.from(live_copied_)) {
        if (live_copied_ >= all.live.in_order_from() && one.entry.cycle >= limit) break;
        inputs.live.push_back(one);
        ++live_copied_;
    }
    for (const Assignment& one : all.assignments.from(assignments_copied_)) {
        if (one.cycle >= limit) break;
        inputs.assignments.push_back(one);
        ++assignments_copied_;
    }
    writer_.add(inputs);
}

void RunCopier::copy_images(const Checkpoint& checkpoint) {
    if (image_size_.bytes == 0) image_size_ = from_.image_size(*layout_);
    for_each_chunk(image_size_, from_.setup().instances, [&](std::uint32_t first, std::uint32_t count) {
        writer_.add(from_.images(layout_, checkpoint, first, count));
    });
}

void RunCopier::commit_now_and_then() {
    constexpr std::uint64_t most_checkpoints = 1 << 16;
    constexpr std::uint64_t least_bytes = 64 << 10;
    constexpr std::uint64_t most_bytes = 16 << 20;
    if (++uncommitted_ < most_checkpoints && draft_.size() < next_commit_) return;
    writer_.commit();
    next_commit_ = draft_.size() + std::clamp(draft_.size() / 4, least_bytes, most_bytes);
    uncommitted_ = 0;
}

} // namespace replay
