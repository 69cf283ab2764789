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

void seek_in_chunks(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count, const std::string& backend,
                    Observer& observer, const std::function<void(Images)>& visit) {
    run.require_cycle(cycle);
    run.require_instance(first);
    run.require_instance(first + count - 1);
    const Checkpoint& checkpoint = run.file().checkpoint_before(cycle);
    if (checkpoint.cycle == cycle || checkpoint.running == 0) {
        return for_each_chunk(run.layout(), count, [&](std::uint32_t skipped, std::uint32_t size) {
            visit(run.images(checkpoint, first + skipped, size));
            observer.progress("reading", skipped + size, count);
        });
    }

    constexpr std::size_t wave_bytes = std::size_t{256} << 20;
    const std::uint32_t width = images_within(run.layout(), wave_bytes, count);
    const std::uint64_t distance = cycle - checkpoint.cycle;
    const Workload work{.lanes = width, .cycles = distance * ((count + width - 1) / width)};
    Lanes lanes(
        run, {.backend = resolve_backend(run.model(), backend, work, observer), .lanes = width, .keep_entries = false});
    double done = 0;
    for (std::uint32_t before = 0; before < count; before += width) {
        const std::uint32_t wave = std::min(width, count - before);
        for_each_chunk(run.layout(), wave, [&](std::uint32_t lane, std::uint32_t size) {
            lanes.engine().load(run.images(checkpoint, first + before + lane, size), Lane{lane});
        });
        lanes.advance(std::vector(wave, Lanes::Leg{.from = checkpoint.cycle, .to = cycle}),
                      [&](std::uint64_t cycles, const RingEntries&) {
                          done += static_cast<double>(cycles);
                          observer.progress("seeking", done, static_cast<double>(distance) * count);
                      });
        for_each_chunk(run.layout(), wave, [&](std::uint32_t lane, std::uint32_t size) {
            visit(lanes.engine().capture(Lane{lane}, size));
        });
    }
}

} // namespace replay
