#include "replay/rerun/timeline.hpp"

#include "replay/rerun/intervals.hpp"

namespace replay {

Images seek(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count, const std::string& backend,
            Observer& observer) {
    run.require_cycle(cycle);
    run.require_instance(first);
    run.require_instance(first + count - 1);
    const Checkpoint& checkpoint = run.file().checkpoint_before(cycle);
    Images images = run.images(checkpoint, first, count);
    if (checkpoint.cycle == cycle || checkpoint.running == 0) return images;
    return seek_on(run, images, checkpoint.cycle, cycle, backend, observer);
}

Images seek_on(const Run& run, const Images& images, Cycle from, Cycle to, const std::string& backend,
               Observer& observer) {
    if (from == to) return images;
    const auto count = static_cast<std::uint32_t>(images.size());
    const Workload work{.lanes = count, .cycles = to - from, .recorded_on = run.file().stretch_of(from).backend};
    Lanes lanes(
        run, {.backend = resolve_backend(run.model(), backend, work, observer), .lanes = count, .keep_entries = false});
    double done = 0;
    return lanes.advance(images, {.from = from, .to = to}, [&](std::uint64_t cycles, const RingEntries&) {
        done += static_cast<double>(cycles);
        observer.progress("seeking", done, static_cast<double>(to - from) * count);
    });
}

void seek_in_chunks(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count, const std::string& backend,
                    Observer& observer, const std::function<void(Images)>& visit) {
    run.require_cycle(cycle);
    run.require_instance(first);
    run.require_instance(first + count - 1);
    const Checkpoint& checkpoint = run.file().checkpoint_before(cycle);
    if (checkpoint.cycle == cycle || checkpoint.running == 0) {
        return for_each_chunk(run, count, [&](std::uint32_t skipped, std::uint32_t size) {
            visit(run.images(checkpoint, first + skipped, size));
            observer.progress("reading", skipped + size, count);
        });
    }

    const Intervals leg{.bounds = {checkpoint.cycle, cycle}, .first_instance = first, .instances = count};
    Workload work = leg.workload(run);
    work.recorded_on = run.file().stretch_of(checkpoint.cycle).backend;
    const std::string chosen = resolve_backend(run.model(), backend, work, observer);
    const std::uint32_t width = leg.cohort_width(run, run.model().executor().filling_lanes(chosen));
    Cohorts cohorts(run, leg, {.engine = {.backend = chosen, .lanes = width, .keep_entries = false}});
    double done = 0;
    for (std::uint32_t visited = 0; visited < count;) {
        const std::uint32_t loaded = cohorts.load(visited);
        cohorts.advance([&](std::uint64_t cycles, const RingEntries&) {
            done += static_cast<double>(cycles);
            observer.progress("seeking", done, static_cast<double>(cycle - checkpoint.cycle) * count);
        });
        for_each_chunk(run, loaded, [&](std::uint32_t lane, std::uint32_t size) {
            visit(cohorts.engine().capture(Lane{lane}, size));
        });
        visited += loaded;
    }
}

} // namespace replay
