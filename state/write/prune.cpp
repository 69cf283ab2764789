#include "state/write/prune.hpp"

#include "state/file/run_index.hpp"
#include "state/write/run_copier.hpp"
#include "support/text/numbers.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace replay {
namespace {

/// The spacing of the coarsest grid that a checkpoint serves. The grids are the multiples of the interval times a power
/// of two, so two runs that are thinned apart keep cycles in common. One that is on none stands in for the roundest
/// cycle since the checkpoint before, and never counts as much as one that is.
double spacing_of(Cycle cycle, Cycle before, std::uint64_t interval) {
    if (cycle.value % interval == 0)
        return std::ldexp(static_cast<double>(interval), std::countr_zero(cycle.value / interval));
    return std::min(static_cast<double>(std::bit_floor(cycle.value ^ before.value)), static_cast<double>(interval) / 2);
}

/// Decides which checkpoints go first, and writes the run without them.
class Thinner {
public:
    Thinner(const RunReader& run, const std::shared_ptr<const Layout>& layout, const PruneRequest& request)
        : run_(run), layout_(layout), request_(request) {
        // Spacing then grows as the square root of age: dense at the end, and at worst about twice an even spread.
        std::vector<double> worth;
        Cycle before;
        run.for_each_checkpoint([&](const Checkpoint& checkpoint) {
            if (is_fixed(checkpoint.cycle)) return;
            const Stretch& stretch = run.stretch_of(checkpoint.cycle - 1);
            const double age = static_cast<double>(run.last_cycle() - checkpoint.cycle);
            worth.push_back(spacing_of(checkpoint.cycle, before, stretch.interval) / std::sqrt(age));
            before = checkpoint.cycle;
        });
        order_.resize(worth.size());
        std::iota(order_.begin(), order_.end(), 0);
        std::ranges::stable_sort(order_, std::greater(), [&](std::size_t index) { return worth[index]; });
    }

    /// The checkpoints that may go.
    std::size_t choices() const { return order_.size(); }

    struct Attempt {
        std::optional<Pruned> result; ///< Nothing if it passed the limit.
        double reached = 1;           ///< The part of the checkpoints that was written by then.
    };
    /// Keeps that many of the choices.
    Attempt write(std::size_t count, std::uint64_t limit) const {
        std::vector<bool> keep(order_.size());
        for (std::size_t i = 0; i < count; ++i) keep[order_[i]] = true;
        Pruned pruned{.draft = request_.make_draft()};
        try {
            copy(keep, limit, pruned);
        } catch (const TooLarge&) {
            return {.reached = static_cast<double>(pruned.checkpoints) / static_cast<double>(count + 2)};
        }
        return {.result = std::move(pruned)};
    }

    /// Keeps all but those of these cycles, which are in order.
    Pruned write_without(std::span<const Cycle> cycles) const {
        std::vector<bool> keep;
        run_.for_each_checkpoint([&](const Checkpoint& checkpoint) {
            if (!is_fixed(checkpoint.cycle)) keep.push_back(!std::ranges::binary_search(cycles, checkpoint.cycle));
        });
        Pruned pruned{.draft = request_.make_draft()};
        copy(keep, UINT64_MAX, pruned);
        return pruned;
    }

private:
    struct TooLarge : std::exception {};

    bool is_fixed(Cycle cycle) const {
        // A run that ends within the cycle after a checkpoint takes its last cycle from that one.
        return cycle == run_.first_cycle() || cycle == run_.last_cycle() ||
               (run_.last_checkpoint().running == 0 && cycle + 1 == run_.last_cycle());
    }

    void copy(const std::vector<bool>& keep, std::uint64_t limit, Pruned& pruned) const {
        RunCopier copier(run_, layout_, pruned.draft);
        const auto check_size = [&] {
            if (pruned.draft.size() > limit) throw TooLarge();
        };
        std::size_t choice = 0;
        Cycle before = run_.first_cycle();
        run_.for_each_checkpoint([&](const Checkpoint& checkpoint) {
            ++pruned.checkpoints_before;
            if (request_.progress) {
                request_.progress(static_cast<double>(checkpoint.cycle - run_.first_cycle()),
                                  static_cast<double>(run_.last_cycle() - run_.first_cycle()));
            }
            copier.copy_interval(checkpoint);
            if (!is_fixed(checkpoint.cycle) && !keep[choice++]) return;
            copier.copy_events(checkpoint.cycle);
            copier.copy_images(checkpoint);
            copier.commit_now_and_then();
            ++pruned.checkpoints;
            pruned.longest_interval = std::max(pruned.longest_interval, checkpoint.cycle - before);
            before = checkpoint.cycle;
            check_size();
        });
        copier.writer().commit_twice();
        check_size();
    }

    const RunReader& run_;
    const std::shared_ptr<const Layout>& layout_;
    const PruneRequest& request_;
    std::vector<std::size_t> order_; ///< Of the choices, the most worth keeping first.
};

/// The writer hashed the images anew, so this shows that it was given those that were recorded. All else
/// must at least be readable, since the old file is about to go.
Pruned checked(Pruned pruned, const RunReader& run) {
    const RunReader copy(pruned.draft.duplicate());
    run.for_each_checkpoint([&, kept = copy.checkpoints().begin()](const Checkpoint& checkpoint) mutable {
        if (checkpoint.cycle < kept->cycle && checkpoint.cycle != run.last_cycle()) return;
        if (checkpoint.cycle != kept->cycle || checkpoint.digests != kept->digests)
            run.report_damage(
                std::format("the checkpoint at cycle {} does not match its digest", checkpoint.cycle.value));
        if (kept + 1 != copy.checkpoints().end()) ++kept;
    });
    copy.stored_model();
    for (const Checkpoint& checkpoint : copy.checkpoints()) {
        copy.for_each_entry(checkpoint, [](const RingEntry&) {});
        copy.tables(checkpoint);
    }
    return pruned;
}

} // namespace

Pruned prune(const RunReader& run, const std::shared_ptr<const Layout>& layout, const PruneRequest& request) {
    run.require_droppable_tail();
    const Thinner thinner(run, layout, request);
    const auto fewest = [&] { return thinner.write(0, UINT64_MAX).result.value(); };
    const std::uint64_t least = fewest().draft.size();
    if (least > request.max_size)
        throw Error("{} cannot be kept within {}: its design, its logs and its first and last checkpoint alone take {}",
                    run.path().string(), size_text(request.max_size), size_text(least));

    // What a checkpoint costs depends on which others are kept, so only writing them tells.
    const auto beyond_least = [&](std::uint64_t size) {
        return static_cast<double>(std::max(size, least + 1) - least);
    };
    const double room = request.fill * static_cast<double>(request.max_size - least);
    const std::uint64_t limit = std::min(request.max_size, least + static_cast<std::uint64_t>(room));
    std::size_t most = thinner.choices();
    const auto scaled = [&](std::size_t count, double factor) {
        return static_cast<std::size_t>(std::min(static_cast<double>(most), static_cast<double>(count) * factor));
    };
    std::size_t count = scaled(most, 0.9 * room / beyond_least(run.index().last_commit().end()));
    for (int attempt = 0; count > 0; ++attempt) {
        Thinner::Attempt tried = thinner.write(count, limit);
        if (!tried.result) {
            most = count - 1;
            count = scaled(count, std::clamp(0.85 * tried.reached, 0.25, attempt < 3 ? 0.85 : 0.5));
            continue;
        }
        const double used = beyond_least(tried.result->draft.size()) / room;
        const std::size_t more = scaled(count, 0.9 / used);
        if (used > 0.6 || more <= count || attempt >= 2) return checked(std::move(*tried.result), run);
        count = more;
    }
    return checked(fewest(), run);
}

File drop_checkpoints(const File& file, const std::shared_ptr<const Layout>& layout, std::span<const Cycle> cycles,
                      const PruneProgress& progress) {
    const RunReader run(file.duplicate());
    const PruneRequest request{.make_draft = [&] { return File::create_replacement(file); }, .progress = progress};
    Pruned pruned = checked(Thinner(run, layout, request).write_without(cycles), run);
    pruned.draft.publish();
    return std::move(pruned.draft);
}

SizeBudget::SizeBudget(File file, std::uint64_t max_size, std::shared_ptr<const Layout> layout)
    : file_(std::move(file)), max_size_(max_size), layout_(std::move(layout)), measured_size_(file_.size()) {}

bool SizeBudget::is_due() { return ++checkpoints_since_ >= checkpoints_planned_ || file_.size() > max_size_; }

bool SizeBudget::is_full(bool more) {
    const std::uint64_t size = file_.size();
    const std::uint64_t grown = size - std::min(size, measured_size_);
    const std::uint64_t each = checkpoints_since_ == 0 ? 1 : grown / checkpoints_since_ + 1;
    const std::uint64_t room = max_size_ - std::min(size, max_size_);
    // Halfway to the limit, unless the rate is known from too few.
    checkpoints_planned_ = std::clamp<std::uint64_t>(room / each / 2, 1, 4 * checkpoints_since_ + 1);
    checkpoints_since_ = 0;
    measured_size_ = size;
    // A checkpoint with a commit of its own takes more than its share of one.
    constexpr std::uint64_t one_commit = 1024;
    return size > max_size_ || (more && room < each + one_commit);
}

void SizeBudget::thin(const PruneProgress& progress) {
    const RunReader run(file_.duplicate());
    Pruned pruned = prune(run, layout_,
                          {.max_size = max_size_,
                           .fill = 0.5,
                           .make_draft = [&] { return File::create_replacement(file_); },
                           .progress = progress});
    pruned.draft.publish();
    file_ = std::move(pruned.draft);
    measured_size_ = file_.size();
}

} // namespace replay
