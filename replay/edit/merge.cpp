#include "replay/edit/merge.hpp"

#include "replay/run/run.hpp"
#include "replay/run/shares.hpp"
#include "state/file/heap_reader.hpp"
#include "state/write/run_writer.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"

#include "replay/run/written_files.hpp"
#include "state/read/entry_stream.hpp"
#include <algorithm>

namespace replay {
namespace {

using Shards = std::vector<std::unique_ptr<Run>>;

/// Why two shards are not of one sweep. Empty if they are.
std::string_view mismatch_of(const Run& a, const Run& b) {
    const RunSetup& of_a = a.file().setup();
    const RunSetup& of_b = b.file().setup();
    if (&a.model() != &b.model()) return "their designs differ";
    if (of_a.shards != of_b.shards) return "they count different numbers of shards";
    if (of_a.all_instances != of_b.all_instances) return "their --instances differ";
    if (of_a.seed != of_b.seed) return "their seeds differ";
    if (of_a.init != of_b.init) return "their --init differs";
    if (a.file().inputs().injections != b.file().inputs().injections) return "their injections differ";
    const std::size_t rings = a.model().inputs().received_rings();
    if (!std::ranges::equal(a.live_input().first(rings), b.live_input().first(rings)))
        return "their live input differs";
    const auto place = [](const Stretch& stretch) { return std::pair(stretch.from, stretch.backend); };
    const auto backends = [&](const Run& run) {
        std::vector<Stretch> changes = run.file().stretches();
        changes.erase(std::ranges::unique(changes, {}, &Stretch::backend).begin(), changes.end());
        return changes;
    };
    if (a.model().traits().backends_may_differ && !std::ranges::equal(backends(a), backends(b), {}, place, place))
        return "they ran on different backends, whose results may differ for this model";
    return {};
}

/// Shards of one design share one model, as there may be hundreds.
std::unique_ptr<Run> open_shard(const std::filesystem::path& path, const Run* first, const Digest& logic) {
    auto run = std::make_unique<Run>(path);
    const RunSetup& setup = run->file().setup();
    if (setup.shards == 0) throw Error("{} is not a shard: it was not recorded with --shard", run->name());
    const Share share = share_of(setup.all_instances, {setup.shard, setup.shards});
    const auto is_own = [&](const Assignment& one) {
        return one.first_instance >= share.first && one.first_instance + one.instances <= share.end;
    };
    if (share.first != setup.first_instance || share.end - share.first != setup.instances ||
        !std::ranges::all_of(run->assignments(), is_own))
        run->file().report_damage("it does not hold the instances of its shard");
    if (first == nullptr) return run;
    const Invocation* ours = run->model().inputs().invocation;
    const Invocation* theirs = first->model().inputs().invocation;
    if (ours != nullptr && theirs != nullptr && *ours != *theirs)
        throw Error("{} and {} are not shards of one sweep: their plusargs, loads, tests or files differ",
                    first->name(), run->name());
    if (run->layout().fingerprint() == first->layout().fingerprint() && run->model().logic_digest() == logic)
        run->use_model(first->shared_model());
    if (const std::string_view why = mismatch_of(*first, *run); !why.empty())
        throw Error("{} and {} are not shards of one sweep: {}", first->name(), run->name(), why);
    return run;
}

void require_each_once(const Shards& shards) {
    constexpr std::size_t most_listed = 10;
    const std::uint32_t count = shards[0]->file().setup().shards;
    const auto number = [](const std::unique_ptr<Run>& run) { return run->file().setup().shard; };
    if (const auto twice = std::ranges::adjacent_find(shards, {}, number); twice != shards.end())
        throw Error("shard {}/{} is given twice: as {} and as {}", number(*twice), count, twice[0]->name(),
                    twice[1]->name());
    std::string missing;
    for (std::uint32_t shard = 0, listed = 0; shard < count && listed < most_listed; ++shard) {
        if (!std::ranges::binary_search(shards, shard, {}, number))
            missing += std::format("{}{}", listed++ == 0 ? "" : ", ", shard);
    }
    if (!missing.empty())
        throw Error("of {} shards, these are missing: {}{}", count, missing,
                    count - shards.size() > most_listed ? ", ..." : "");
}

/// Reads a shard's intervals in order, a little at a time.
class ShardLog {
public:
    ShardLog(const Run& run, RunWriter& writer) : file_(run.file()), writer_(writer), stream_(file_, {}) {}

    /// The cycle of the next entry before the checkpoint at `limit`, or `never`. Trace tables go out as they are met.
    Cycle peek(Cycle limit) {
        while (taken_ == entries_.size()) {
            const Checkpoint* next = stream_.next_interval();
            if (stream_.is_read() || (next != nullptr && next->cycle > limit)) return never;
            if (next != nullptr && next->tables.size > 0) writer_.add(file_.tables(*next));
            entries_.clear();
            taken_ = 0;
            stream_.read_some([&](const RingEntry& entry) { entries_.append(entry); });
        }
        return entries_[taken_].cycle;
    }

    RingEntry take() { return entries_[taken_++]; }

private:
    const RunReader& file_;
    RunWriter& writer_;
    EntryStream stream_;
    RingEntries entries_;
    std::size_t taken_ = 0;
};

/// Shards are in the order of their instances, so taking each cycle from them in turn sorts the entries.
void merge_logs(std::vector<ShardLog>& logs, Cycle limit, RunWriter& writer) {
    constexpr std::size_t most_held = 4096;
    RingEntries entries;
    while (true) {
        Cycle cycle = never;
        for (ShardLog& log : logs) cycle = std::min(cycle, log.peek(limit));
        if (cycle == never) break;
        for (ShardLog& log : logs) {
            while (log.peek(limit) == cycle) entries.append(log.take());
        }
        if (entries.size() >= most_held) writer.add(std::exchange(entries, {}));
    }
    if (!entries.empty()) writer.add(entries);
}

/// The last checkpoint of a shard that has ended stands for all later cycles.
const Checkpoint* standing_at(const Run& shard, Cycle cycle) {
    const Checkpoint& checkpoint = shard.file().checkpoint_before(cycle);
    return checkpoint.cycle == cycle || checkpoint.running == 0 ? &checkpoint : nullptr;
}

InputLog inputs_of(const Shards& shards) {
    InputLog inputs{.injections = shards[0]->file().inputs().injections, .live = shards[0]->file().inputs().live};
    FileContents read = logged_files(*shards[0]);
    for (const auto& shard : std::span(shards).subspan(1)) {
        for (const auto& file : logged_files(*shard)) {
            const auto [known, is_new] = read.insert(file);
            if (is_new) log_read_file(inputs.live, shard->model().inputs().files->read_ring, {}, file);
            if (*known != file)
                throw Error("{} has read another '{}' than the shards before it", shard->name(), file.first);
        }
    }
    for (const auto& shard : shards) inputs.assignments.append(shard->assignments());
    inputs.assignments.sort();
    return inputs;
}

void write_merged(const Shards& shards, const Run& longest, RunWriter& writer, Observer& observer) {
    const double instances = longest.file().setup().all_instances;
    std::vector<ShardLog> logs;
    for (const auto& shard : shards) logs.emplace_back(*shard, writer);
    for (Stretch stretch : longest.file().stretches()) {
        stretch.max_size = 0;
        writer.add(stretch);
    }
    writer.add(inputs_of(shards));
    for (const Checkpoint& point : longest.file().checkpoints()) {
        if (!std::ranges::all_of(shards, [&](const auto& shard) { return standing_at(*shard, point.cycle); })) continue;
        merge_logs(logs, point.cycle, writer);
        for (const auto& shard : shards) {
            for_each_chunk(*shard, shard->instances(), [&](std::uint32_t first, std::uint32_t count) {
                writer.add(shard->images(*standing_at(*shard, point.cycle), shard->first_instance() + first, count));
                observer.progress("merging", static_cast<double>(point.cycle.value) * instances,
                                  static_cast<double>(longest.file().last_cycle().value) * instances);
            });
        }
    }
    writer.commit_twice();
}

} // namespace

void merge_shards(std::span<const std::filesystem::path> paths, const std::filesystem::path& file, bool replace,
                  Observer& observer) {
    if (paths.empty()) throw Error("there are no shards to merge");
    constexpr std::size_t least_kept = std::size_t{4} << 20;
    allow_more_open_files(paths.size());
    Shards shards;
    Digest logic;
    for (const std::filesystem::path& path : paths) {
        require_spared(path, file, "one of the shards");
        shards.push_back(open_shard(path, shards.empty() ? nullptr : shards[0].get(), logic));
        shards.back()->file().heap().keep_at_most(std::max(HeapReader::usually_kept / paths.size(), least_kept));
        if (shards.size() == 1) logic = shards[0]->model().logic_digest();
        if (const std::string tail = shards.back()->file().torn_tail(); !tail.empty()) observer.warn(tail);
    }
    std::ranges::stable_sort(shards, {}, [](const auto& run) { return run->file().setup().shard; });
    require_each_once(shards);

    const Run& longest =
        **std::ranges::max_element(shards, {}, [](const auto& run) { return run->file().last_cycle(); });
    const Cycle last = longest.file().last_cycle();
    for (const auto& shard : shards) {
        if (shard->file().first_cycle() != Cycle{})
            throw Error("{} has lost its cycles before {}; record it again", shard->name(),
                        shard->file().first_cycle().value);
        if (standing_at(*shard, last) == nullptr)
            throw Error("{} stops at cycle {}, and {} goes on to {}; resume it to that cycle first", shard->name(),
                        shard->file().last_cycle().value, longest.name(), last.value);
    }

    const RunSetup& own = longest.file().setup();
    const RunSetup setup{
        .model_kind = own.model_kind, .seed = own.seed, .init = own.init, .instances = own.all_instances};
    RunWriter writer(File::create(file, replace), setup, longest.file().stored_model(), longest.model().layout());
    write_merged(shards, longest, writer, observer);
}

} // namespace replay
