#include "replay/edit/repair.hpp"

#include "replay/rerun/lanes.hpp"
#include "runtime/batches.hpp"
#include "state/salvage/salvage.hpp"
#include "state/write/run_copier.hpp"

namespace replay {
namespace {

/// Gives the images of `count` instances, from the `first` of the file.
using ImageSource = std::function<Images(std::uint32_t first, std::uint32_t count)>;

class Repairer {
public:
    Repairer(const Run& run, Salvage& salvage, File& draft, const std::string& backend, Observer& observer)
        : run_(run), file_(run.file()), salvage_(salvage), draft_(draft), backend_(backend), observer_(observer),
          copier_(std::make_unique<RunCopier>(file_, run.model().layout(), draft)),
          trusted_until_(salvage.inputs_whole_until()) {}

    Repair repair() {
        const std::vector<Checkpoint>& checkpoints = file_.checkpoints();
        auto next = checkpoints.begin();
        while (next != checkpoints.end() && !start_at(*next)) ++next;
        if (next == checkpoints.end())
            throw Error("{} cannot be repaired: its first checkpoint is damaged and cannot be made again, and no later "
                        "one is whole",
                        run_.name());
        if (next != checkpoints.begin()) {
            result_.losses.push_back(std::format("cycles {} to {} and their logs: the first checkpoint is damaged, and "
                                                 "there is none before it to re-execute from",
                                                 file_.first_cycle().value, next->cycle.value - 1));
        }
        result_.first = next->cycle;
        for (++next; next != checkpoints.end(); ++next) {
            if (!go_on_to(*next, *std::prev(next))) {
                note_lost_stretches();
                return std::move(result_);
            }
        }
        copier_->writer().commit_twice();
        note_lost_stretches();
        if (salvage_.inputs_lost() > 0) {
            result_.losses.push_back(std::format("{} {}", salvage_.inputs_lost(),
                                                 run_.live_input().empty()
                                                     ? "values that a testbench set, which no checkpoint shows"
                                                     : "bytes of live input, which the design had not read yet"));
        }
        if (salvage_.ends_in_gap()) {
            result_.losses.push_back(std::format("any cycles after {}: nothing that is left says where the run ended",
                                                 file_.last_cycle().value));
        }
        return std::move(result_);
    }

private:
    void note_lost_stretches() {
        constexpr std::string_view settings = "the interval, the size budget and the backend";
        for (const Salvage::LostStretches& lost : salvage_.lost_stretches()) {
            if (lost.from >= result_.last && result_.last < file_.last_cycle()) continue; // Its cycles are lost too.
            result_.losses.push_back(
                std::format("{} that `resume` set between cycles {} and {}: the earlier ones stand in, and "
                            "`resume` takes --every and --max-size",
                            settings, lost.from.value, lost.to.value));
        }
        if (salvage_.may_lack_stretches()) {
            result_.doubts.push_back(std::format(
                "if a resume set {} where the file is damaged, they are lost; `replay info` shows what is left",
                settings));
        }
    }

    bool start_at(const Checkpoint& checkpoint) {
        if (has_images(checkpoint)) {
            write(checkpoint.cycle, stored(checkpoint));
        } else if (checkpoint.cycle == Cycle{} && image_digest(initial()) == checkpoint.digests.image) {
            mend(checkpoint, initial());
            write(checkpoint.cycle, initial());
            note_rebuilt(checkpoint.cycle, checkpoint.cycle, 1);
        } else {
            return false;
        }
        copier_->commit_now_and_then();
        return true;
    }

    /// Returns false if the run must end at `before`, which is then committed.
    bool go_on_to(const Checkpoint& checkpoint, const Checkpoint& before) {
        const std::optional<Salvage::Gap> gap = salvage_.gap_before(checkpoint.cycle);
        if (!gap && checkpoint.cycle <= trusted_until_ && has_interval(checkpoint) && has_images(checkpoint)) {
            copier_->copy_interval(checkpoint);
            write(checkpoint.cycle, stored(checkpoint));
            copier_->commit_now_and_then();
            rebuilding_ = false;
            return true;
        }

        // The checkpoints within a gap have no digests of their own, and stand or fall with the one after it.
        if (gap) copier_->writer().commit_twice();
        const std::uint64_t size_before = draft_.size();
        const std::uint64_t count_before = result_.checkpoints;
        load(before);
        while (true) {
            advance_to(gap ? next_stop(before.cycle, checkpoint.cycle, *gap) : checkpoint.cycle);
            if (now_ == checkpoint.cycle) break;
            write(now_, captured());
        }
        if (image_digest(captured()) == checkpoint.digests.image) {
            mend(checkpoint, captured());
            write(checkpoint.cycle, captured());
            copier_->commit_now_and_then();
            note_rebuilt(before.cycle, checkpoint.cycle, result_.checkpoints - count_before);
            return true;
        }

        if (!gap) copier_->writer().commit_twice();
        copier_.reset();
        if (gap) draft_.truncate(size_before);
        draft_.sync();
        result_.last = before.cycle;
        result_.checkpoints = count_before;
        result_.losses.push_back(std::format("cycles {} to {}: {}", before.cycle.value + 1, file_.last_cycle().value,
                                             why_different(checkpoint.cycle)));
        return false;
    }

    std::string why_different(Cycle cycle) {
        if (cycle > trusted_until_ && (!run_.live_input().empty() || salvage_.inputs_lost() > 0))
            return std::format("the {} input of that time is lost, so they cannot be re-executed",
                               run_.live_input().empty() ? "testbench's" : "live");
        return std::format("the checkpoint at cycle {} is damaged, and re-execution on {} does not give its digest; it "
                           "was recorded on {}",
                           cycle.value, lanes_->engine().info().backend, file_.stretch_of(cycle - 1).backend);
    }

    /// The next cycle of the grid, which is made coarser if the lost bytes could not have listed so many checkpoints.
    Cycle next_stop(Cycle from, Cycle to, const Salvage::Gap& gap) const {
        constexpr std::uint64_t least_bytes_each = 32;
        std::uint64_t step = file_.stretch_of(now_).interval;
        while ((to - from) / step > gap.bytes / least_bytes_each && step <= UINT64_MAX / 2) step *= 2;
        return now_ + std::min(step - now_.value % step, to - now_);
    }

    void load(const Checkpoint& checkpoint) {
        const Stretch& stretch = file_.stretch_of(checkpoint.cycle);
        if (!lanes_ ||
            (run_.model().traits().backends_may_differ && lanes_->engine().info().backend != stretch.backend)) {
            const Workload work{.lanes = run_.instances(), .cycles = stretch.interval, .recorded_on = stretch.backend};
            now_ = never;
            lanes_ = std::make_unique<Lanes>(
                run_, EngineOptions{.backend = resolve_backend(run_.model(), backend_, work, observer_),
                                    .lanes = run_.instances(),
                                    .keep_tables = true});
            batches_ = std::make_unique<Batches>(lanes_->engine());
        }
        if (now_ == checkpoint.cycle) return;
        // The engine holds any other that was rebuilt, but a first checkpoint needs no engine.
        const ImageSource source = rebuilding_ ? initial() : stored(checkpoint);
        for_each_chunk(run_, run_.instances(), [&](std::uint32_t first, std::uint32_t count) {
            lanes_->engine().load(source(first, count), Lane{first});
        });
        now_ = checkpoint.cycle;
    }

    void advance_to(Cycle target) {
        Engine& engine = lanes_->engine();
        const auto run = [&](Cycle stop) {
            engine.set_stop(stop);
            for (bool done = false; !done;) {
                const Batches::Step step = batches_->step();
                if (!step.entries.empty()) copier_->writer().add(step.entries);
                done = step.done();
                show_progress(std::min(step.result.slowest, stop));
            }
            return now_ = stop;
        };
        while (now_ < target) run_.player().play(engine, run_.first_instance(), now_, target, run);
        copier_->writer().add(engine.take_tables());
    }

    void write(Cycle cycle, const ImageSource& source) {
        copier_->copy_events(cycle);
        for_each_chunk(run_, run_.instances(),
                       [&](std::uint32_t first, std::uint32_t count) { copier_->writer().add(source(first, count)); });
        result_.last = cycle;
        ++result_.checkpoints;
        show_progress(cycle);
    }

    /// Later checkpoints share the pages that did not change, and so need not all be re-executed.
    void mend(const Checkpoint& checkpoint, const ImageSource& source) {
        if (is_only_named(checkpoint)) return;
        const Layout& layout = run_.layout();
        const std::size_t pages = page_count(layout);
        for_each_chunk(run_, run_.instances(), [&](std::uint32_t first, std::uint32_t count) {
            can_read([&] {
                const std::vector<std::uint64_t> table = file_.page_table(layout, checkpoint, first, count);
                const Images images = source(first, count);
                for (std::size_t slot = 0; slot < table.size(); ++slot)
                    salvage_.mend(table[slot], std::as_bytes(page_of(layout, images[slot / pages], slot % pages)));
                Page::Room room;
                file_.for_each_sparse_page(layout, {.checkpoint = &checkpoint, .first = first, .count = count},
                                           [&](std::size_t memory, std::size_t index, const StoredPage& page) {
                                               const auto made = images.memories()[memory].pages();
                                               if (index < made->size() && (*made)[index].number == page.number)
                                                   salvage_.mend(page.address,
                                                                 std::as_bytes((*made)[index].page->words(room)));
                                           });
            });
        });
    }

    static bool can_read(const std::function<void()>& read) {
        try {
            read();
            return true;
        } catch (const Damage&) {
            return false;
        }
    }

    bool is_only_named(const Checkpoint& checkpoint) const {
        return salvage_.gap_before(checkpoint.cycle).value_or(Salvage::Gap{}).only_named;
    }

    bool has_interval(const Checkpoint& checkpoint) const {
        return can_read([&] {
            file_.for_each_entry(checkpoint, [](const RingEntry&) {});
            file_.tables(checkpoint);
        });
    }

    bool has_images(const Checkpoint& checkpoint) const {
        Digest digest;
        return !is_only_named(checkpoint) && can_read([&] { digest = image_digest(stored(checkpoint)); }) &&
               digest == checkpoint.digests.image;
    }

    Digest image_digest(const ImageSource& source) const {
        ImageDigests digests;
        for_each_chunk(run_, run_.instances(), [&](std::uint32_t first, std::uint32_t count) {
            const Images images = source(first, count);
            for (std::uint32_t i = 0; i < count; ++i) digests.add(run_.layout(), images[i]);
        });
        return digests.image;
    }

    ImageSource stored(const Checkpoint& checkpoint) const {
        return [this, &checkpoint](std::uint32_t first, std::uint32_t count) {
            return run_.images(checkpoint, run_.first_instance() + first, count);
        };
    }

    ImageSource captured() const {
        return
            [this](std::uint32_t first, std::uint32_t count) { return lanes_->engine().capture(Lane{first}, count); };
    }

    ImageSource initial() const {
        const std::string backend =
            run_.model().traits().backends_may_differ
                ? resolve_backend(run_.model(), backend_, {.recorded_on = file_.stretch_of({}).backend}, observer_)
                : backend_;
        return [this, backend](std::uint32_t first, std::uint32_t count) {
            observer_.progress("making the first checkpoint again", first, run_.instances());
            Images images = run_.initial_images(backend, run_.init(), run_.first_instance() + first, count);
            run_.player().start(images);
            return images;
        };
    }

    void note_rebuilt(Cycle from, Cycle to, std::uint64_t count) {
        if (!rebuilding_) result_.rebuilt.push_back({.from = from});
        result_.rebuilt.back().to = to;
        result_.rebuilt.back().checkpoints += count;
        rebuilding_ = true;
    }

    void show_progress(Cycle cycle) const {
        observer_.progress("repairing", static_cast<double>(cycle - file_.first_cycle()) * run_.instances(),
                           static_cast<double>(file_.last_cycle() - file_.first_cycle()) * run_.instances());
    }

    const Run& run_;
    const RunReader& file_;
    Salvage& salvage_;
    File& draft_;
    const std::string& backend_;
    Observer& observer_;
    std::unique_ptr<RunCopier> copier_;
    /// An intact checkpoint after this cycle may depend on input that is lost, so it is re-executed all the same.
    Cycle trusted_until_;
    std::unique_ptr<Lanes> lanes_;
    std::unique_ptr<Batches> batches_;
    Cycle now_ = never;       ///< Of the engine.
    bool rebuilding_ = false; ///< Whether the last checkpoint was rebuilt.
    Repair result_;
};

std::unique_ptr<Run> open_remains(const File& file, const Salvage& salvage) {
    const std::string name = file.path().string();
    const std::string place = salvage.faults().empty() ? "" : " (" + salvage.faults().front() + ")";
    if (!salvage.catalog().setup)
        throw Error("{} cannot be repaired: its first commit, which says what was run, is lost{}", name, place);
    try {
        return std::make_unique<Run>(file.duplicate(), salvage);
    } catch (const Damage& damage) {
        throw Error("{} cannot be repaired: its design or its setup is lost{}; {}", name, place, damage.what());
    }
}

} // namespace

Repair repair(const RepairRequest& request, Observer& observer) {
    const File file = File::open_to_read(request.from);
    File draft = File::create(request.to, request.replace);
    Salvage salvage(file.duplicate());
    const std::unique_ptr<Run> run = open_remains(file, salvage);
    if (request.prepare) request.prepare(*run);
    Repair result = Repairer(*run, salvage, draft, request.backend, observer).repair();
    draft.publish();
    result.faults = salvage.faults();
    return result;
}

} // namespace replay
