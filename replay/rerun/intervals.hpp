// The intervals of a run as lanes: each starts from its own checkpoint, so all of them can be re-executed at once.
#pragma once

#include "replay/rerun/lanes.hpp"

namespace replay {

/// One instance over one interval.
struct Job {
    std::size_t interval = 0;
    std::uint64_t instance = 0; ///< The global number.
    Cycle from;
    Cycle to;
};

/// A part of a run, cut into numbered jobs.
struct Intervals {
    /// At least one, in rising order. The run has a checkpoint at each but the last; it may have others between them.
    std::vector<Cycle> bounds;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
    /// Jobs are numbered by interval and within that by instance, or if this is set the other way round.
    bool by_instance = false;

    std::size_t size() const { return bounds.size() - 1; }
    std::uint64_t jobs() const { return std::uint64_t{instances} * size(); }
    Job job(std::uint64_t number) const;
    /// The number of the job that simulates this cycle.
    std::uint64_t job_of(Cycle cycle, std::uint64_t instance) const;
    /// For choosing a backend. There must be a job.
    Workload workload(const Run& run) const;
    /// The lanes of an engine that does the jobs in cohorts of at most `most`, or fewer if the run's images are large.
    std::uint32_t cohort_width(const Run& run, std::uint32_t most) const;
};

/// Every instance from checkpoint number `first` to checkpoint number `last`.
Intervals intervals_between(const Run& run, std::size_t first, std::size_t last);

/// An engine that takes consecutive jobs as its lanes, a cohort at a time. The checkpoints for the next cohort are read
/// on other threads, from before the engine starts. Any cohort may follow any other, but rising order is the quickest.
class Cohorts {
public:
    struct Options {
        EngineOptions engine; ///< For `lanes`, see Intervals::cohort_width() and Executor::filling_lanes().
        /// Whether for_each_end() will be called. It needs a checkpoint at the last bound, and jobs by interval.
        bool with_ends = false;
        const Model* model = nullptr; ///< In place of the run's own. Its images may have more words, which start as 0.
    };
    Cohorts(const Run& run, Intervals intervals, const Options& options);
    ~Cohorts();

    const Intervals& intervals() const { return intervals_; }
    Lanes& lanes() { return lanes_; }
    Engine& engine() { return lanes_.engine(); }

    /// Puts the jobs from `first` on into the lanes from 0 on: as many as there are, or fit, but at most `most`.
    /// Returns how many.
    std::uint32_t load(std::uint64_t first, std::uint32_t most = UINT32_MAX);
    /// Takes each lane from the start of its job to the end, with the run's inputs and injections.
    void advance(const Lanes::OnBatch& on_batch = {});

    /// Visits the images that the file holds for the ends of the cohort's jobs, in order, some lanes at a time.
    using Visit = std::function<void(std::uint32_t first_lane, const Images& images)>;
    void for_each_end(const Visit& visit);

private:
    class Stored;
    /// Returns `run`, so that it can come before the engine is made.
    const Run& start_reading(const Run& run, const Options& options);

    Intervals intervals_;
    bool ends_are_starts_; ///< Whether an image stays in memory from one use to the other.
    std::shared_ptr<Stored> starts_;
    std::shared_ptr<Stored> ends_;
    Lanes lanes_;
    std::uint64_t first_ = 0;
    std::uint32_t count_ = 0;
};

} // namespace replay
