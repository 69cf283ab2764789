#include "replay/verify.hpp"

#include "replay/lanes.hpp"

#include <array>
#include <format>
#include <utility>
#include <xxhash.h>

namespace replay {
namespace {

constexpr std::size_t wave_bytes = std::size_t{512} << 20;

/// One instance over one interval is a job. Jobs are numbered by interval, and within that by instance.
struct Jobs {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
};

class Verifier {
public:
    Verifier(const Run& run, const VerifyOptions& options, Observer& observer)
        : run_(run), checkpoints_(run.file().checkpoints()), options_(options), observer_(observer) {}

    Verification verify() {
        check_first_checkpoint();
        // Intervals that one backend may re-execute share their waves.
        for (std::size_t first = 0, end = 0; first + 1 < checkpoints_.size() && !result_.mismatch; first = end) {
            while (end + 1 < checkpoints_.size() && avoided(end) == avoided(first)) ++end;
            verify_intervals(first, end);
        }
        return std::move(result_);
    }

private:
    std::string avoided(std::size_t interval) const {
        return options_.second_opinion ? run_.file().stretch_of(checkpoints_[interval].cycle).backend : "";
    }

    void verify_intervals(std::size_t first, std::size_t end) {
        const Jobs all{.first = first * run_.instances(), .end = end * run_.instances()};
        const std::uint64_t count = all.end - all.first;
        const std::uint32_t most = images_within(run_.layout(), wave_bytes, options_.most_lanes);
        const std::uint64_t waves = (count + most - 1) / most;
        const auto width = static_cast<std::uint32_t>((count + waves - 1) / waves);
        const std::uint64_t mean_length = (checkpoints_[end].cycle - checkpoints_[first].cycle) / (end - first);
        backend_ =
            resolve_backend(run_.model(), options_.backend,
                            {.lanes = width, .cycles = mean_length * waves, .other_than = avoided(first)}, observer_);
        if (std::ranges::count(result_.backends, backend_) == 0) result_.backends.push_back(backend_);

        Lanes lanes(run_, {.backend = backend_, .lanes = width});
        std::uint64_t size = options_.second_opinion ? std::min(width, 16U) : width;
        for (std::uint64_t job = all.first; job < all.end && !result_.mismatch; job = wave_.end) {
            wave_ = {.first = job, .end = std::min(job + size, all.end)};
            verify_wave(lanes);
            size = std::min<std::uint64_t>(size * 16, width);
        }
    }

    /// Calls `visit(lane, images)` with the stored images, of the start or the end of each job, a chunk at a time.
    template <typename Visit>
    void read_wave(std::size_t checkpoints_ahead, const Visit& visit) const {
        const auto lanes = static_cast<std::uint32_t>(wave_.end - wave_.first);
        for_each_chunk(run_.layout(), lanes, [&](std::uint32_t first, std::uint32_t count) {
            Images chunk(run_.model().layout(), count);
            for (std::uint32_t done = 0; done < count;) {
                const std::uint64_t job = wave_.first + first + done;
                const auto index = static_cast<std::uint32_t>(job % run_.instances());
                const std::uint32_t size = std::min(run_.instances() - index, count - done);
                const Images part = run_.images(checkpoints_[job / run_.instances() + checkpoints_ahead],
                                                run_.first_instance() + index, size);
                std::ranges::copy(part.words(), chunk.words().subspan(done * run_.layout().words()).begin());
                done += size;
            }
            visit(first, chunk);
        });
    }

    void verify_wave(Lanes& lanes) {
        read_wave(0, [&](std::uint32_t lane, const Images& images) { lanes.engine().load(images, Lane{lane}); });
        std::vector<Lanes::Leg> legs;
        for (std::uint64_t job = wave_.first; job < wave_.end; ++job) {
            const std::size_t interval = job / run_.instances();
            legs.push_back({.from = checkpoints_[interval].cycle, .to = checkpoints_[interval + 1].cycle});
        }
        std::vector<std::uint64_t> computed_entries(legs.size());
        lanes.advance(legs, [&](std::uint64_t cycles, const RingEntries& entries) {
            for (std::size_t i = 0; i < entries.size(); ++i) hash_entry(entries[i], computed_entries);
            done_ += static_cast<double>(cycles);
            observer_.progress("re-executing", done_,
                               static_cast<double>(run_.file().last_cycle() - run_.file().first_cycle()) *
                                   run_.instances());
        });

        const std::vector<std::uint64_t> recorded_entries = hash_recorded_entries();
        read_wave(1, [&](std::uint32_t first, const Images& recorded) {
            const Images computed = lanes.engine().capture(Lane{first}, static_cast<std::uint32_t>(recorded.size()));
            for (std::size_t i = 0; i < recorded.size() && !result_.mismatch; ++i) {
                const std::size_t lane = first + i;
                compare(wave_.first + lane, recorded[i], computed[i], recorded_entries[lane] == computed_entries[lane]);
            }
        });
    }

    std::vector<std::uint64_t> hash_recorded_entries() const {
        std::vector<std::uint64_t> hashes(wave_.end - wave_.first);
        for (std::size_t interval = wave_.first / run_.instances(); interval * run_.instances() < wave_.end;
             ++interval) {
            const Checkpoint& end = checkpoints_[interval + 1];
            run_.file().for_each_entry(end, [&](const RingEntry& entry) {
                if (entry.cycle < checkpoints_[interval].cycle || entry.cycle >= end.cycle ||
                    entry.instance - run_.first_instance() >= run_.instances())
                    run_.file().report_damage(
                        std::format("a ring entry before cycle {} is out of place", end.cycle.value));
                hash_entry(entry, hashes);
            });
        }
        return hashes;
    }

    /// Chains an entry into the hash of its job, if that is in the wave.
    void hash_entry(const RingEntry& entry, std::vector<std::uint64_t>& hashes) const {
        const auto interval =
            static_cast<std::size_t>(&run_.file().checkpoint_before(entry.cycle) - checkpoints_.data());
        const std::uint64_t job = interval * run_.instances() + (entry.instance - run_.first_instance());
        if (job < wave_.first || job >= wave_.end) return;
        std::uint64_t& hash = hashes[job - wave_.first];
        const std::array<std::uint64_t, 3> head{hash, entry.cycle.value, entry.site};
        hash = XXH3_64bits_withSeed(entry.payload.data(), entry.payload.size_bytes(), XXH3_64bits(&head, sizeof head));
    }

    void compare(std::uint64_t job, ConstImage recorded, ConstImage computed, bool entries_equal) {
        const std::size_t interval = job / run_.instances();
        if (!entries_equal || !std::ranges::equal(recorded, computed)) {
            result_.mismatch = Mismatch{.from = checkpoints_[interval].cycle,
                                        .to = checkpoints_[interval + 1].cycle,
                                        .backend = backend_,
                                        .instance = instance_of(recorded),
                                        .recorded = {recorded.begin(), recorded.end()},
                                        .computed = {computed.begin(), computed.end()}};
            return;
        }
        add_to_digests(recorded);
        if ((job + 1) % run_.instances() != 0) return;
        check_digests(checkpoints_[interval + 1]);
        ++result_.intervals;
    }

    void check_first_checkpoint() {
        for_each_chunk(run_.layout(), run_.instances(), [&](std::uint32_t first, std::uint32_t count) {
            const Images images = run_.images(checkpoints_.front(), run_.first_instance() + first, count);
            for (std::uint32_t i = 0; i < count; ++i) add_to_digests(images[i]);
        });
        check_digests(checkpoints_.front());
    }

    void add_to_digests(ConstImage image) { digests_.add(run_.layout(), image, page_digests(run_.layout(), image)); }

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
    Jobs wave_;
    ImageDigests digests_;
    double done_ = 0;
    Verification result_;
};

} // namespace

Verification verify(const Run& run, const VerifyOptions& options, Observer& observer) {
    return Verifier(run, options, observer).verify();
}

} // namespace replay
