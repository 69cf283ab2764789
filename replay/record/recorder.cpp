#include "replay/record/recorder.hpp"

#include "replay/record/ongoing_run.hpp"
#include "replay/run/shares.hpp"

#include <bit>

namespace replay {

void NewRun::narrow_to(Shard part) {
    const Share share = share_of(instances, part);
    if (part.count > instances)
        throw Error("{} shards need at least as many instances, and there are {}", part.count, instances);
    shard = part;
    all_instances = instances;
    first_instance = share.first;
    instances = static_cast<std::uint32_t>(share.end - share.first);
}

RunSetup NewRun::setup(const Model& model) const {
    return {.model_kind = model.kind(),
            .seed = seed,
            .init = std::string(init_names.at(static_cast<std::size_t>(init))),
            .first_instance = first_instance,
            .instances = instances,
            .shard = shard ? shard->index : 0,
            .shards = shard ? shard->count : 0,
            .all_instances = all_instances};
}

std::uint32_t default_instances(const Model& model) {
    return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(model.inputs().table_rows, 1, most_instances));
}

std::uint64_t default_interval(const Model& model, std::uint32_t instances, std::uint64_t sparse_bytes) {
    if (model.traits().own_interval != 0) return model.traits().own_interval;
    const std::uint64_t cost = model.traits().cycle_cost;
    // Some tens of milliseconds of one instance on a CPU, which is what a seek costs.
    const std::uint64_t for_seeking = std::clamp<std::uint64_t>((std::uint64_t{1} << 27) / cost, 1 << 8, 1 << 18);
    // Saving a byte takes as long as a few operations. Lanes side by side speed up the operations and not the saving.
    constexpr std::uint64_t operations_per_byte = 256;
    // One lane by itself gains as much as two, by skipping what is idle.
    const std::uint64_t speedup = std::clamp(instances, 2U, 1024U);
    const std::uint64_t bytes = model.layout()->words() * sizeof(Word) + sparse_bytes;
    const std::uint64_t for_saving = bytes * operations_per_byte * speedup / cost;
    return std::bit_floor(std::clamp<std::uint64_t>(for_saving, for_seeking, 1 << 26));
}

RunSummary record(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host) {
    OngoingRun ongoing(model, run, options, host);
    ongoing.run_to(std::min(options.stop, never - 1));
    return ongoing.finish();
}

RunSummary resume(const Run& run, File file, const RunOptions& options, RunHost& host,
                  const std::function<void()>& done_reading) {
    OngoingRun ongoing(run, std::move(file), options, host);
    if (done_reading) done_reading();
    ongoing.run_to(std::min(options.stop, never - 1));
    return ongoing.finish();
}

} // namespace replay
