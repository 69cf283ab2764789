#include "replay/timeline.hpp"

#include "replay/lanes.hpp"

namespace replay {

Images seek(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count, const std::string& backend,
            Observer& observer) {
    run.require_cycle(cycle);
    run.require_instance(first);
    run.require_instance(first + count - 1);
    const Checkpoint& checkpoint = run.file().checkpoint_before(cycle);
    Images images = run.images(checkpoint, first, count);
    if (checkpoint.cycle == cycle || checkpoint.running == 0) return images;

    const std::uint64_t distance = cycle - checkpoint.cycle;
    Lanes lanes(run, {.backend = resolve_backend(run.model(), backend, {.lanes = count, .cycles = distance}, observer),
                      .lanes = count,
                      .keep_entries = false});
    double done = 0;
    return lanes.advance(images, {.from = checkpoint.cycle, .to = cycle},
                         [&](std::uint64_t cycles, const RingEntries&) {
                             done += static_cast<double>(cycles);
                             observer.progress("seeking", done, static_cast<double>(distance) * count);
                         });
}

} // namespace replay
