#include "api/access.hpp"
#include "api/logs.hpp"
#include "api/start.hpp"
#include "replay/bisect/bisect.hpp"
#include "replay/bisect/declarations.hpp"
#include "replay/rerun/search.hpp"
#include "replay/rerun/timeline.hpp"
#include "replay/rerun/verify.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <mutex>

namespace replay {
namespace {

std::optional<Query> query_of(const Run& run, const Recording::Search& search) {
    const Cycle from{search.from.value_or(run.file().first_cycle().value)};
    const Query query{.expression = search.expression,
                      .from = from,
                      .to = {search.to.value_or(std::max(from, run.file().last_cycle()).value)},
                      .instance = search.instance,
                      .backend = checked_backend(search.backend)};
    std::optional<Query> share = narrow_to_shard(run, query, search.shard);
    if (!share) run.model().probe()->watch(search.expression); // A mistake in it is one for every shard.
    return share;
}

Recording::Found public_match(const Match& match) { return {match.instance, match.first.value, match.last.value}; }

BisectOptions inner_options(const Recording::BisectOptions& options) {
    return {.backend = checked_backend(options.backend),
            .exhaustive = options.exhaustive,
            .filter = {.only = options.only, .ignore = options.ignore}};
}

Recording::Bisection public_bisection(BisectReport report, const Run& a) {
    if (report.is_inconclusive()) throw Error("nothing differs in what was compared, but {}", report.doubt);
    add_declarations(report, a.model());
    Recording::Bisection result{.caveats = report.notes};
    if (!report.doubt.empty()) result.caveats.push_back(report.doubt);
    if (!report.extent.empty() && !report.divergence) result.caveats.push_back("no divergence " + report.extent);
    if (const std::optional<Obstacle>& obstacle = report.obstacle)
        result.caveats.push_back(
            std::format("side {} was recorded on {}, which {}", obstacle->side, obstacle->engine,
                        obstacle->kind == Obstacle::Kind::elsewhere ? "is not here" : "does not repeat itself"));
    if (report.observable) result.observable_cycle = report.observable->cycle.value;
    if (!report.divergence) return result;
    const Divergence& found = *report.divergence;
    result.cycle = found.cycle.value;
    result.instance = found.instance;
    for (const Difference& one : found.state.listed) {
        result.signals.push_back({one.name, one.a.hex(), one.b.hex(), one.source.text(), one.cell.text()});
        for (const Difference& member : one.members) result.signals.back().members.push_back(member.name);
    }
    if (found.cause)
        result.cause = (found.cause->source_b.empty() ? found.cause->source : found.cause->source_b).text();
    if (found.launch) result.cause = found.launch->source.text();
    return result;
}

/// The design's own plusargs and loads count as given.
Design as_run_was(const Design& design, const Run& run, Observer& observer) {
    Start start = start_like(run);
    if (!start.earlier || start.earlier->empty()) return design;
    const Invocation& own = *Access::model(design)->inputs().invocation;
    const auto earlier = std::make_shared<Invocation>(*start.earlier);
    if (!own.plusargs.empty()) earlier->plusargs.clear();
    if (!own.loads.empty()) earlier->loads.clear();
    start.earlier = earlier;
    return restart_for(start, design, observer);
}

} // namespace

/// A loop over cycles goes on from the last one, and not from the checkpoint before each.
class LastSeek {
public:
    Images seek_from_here(const Run& run, Cycle cycle, std::uint64_t first, std::uint32_t count,
                          const std::string& backend, Observer& observer) {
        constexpr std::size_t most_kept = 32 << 20;
        std::unique_lock lock(mutex_);
        const std::shared_ptr<const Place> last = last_;
        lock.unlock();
        const Checkpoint& checkpoint = run.file().checkpoint_before(cycle);
        const bool is_nearer = last && last->cycle > checkpoint.cycle && last->cycle <= cycle &&
                               checkpoint.running > 0 && last->backend == backend && last->images.size() == count &&
                               instance_of(last->images[0]) == first;
        Images images = is_nearer ? seek_on(run, last->images, last->cycle, cycle, backend, observer)
                                  : seek(run, cycle, first, count, backend, observer);
        // Where kernels may race, a state is to depend on no earlier question.
        if (run.model().traits().backends_may_differ || images.bytes() > most_kept) return images;
        lock.lock();
        last_ = std::make_shared<const Place>(cycle, backend, images);
        return images;
    }

private:
    struct Place {
        Cycle cycle;
        std::string backend;
        Images images;
    };
    std::mutex mutex_;
    std::shared_ptr<const Place> last_;
};

struct Recording::Data {
    std::shared_ptr<const Run> run;
    Design design;
    mutable LastSeek last_seek{};
};

Recording::Recording(const std::filesystem::path& file, const std::optional<Design>& design, Observer& observer) {
    const auto run = std::make_shared<Run>(file);
    if (const std::string tail = run->file().torn_tail(); !tail.empty()) observer.warn(tail);
    if (design) attach_source(*run, *Access::model(*design));
    data_ = std::make_shared<const Data>(run, Access::design(run->shared_model()));
}

const Design& Recording::design() const { return data_->design; }
std::uint64_t Recording::first_cycle() const { return data_->run->file().first_cycle().value; }
std::uint64_t Recording::last_cycle() const { return data_->run->file().last_cycle().value; }
std::uint64_t Recording::first_instance() const { return data_->run->first_instance(); }
std::uint32_t Recording::instances() const { return data_->run->instances(); }
std::string Recording::digest() const { return data_->run->file().last_checkpoint().digests.image.hex(); }
std::string Recording::history() const { return data_->run->file().last_checkpoint().digests.history.hex(); }
std::vector<EndedInstances> Recording::endings() const { return public_endings(endings_of(*data_->run)); }

std::vector<std::uint64_t> Recording::checkpoints() const {
    std::vector<std::uint64_t> cycles;
    data_->run->file().for_each_checkpoint(
        [&](const Checkpoint& checkpoint) { cycles.push_back(checkpoint.cycle.value); });
    return cycles;
}

std::string Recording::log(const std::string& ring, std::optional<std::uint64_t> instance, Observer& observer) const {
    std::string all;
    write_log(*data_->run, {.name = ring, .instance = instance}, [&](std::string_view text) { all += text; }, observer);
    return all;
}

State Recording::at(std::uint64_t cycle, std::optional<std::uint64_t> instance, const std::string& backend,
                    Observer& observer) const {
    constexpr std::size_t most_held = std::size_t{256} << 20;
    const Run& run = *data_->run;
    run.require_cycle({cycle});
    if (instance) run.require_instance(*instance);
    Access::StateData state{.design = design(),
                            .cycle = {cycle},
                            .first_instance = instance.value_or(first_instance()),
                            .instances = instance ? 1 : instances(),
                            .run = data_->run,
                            .backend = checked_backend(backend)};
    Stoppable stoppable(observer);
    if (images_within(run, most_held, state.instances) == state.instances)
        state.images = data_->last_seek.seek_from_here(run, state.cycle, state.first_instance, state.instances, backend,
                                                       stoppable);
    return Access::state(std::move(state));
}

std::optional<Recording::Found> Recording::find(const Search& search, Observer& observer) const {
    Stoppable stoppable(observer);
    const std::optional<Query> query = query_of(*data_->run, search);
    const std::optional<Match> match = query ? find_first(*data_->run, *query, stoppable) : std::nullopt;
    return match ? std::optional(public_match(*match)) : std::nullopt;
}

void Recording::find_all(const Search& search, const std::function<void(const Found&)>& found,
                         Observer& observer) const {
    Stoppable stoppable(observer);
    if (const std::optional<Query> query = query_of(*data_->run, search))
        replay::find_all(*data_->run, *query, stoppable, [&](const Match& match) { found(public_match(match)); });
}

std::optional<Recording::Unrepeated> Recording::verify(Shard shard, const std::string& backend,
                                                       Observer& observer) const {
    const Run& run = *data_->run;
    if (const std::string tail = run.file().torn_tail(); !tail.empty()) throw Error("{}", tail);
    if (shard.index == 0) run.file().check_records();
    Stoppable stoppable(observer);
    const std::optional<Mismatch> mismatch =
        replay::verify(run, {.backend = checked_backend(backend), .shard = shard}, stoppable).mismatch;
    if (!mismatch) return std::nullopt;
    return Unrepeated{.from = mismatch->from.value, .to = mismatch->to.value, .instance = mismatch->instance};
}

Recording::Bisection Recording::bisect() const { return bisect(BisectOptions()); }
Recording::Bisection Recording::bisect(const Recording& b) const { return bisect(b, {}); }
Recording::Bisection Recording::bisect(const Design& b) const { return bisect(b, {}); }

Recording::Bisection Recording::bisect(const BisectOptions& options, Observer& observer) const {
    Stoppable stoppable(observer);
    return public_bisection(replay::bisect(*data_->run, inner_options(options), stoppable), *data_->run);
}

Recording::Bisection Recording::bisect(const Recording& b, const BisectOptions& options, Observer& observer) const {
    Stoppable stoppable(observer);
    return public_bisection(replay::bisect(*data_->run, *b.data_->run, inner_options(options), stoppable), *data_->run);
}

Recording::Bisection Recording::bisect(const Design& b, const BisectOptions& options, Observer& observer) const {
    if (b.has_own_kernels() != design().has_own_kernels())
        throw Error("{} cannot be compared with this: one is a design, and the other has its own kernels",
                    data_->run->name());
    Stoppable stoppable(observer);
    const TemporaryFolder folder;
    std::unique_ptr<Run> other;
    const Candidate candidate{Access::model(as_run_was(b, *data_->run, observer)), folder.path() / "b.ckpt",
                              "the design"};
    return public_bisection(replay::bisect(*data_->run, candidate, inner_options(options), stoppable, other),
                            *data_->run);
}

} // namespace replay
