#include "replay/rerun/verify.hpp"

#include "replay/rerun/intervals.hpp"
#include "replay/run/shares.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <utility>
#include <xxhash.h>

namespace replay {
namespace {

/// Chains an entry into the hash of those of its job.
void hash_entry(const RingEntry& entry, std::uint64_t& hash) {
    const std::array<std::uint64_t, 3> head{hash, entry.cycle.value, entry.site};
    hash = XXH3_64bits_withSeed(entry.payload.data(), entry.payload.size_bytes(), XXH3_64bits(&head, sizeof head));
}

/// Calls `visit(index)` for each image, on as many cores as their size repays.
template <typename Visit>
void for_each_image(const Images& images, const Visit& visit) {
    const std::size_t share = images_within(images.layout(), std::size_t{1} << 20, images.size());
    parallel_for((images.size() + share - 1) / share, usable_cores(), [&](std::size_t part, unsigned) {
        for (std::size_t i = part * share; i < std::min((part + 1) * share, images.size()); ++i) visit(i);
    });
}

class Verifier {
public:
    Verifier(const Run& run, const VerifyOptions& options, Observer& observer)
        : run_(run), checkpoints_(run.file().checkpoints()), options_(options), observer_(observer) {}

    Verification verify() {
        const Share share = share_of(checkpoints_.size() - 1, options_.shard);
        result_.from = checkpoints_[share.first].cycle;
        result_.to = checkpoints_[share.end].cycle;
        if (options_.shard.index == 0) check_first_checkpoint();
        // Intervals that one backend may re-execute share their cohorts.
        for (std::size_t first = share.first, end = first; first < share.end && !result_.mismatch; first = end) {
            const std::string backend = recorder(first);
            while (end < share.end && recorder(end) == backend) ++end;
            verify_intervals(first, end);
        }
        return std::move(result_);
    }

private:
    /// Empty if it has no bearing on the choice of a backend.
    std::string recorder(std::size_t interval) const {
        return options_.second_opinion || run_.model().traits().backends_may_differ
                   ? run_.file().stretch_of(checkpoints_[interval].cycle).backend
                   : "";
    }

    void verify_intervals(std::size_t first, std::size_t end) {
        const Intervals intervals = intervals_between(run_, first, end);
        Workload work = intervals.workload(run_);
        (options_.second_opinion ? work.other_than : work.recorded_on) = recorder(first);
        backend_ = resolve_backend(run_.model(), options_.backend, work, observer_);
        if (std::ranges::count(result_.backends, backend_) == 0) result_.backends.push_back(backend_);

        const std::uint32_t width = intervals.cohort_width(
            run_, std::min(run_.model().executor().filling_lanes(backend_), options_.most_lanes));
        Cohorts cohorts(run_, intervals, {.engine = {.backend = backend_, .lanes = width}, .with_ends = true});
        for (std::uint64_t job = 0; job < intervals.jobs() && !result_.mismatch;) job += verify_cohort(cohorts, job);
    }

    std::uint32_t verify_cohort(Cohorts& cohorts, std::uint64_t first) {
        const Intervals& intervals = cohorts.intervals();
        std::vector<std::uint64_t> entry_hashes(cohorts.load(first));
        cohorts.advance([&](std::uint64_t cycles, const RingEntries& entries) {
            for (std::size_t i = 0; i < entries.size(); ++i) {
                const RingEntry entry = entries[i];
                // A faulty engine may get even the cycle wrong. Its job then lacks the entry.
                const std::uint64_t lane = intervals.job_of(entry.cycle, entry.instance) - first;
                if (lane < entry_hashes.size()) hash_entry(entry, entry_hashes[lane]);
            }
            done_ += static_cast<double>(cycles);
            observer_.progress("re-executing", done_,
                               static_cast<double>(result_.to - result_.from) * run_.instances());
        });

        cohorts.for_each_end([&](std::uint32_t lane, const Images& recorded) {
            if (result_.mismatch) return;
            const Images computed = cohorts.engine().capture(Lane{lane}, static_cast<std::uint32_t>(recorded.size()));
            std::vector<std::vector<std::uint64_t>> pages(recorded.size()); // Empty if the images differ.
            for_each_image(recorded, [&](std::size_t i) {
                if (same_image(recorded[i], computed[i])) pages[i] = page_digests(run_.layout(), recorded[i]);
            });
            for (std::size_t i = 0; i < recorded.size() && !result_.mismatch; ++i) {
                const Job job = intervals.job(first + lane + i);
                if (recorded_entry_hash(job) == entry_hashes[lane + i] && !pages[i].empty())
                    accept(job, recorded[i], pages[i]);
                else
                    reject(job, recorded[i], computed[i]);
            }
        });
        return static_cast<std::uint32_t>(entry_hashes.size());
    }

    /// Jobs must come in order. An interval's entries are read once, however many cohorts its instances take.
    std::uint64_t recorded_entry_hash(const Job& job) {
        if (job.instance == run_.first_instance()) {
            recorded_hashes_.assign(run_.instances(), 0);
            run_.file().for_each_entry(run_.file().checkpoint_before(job.to), [&](const RingEntry& entry) {
                const std::uint64_t index = entry.instance - run_.first_instance();
                if (entry.cycle < job.from || entry.cycle >= job.to || index >= run_.instances())
                    run_.file().report_damage(
                        std::format("a ring entry before cycle {} is out of place", job.to.value));
                hash_entry(entry, recorded_hashes_[index]);
            });
        }
        return recorded_hashes_[job.instance - run_.first_instance()];
    }

    void accept(const Job& job, ConstImage image, std::span<const std::uint64_t> pages) {
        digests_.add(run_.layout(), image, pages);
        if (job.instance + 1 != run_.first_instance() + run_.instances()) return;
        check_digests(run_.file().checkpoint_before(job.to));
        ++result_.intervals;
    }

    void reject(const Job& job, ConstImage recorded, ConstImage computed) {
        result_.mismatch = Mismatch{.from = job.from,
                                    .to = job.to,
                                    .backend = backend_,
                                    .instance = job.instance,
                                    .recorded = OwnedImage(recorded),
                                    .computed = OwnedImage(computed)};
    }

    void check_first_checkpoint() {
        for_each_chunk(run_, run_.instances(), [&](std::uint32_t first, std::uint32_t count) {
            const Images images = run_.images(checkpoints_.front(), run_.first_instance() + first, count);
            std::vector<std::vector<std::uint64_t>> pages(count);
            for_each_image(images, [&](std::size_t i) { pages[i] = page_digests(run_.layout(), images[i]); });
            for (std::uint32_t i = 0; i < count; ++i) digests_.add(run_.layout(), images[i], pages[i]);
        });
        check_digests(checkpoints_.front());
    }

    void check_digests(const Checkpoint& checkpoint) {
        if (std::exchange(digests_, {}) != checkpoint.digests)
            run_.file().report_damage(
                std::format("the checkpoint at cycle {} does not match its digest", checkpoint.cycle.value));
    }

    const Run& run_;
    const std::vector<Checkpoint>& checkpoints_;
    const VerifyOptions& options_;
    Observer& observer_;
    std::string backend_;
    std::vector<std::uint64_t> recorded_hashes_; ///< Of each instance's entries, in the interval being compared.
    ImageDigests digests_;
    double done_ = 0;
    Verification result_;
};

} // namespace

Verification verify(const Run& run, const VerifyOptions& options, Observer& observer) {
    return Verifier(run, options, observer).verify();
}

} // namespace replay
