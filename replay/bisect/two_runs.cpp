#include "replay/bisect/comparison.hpp"
#include "replay/rerun/timeline.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <map>

namespace replay {
namespace {

const Checkpoint* checkpoint_at(const Run& run, Cycle cycle) {
    const Checkpoint& checkpoint = run.file().checkpoint_before(cycle);
    return checkpoint.cycle == cycle ? &checkpoint : nullptr;
}

/// What a running digest or count has gained, as each of its two words adds up by itself.
std::array<Word, 2> gain(ConstImage before, ConstImage after, std::size_t offset) {
    return {after[offset] - before[offset], after[offset + 1] - before[offset + 1]};
}

class RunComparison {
public:
    RunComparison(const Run& a, const Run& b, const BisectOptions& options, Observer& observer)
        : a_(a), b_(b), options_(options), observer_(observer),
          comparison_(a, b, options, {Side{.backend = options.backend}, Side{.backend = options.backend}}, observer),
          pairing_(comparison_.pairing()), report_(comparison_.report), all_(report_.compared) {
        const Cycle last = std::max(a.file().last_cycle(), b.file().last_cycle());
        if (options.from > last)
            throw Error("--from {} is after both runs' last cycle, {}", options.from.value, last.value);
        report_.compared.from = all_.from = std::clamp(options.from, all_.from, all_.to);
        report_.setup = setup_differences(a, b);
        for (const std::string& glob : pairing_.idle_globs())
            report_.notes.push_back(std::format("--ignore '{}' matches nothing that both sides have.", glob));
        if (last > all_.to && !options.ring_content)
            report_.extent = std::format("up to cycle {}, where {} stops; the other goes on to {}", all_.to.value,
                                         a.file().last_cycle() < last ? 'a' : 'b', last.value);
        shared_.push_back(all_.from);
        const std::vector<Checkpoint>& of_b = b.file().checkpoints();
        for (const Checkpoint& checkpoint : a.file().checkpoints()) {
            if (checkpoint.cycle > all_.from && checkpoint.cycle < all_.to &&
                std::ranges::binary_search(of_b, checkpoint.cycle, {}, &Checkpoint::cycle))
                shared_.push_back(checkpoint.cycle);
        }
        if (a.model().traits().backends_may_differ) cut_at_stretches();
        if (all_.to > all_.from) shared_.push_back(all_.to);
    }

    BisectReport compare() {
        if (options_.ring_content) {
            if (compare_ring_content(pairing_, report_) == 0 && !report_.divergence)
                throw Error("{} and {} have no ring entries to compare", a_.name(), b_.name());
            if (!report_.divergence) qualify_agreement(report_);
            return std::move(report_);
        }
        // Inputs that --only names may differ, which is an answer. That they agree is none.
        if (options_.filter.only.empty()) require_names();
        const std::optional<Window> state = scan_state();
        locate_observable(state.has_value());
        locate_state(state);
        BisectReport report = comparison_.finish(all_.to);
        if (!report.divergence) require_names();
        if (!report.divergence) qualify_agreement(report);
        if (options_.exhaustive && !report.obstacle && report.guarantee != Guarantee::edge &&
            report.guarantee != Guarantee::interval)
            report.guarantee = Guarantee::every_cycle;
        // Trials of initial values mean something only if any backend repeats the recording.
        if (!a_.model().traits().backends_may_differ) find_uninitialised(pairing_, options_, report, observer_);
        return report;
    }

private:
    /// So that one backend has recorded each side of a window.
    void cut_at_stretches() {
        for (const Run* run : {&a_, &b_}) {
            const std::vector<Stretch>& stretches = run->file().stretches();
            for (std::size_t i = 1; i < stretches.size(); ++i) {
                const Cycle from = stretches[i].from;
                const auto place = std::ranges::lower_bound(shared_, from);
                if (stretches[i].backend != stretches[i - 1].backend && from > all_.from && from < all_.to &&
                    (place == shared_.end() || *place != from))
                    shared_.insert(place, from);
            }
        }
    }

    /// Where sound backends may differ, a search shows what the files hold only on those that repeat them. One that
    /// does not repeat itself still shows where it fails to.
    bool can_retrace(const Window& window) {
        if (!a_.model().traits().backends_may_differ) return true;
        // Sides of which one alone poisons differ on any backend.
        const UserKernels* kernels = a_.model().user_kernels();
        if (kernels != nullptr && kernels->flags().poisons != b_.model().user_kernels()->flags().poisons) return true;
        if (window.from < window.to) suspect_backends(window);
        return !report_.obstacle || report_.obstacle->kind == Obstacle::Kind::not_reproducible;
    }

    Window between(Cycle from, Cycle to) const {
        return {.from = from, .to = to, .first_instance = all_.first_instance, .instances = all_.instances};
    }

    /// The shared points from `from` to `to`, which are among them.
    std::span<const Cycle> shared(Cycle from, Cycle to) const {
        return {std::ranges::lower_bound(shared_, from), std::ranges::upper_bound(shared_, to)};
    }

    /// Any two designs may share a clock, an input and a ring that stays empty.
    void require_names() const {
        if (pairing_.has_design_state() || pairing_.matching().outputs > 0 ||
            (pairing_.same_logic() && options_.filter.empty()))
            return;
        const auto is_in_use = [&](const RingPair& ring) {
            return std::ranges::count(ring.numbers, RingPair::absent) == 0 && has_entries(ring);
        };
        if (std::ranges::any_of(pairing_.rings(), is_in_use)) return;
        throw Error("there is nothing to compare: {} and {} have no register, memory, output or ring entry of the same "
                    "name{}",
                    a_.name(), b_.name(), options_.filter.empty() ? "" : " that --only and --ignore leave");
    }

    bool has_entries(const RingPair& ring) const {
        const auto holds_some = [&](int side) {
            const Run& run = pairing_.run(side);
            return any_chunk([&](std::uint64_t first, std::uint32_t count) {
                const Images images = run.images(run.file().last_checkpoint(), first, count);
                for (std::uint32_t i = 0; i < count; ++i) {
                    if (ring.count(side, images[i]) > 0) return true;
                }
                return false;
            });
        };
        return holds_some(0) || holds_some(1);
    }

    void qualify_agreement(BisectReport& report) const {
        require_whole();
        if (a_.model().traits().has_threads && !options_.ring_content) note_threads(report);
        note_gaps(pairing_, [&](const RingPair& ring) { return has_entries(ring); }, report);
    }

    void note_threads(BisectReport& report) const {
        any_instance(all_.to, [&](ConstImage a, ConstImage b) {
            const std::optional<Difference> thread =
                a_.model().explainer()->thread_difference(a, *b_.model().explainer(), b);
            if (!thread) return false;
            const auto& [in_a, in_b] = *thread->texts;
            report.notes.push_back(
                std::format("Only control differs at cycle {}, in {}: {}.", all_.to.value, thread->name,
                            in_a == in_b ? "it " + in_a : std::format("in a it {}, and in b it {}", in_a, in_b)));
            return true;
        });
    }

    void require_whole() const {
        if (all_.from == all_.to)
            throw Error("{} and {} have no whole cycle in common; they only meet at cycle {}", a_.name(), b_.name(),
                        all_.to.value);
        if (a_.file().last_cycle() != b_.file().last_cycle()) {
            const Run* run = a_.file().last_cycle() < b_.file().last_cycle() ? &a_ : &b_;
            if (!run->file().torn_tail().empty())
                throw Error(
                    "{} is cut short at cycle {}, and nothing differs up to there; `replay resume` completes it",
                    run->name(), all_.to.value);
        }
    }

    /// Visits both sides' images of some instances at a time, until the visitor returns true.
    bool any_chunk(const std::function<bool(std::uint64_t first, std::uint32_t count)>& visit) const {
        const std::uint32_t width = comparison_width(pairing_, all_.instances);
        for (std::uint32_t done = 0; done < all_.instances; done += width) {
            if (visit(all_.first_instance + done, std::min(width, all_.instances - done))) return true;
        }
        return false;
    }

    Images images_at(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count) const {
        return seek(run, cycle, first, count, options_.backend, observer_);
    }

    bool any_instance(Cycle cycle, const std::function<bool(ConstImage, ConstImage)>& visit) const {
        return any_chunk([&](std::uint64_t first, std::uint32_t count) {
            const Images a = images_at(a_, cycle, first, count);
            const Images b = images_at(b_, cycle, first, count);
            for (std::uint32_t i = 0; i < count; ++i) {
                if (visit(a[i], b[i])) return true;
            }
            return false;
        });
    }

    /// Whether one of the digests that the files store is equal. Nothing if they cover different things.
    std::optional<bool> equal_digests(Cycle cycle, Digest ImageDigests::* digest) const {
        const Checkpoint* of_a = checkpoint_at(a_, cycle);
        const Checkpoint* of_b = checkpoint_at(b_, cycle);
        if (of_a == nullptr || of_b == nullptr || !pairing_.same_layout() || a_.instances() != all_.instances ||
            b_.instances() != all_.instances)
            return std::nullopt;
        return of_a->digests.*digest == of_b->digests.*digest;
    }

    bool state_differs_at(Cycle cycle) const {
        const std::optional<bool> equal = equal_digests(cycle, &ImageDigests::state);
        if (equal && (*equal || pairing_.digests_tell_state())) return !*equal;
        return any_instance(cycle, [&](ConstImage a, ConstImage b) { return pairing_.state_differs(a, b); });
    }

    /// The window that ends at the first shared point or injection at which state differs. A flip may heal at once.
    std::optional<Window> scan_state() {
        std::map<Cycle, bool> points;
        for (const Cycle cycle : shared_) points[cycle] = true;
        for (const Run* run : {&a_, &b_}) {
            for (const Injection& injection : run->file().inputs().injections) {
                if (injection.cycle > all_.from && injection.cycle < all_.to) points.emplace(injection.cycle, false);
            }
        }
        Cycle from = all_.from;
        for (const auto& [cycle, is_shared] : points) {
            ++report_.points;
            if (state_differs_at(cycle)) return between(from, cycle);
            if (is_shared) from = cycle;
            observer_.progress("comparing checkpoints", static_cast<double>(cycle - all_.from) * all_.instances,
                               static_cast<double>(all_.to - all_.from) * all_.instances);
        }
        return std::nullopt;
    }

    struct Gains {
        bool outputs_differ = false; ///< Among all that the runs have.
        bool others_differ = false;  ///< Matched rings, or endings.
    };

    struct Read {
        Cycle cycle;
        std::uint64_t first;
        std::array<Images, 2> images;
    };

    /// By what the stored histories have gained, so that an earlier difference which was of no account stays so.
    Gains compare_gains(const Window& window) {
        Gains gains;
        std::vector<bool> is_unclear;
        for (const RingPair& ring : pairing_.rings()) is_unclear.push_back(!ring.digest_tells_text);
        if (!equal_histories(window.to)) compare_images(window, gains, is_unclear);
        std::vector<RingPair> unclear;
        for (std::size_t ring = 0; ring < is_unclear.size(); ++ring) {
            if (is_unclear[ring]) unclear.push_back(pairing_.rings()[ring]);
        }
        gains.others_differ = gains.others_differ || first_stored_difference(pairing_, unclear, window);
        return gains;
    }

    /// How an instance has ended is part of the state's digest.
    bool equal_histories(Cycle cycle) const {
        if (!pairing_.same_outputs() || !equal_digests(cycle, &ImageDigests::history).value_or(false)) return false;
        return equal_digests(cycle, &ImageDigests::state).value_or(false) ||
               (checkpoint_at(a_, cycle)->running == all_.instances &&
                checkpoint_at(b_, cycle)->running == all_.instances);
    }

    /// Marks the rings for which it takes the text to tell.
    void compare_images(const Window& window, Gains& gains, std::vector<bool>& is_unclear) {
        any_chunk([&](std::uint64_t first, std::uint32_t count) {
            const auto both_at = [&](Cycle cycle) {
                return std::array{images_at(a_, cycle, first, count), images_at(b_, cycle, first, count)};
            };
            const bool is_held = last_read_ && last_read_->cycle == window.from && last_read_->first == first;
            const std::array before = is_held ? std::move(last_read_->images) : both_at(window.from);
            const auto& after = last_read_.emplace(window.to, first, both_at(window.to)).images;
            for (std::uint32_t i = 0; i < count; ++i) {
                const auto differ = [&](std::size_t in_a, std::size_t in_b) {
                    return gain(before[0][i], after[0][i], in_a) != gain(before[1][i], after[1][i], in_b);
                };
                gains.outputs_differ |= differ(image_word::outputs_digest, image_word::outputs_digest);
                gains.others_differ |=
                    status_of(after[0][i]) != status_of(after[1][i]) || cycle_of(after[0][i]) != cycle_of(after[1][i]);
                for (std::size_t ring = 0; ring < is_unclear.size(); ++ring) {
                    const auto [a, b] = pairing_.rings()[ring].numbers;
                    const bool is_absent = a == RingPair::absent || b == RingPair::absent;
                    if (!is_absent && !differ(image_word::ring_digest(a), image_word::ring_digest(b))) continue;
                    is_unclear[ring] = !pairing_.same_logic();
                    gains.others_differ |= pairing_.same_logic();
                }
            }
            return gains.others_differ && gains.outputs_differ;
        });
    }

    void locate_observable(bool state_differs) {
        // Where the stored digest covers other outputs than those compared, only re-execution can tell.
        const bool sweeps = pairing_.has_outputs() && !pairing_.takes_all_outputs();
        std::optional<Cycle> unknown_from;
        for (std::size_t i = 1; i < shared_.size(); ++i) {
            const Window window = between(shared_[i - 1], shared_[i]);
            const Gains gains = compare_gains(window);
            if (sweeps && !unknown_from && (gains.outputs_differ || !pairing_.same_outputs()))
                unknown_from = window.from;
            if (!gains.others_differ && !(gains.outputs_differ && pairing_.takes_all_outputs())) continue;
            if (unknown_from && comparison_.find_first(Sought::history, shared(*unknown_from, window.from))) return;
            unknown_from.reset();
            if (can_retrace(window) && comparison_.find_observable(window, true)) return;
            if (suspect_backends(window) && comparison_.find_observable(window, true)) return;
            if (!report_.obstacle) continue;
            report_.observed_to = window.from;
            unexplained_ = window;
            return;
        }
        if (unknown_from && comparison_.find_first(Sought::history, shared(*unknown_from, all_.to))) return;
        if (pairing_.same_logic() && !state_differs && pairing_.takes_all_state()) return;
        any_instance(all_.to, [&](ConstImage a, ConstImage b) { return comparison_.take_outputs(all_.to, a, b); });
    }

    void locate_state(std::optional<Window> state) {
        const Cycle clear_to = state ? state->from : all_.to;
        if (options_.exhaustive && (options_.tolerance || pairing_.has_undigested_state())) {
            for (std::size_t i = 1; i < shared_.size() && shared_[i] <= clear_to; ++i) {
                const Window window = between(shared_[i - 1], shared_[i]);
                if (can_retrace(window) && comparison_.find_state(window)) return;
            }
        } else if (options_.exhaustive && pairing_.has_state()) {
            if (comparison_.find_first(Sought::every_cycle, shared(all_.from, clear_to))) return;
        } else if (report_.observable && report_.observable->cycle < clear_to) {
            // State may differ and heal in an interval whose end shows it in history alone.
            const auto end = std::ranges::upper_bound(shared_, report_.observable->cycle);
            if (comparison_.find_state(between(*std::prev(end), *end))) return;
        }
        if (state && can_retrace(*state) && comparison_.find_state(*state, true)) return;
        if (state && state->from < state->to && suspect_backends(*state) && comparison_.find_state(*state, true))
            return;
        if (state && state->from < state->to && a_.model().traits().backends_may_differ)
            comparison_.take_nondeterministic(0, a_.file().stretch_of(state->from).backend, state->from);
        if (!state) state = unexplained_;
        if (!state) return;
        const bool found = any_instance(state->to, [&](ConstImage a, ConstImage b) {
            const bool differs = pairing_.state_differs(a, b);
            if (differs) comparison_.take_state(*state, a, b);
            return differs;
        });
        const auto take_first = [&](ConstImage a, ConstImage b) {
            comparison_.take_state(*state, a, b);
            return true;
        };
        if (!found) any_instance(state->to, take_first);
    }

    /// The first of a run's own intervals within the window that a side does not repeat.
    std::optional<Window> first_unrepeated(const Run& run, const Window& window, const Side& side) const {
        const std::vector<Checkpoint>& checkpoints = run.file().checkpoints();
        auto next = std::ranges::upper_bound(checkpoints, window.from, {}, &Checkpoint::cycle);
        for (; next != checkpoints.end() && std::prev(next)->cycle < window.to; ++next) {
            const Window interval = between(std::prev(next)->cycle, next->cycle);
            if (!repeats(run, interval, side)) return interval;
        }
        return std::nullopt;
    }

    /// When re-execution shows no difference where the files do, it may be the recordings' own backends that disagree.
    /// Returns whether there are now other sides to try.
    bool suspect_backends(const Window& window) {
        if (report_.obstacle) return false;
        Sides sides = comparison_.sides();
        bool changed = false;
        for (const int index : {0, 1}) {
            const Run& run = pairing_.run(index);
            Side& side = sides.at(index);
            side.backend = resolve_backend(run.model(), side.backend,
                                           {.lanes = all_.instances,
                                            .cycles = window.to - window.from,
                                            .recorded_on = run.file().stretch_of(window.from).backend},
                                           observer_);
            const std::optional<Window> interval = first_unrepeated(run, window, side);
            if (!interval) continue;
            const std::variant<Side, Obstacle> found = find_recording_side(run, *interval, side.backend, report_);
            if (const auto* obstacle = std::get_if<Obstacle>(&found)) {
                report_.obstacle = *obstacle;
                report_.obstacle->side = index == 0 ? 'a' : 'b';
                return false;
            }
            side = std::get<Side>(found);
            changed = true;
        }
        if (changed) comparison_.suspect(sides);
        return changed;
    }

    const Run& a_;
    const Run& b_;
    const BisectOptions& options_;
    Observer& observer_;
    Comparison comparison_;
    const Pairing& pairing_;
    BisectReport& report_;
    Window all_;

    std::vector<Cycle> shared_;         ///< The checkpoints that both runs have, and the ends of the overlap.
    std::optional<Read> last_read_;     ///< The end of one window is the start of the next.
    std::optional<Window> unexplained_; ///< Where the histories part, if no re-execution here shows that.
};

} // namespace

BisectReport bisect(const Run& a, const Run& b, const BisectOptions& options, Observer& observer) {
    const Spilling spilling(std::max(a.state_bytes(), b.state_bytes()));
    return RunComparison(a, b, options, observer).compare();
}

} // namespace replay
