#include "api/access.hpp"

#include "replay/edit/merge.hpp"
#include "runtime/backends.hpp"
#include "runtime/model/user_kernels.hpp"

namespace replay {

std::string_view version() { return REPLAY_VERSION; }

Observer& no_observer() {
    static Observer observer;
    return observer;
}

void merge(const std::vector<std::filesystem::path>& shards, const std::filesystem::path& file, bool replace,
           Observer& observer) {
    File::require_creatable(file, replace);
    Stoppable stoppable(observer);
    merge_shards(shards, file, replace, stoppable);
}

void Stoppable::progress(std::string_view task, double done, double total) {
    if (other_.wants_stop()) throw Error("interrupted");
    other_.progress(task, done, total);
}

const std::string& checked_backend(const std::string& backend) {
    if (backend != automatic_backend) require_backend(backend);
    return backend;
}

Picked pick_instances(std::uint64_t first, std::uint32_t count, std::optional<std::uint64_t> instance) {
    if (!instance) return {.count = count};
    if (*instance - first < count) return {.index = static_cast<std::uint32_t>(*instance - first)};
    if (count == 1) throw Error("there is no instance {} here, only instance {}", *instance, first);
    throw Error("there is no instance {} here, only instances {} to {}", *instance, first, first + count - 1);
}

void attach_source(Run& run, const Model& source) {
    const UserKernels* recorded = run.model().user_kernels();
    const UserKernels* given = source.user_kernels();
    if (recorded == nullptr) throw Error("{} holds its whole design, so it takes no other", run.name());
    if (given == nullptr) throw Error("{} is of a model with its own kernels, and needs its model.toml", run.name());
    if (const std::string changes = given->changes_since(*recorded); !changes.empty())
        throw Error("{} is not the model that {} was recorded with: they differ in {}", given->file().string(),
                    run.name(), changes);
    run.use_model(given->with_flags(recorded->flags()));
}

std::vector<EndedInstances> public_endings(std::span<const EndGroup> groups) {
    std::vector<EndedInstances> endings;
    for (const EndGroup& group : groups) {
        endings.push_back({.failed = group.status != Status::finished,
                           .reason = group.report.reason,
                           .source = group.report.source.text(),
                           .count = group.instances,
                           .cycle = group.cycle.value,
                           .instance = group.instance});
    }
    return endings;
}

} // namespace replay
