#pragma once

#include "replay/observer.hpp"
#include "replay/record/extra_checkpoints.hpp"
#include "replay/run/endings.hpp"
#include "replay/run/run.hpp"
#include "replay/shard.hpp"

#include <array>
#include <chrono>
#include <functional>
#include <set>

namespace replay {

class HostCode;

struct NewRun {
    std::filesystem::path file; ///< Empty to record nothing.
    bool replace = false;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
    std::uint64_t seed = 0;
    Init init = Init::zero;
    std::vector<Injection> injections;
    Log<LiveEntry> live;         ///< Live input that is known beforehand, from the log of another run.
    Log<Assignment> assignments; ///< Likewise, in the order of their cycles.
    std::optional<Shard> shard;
    std::uint32_t all_instances = 0; ///< Of all shards.

    /// Leaves only this shard's share of the instances, which must start at 0.
    void narrow_to(Shard part);
    RunSetup setup(const Model& model) const;
};

struct RunOptions {
    Cycle stop; ///< With `never`, the run goes on until all instances have ended.
    /// Whether the caller takes the run on piece by piece, and may start to record it at any time.
    bool is_stepped = false;
    bool lists_instances = false; ///< In the summary.
    std::string backend{automatic_backend};
    Schedule schedule = Schedule::fastest;
    std::uint64_t interval = 0; ///< 0 for the default, or on resuming for the run's own.
    std::uint32_t batch = 0;    ///< 0 to size batches by their time.
    /// Of the file, in bytes, or 0 for any. By default a resumed run keeps its own.
    std::optional<std::uint64_t> max_size;
    ExtraCheckpoints::Limits extra;
    bool writes_files = false;                  ///< Whether those that a design writes reach the disk.
    std::filesystem::path sweep_folder;         ///< If so, each instance of a sweep has a folder there, or else none.
    std::vector<std::filesystem::path> allowed; ///< What the design may reach, beyond what its model may.
    /// What the design calls. It must outlive the run. Without it, the design hears only what the log has.
    HostCode* host_code = nullptr;
};

/// The world outside a run. It is called between batches.
class RunHost : public Observer {
public:
    /// The run is about to start, and nothing has been written yet.
    virtual void prepare(const Model& /*model*/) {}
    /// In their final order.
    virtual void receive(const RingEntries& /*entries*/) {}
    /// Takes the place of that for entries that must be printed now, since host code is about to run and may print too.
    virtual void receive_early(const RingEntries& entries) { receive(entries); }
    /// Whether poll() can still return anything. Batches are short for as long as it can.
    virtual bool is_live() const { return false; }
    /// What has arrived for the input rings. The recorder sets the cycles.
    virtual std::vector<LiveEntry> poll() { return {}; }
    /// The lanes are about to go on, with all that was set. Returns the most cycles that they may before after_step().
    virtual std::uint64_t before_step(Engine& /*engine*/) { return UINT64_MAX; }
    virtual void after_step(Cycle /*now*/) {}
};

struct RunSummary {
    Cycle from;
    Cycle to;
    std::uint32_t instances = 0;
    std::uint64_t instance_cycles = 0;
    double seconds = 0; ///< From the first batch to the last commit.
    bool stopped_early = false;
    std::string size_failure;                ///< Why the file could not be kept within its size, which stops the run.
    std::string engine_failure;              ///< Why the interpreter had nothing to hand over to, which stops it too.
    std::string file_failure;                ///< Why a file of the design could not be written, as does this.
    std::set<std::filesystem::path> outside; ///< The files that it wrote outside the current folder.
    std::vector<EndGroup> endings;           ///< Failures first, and then the earliest first.
    std::vector<std::string> not_flipped;    ///< Injections that the run has not reached.
    std::vector<std::string> unfinished;     ///< Scripts and schedules that have not got to their end.
    std::vector<Identity> identities;        ///< Of all instances, if the options ask for them.
    std::set<Cycle> undone;                  ///< The cycles of flips that settling undid at once.
};

/// One for each row of its table, or else one.
std::uint32_t default_instances(const Model& model);

/// A power of two that depends on these alone. `sparse_bytes` is what an instance has to save of its sparse memories.
std::uint64_t default_interval(const Model& model, std::uint32_t instances, std::uint64_t sparse_bytes = 0);

/// Simulates from cycle 0. The file gets its name only once it holds the first checkpoint.
RunSummary record(const Model& model, const NewRun& run, const RunOptions& options, RunHost& host);

/// Simulates on from the last checkpoint. `file` is the run's, and was opened to write before the run was read.
/// `done_reading` may close the run's own handle, which would keep a file that is thinned out on the disk.
RunSummary resume(const Run& run, File file, const RunOptions& options, RunHost& host,
                  const std::function<void()>& done_reading = {});

} // namespace replay
