#include "hosts/program/record.hpp"

#include "models/program/writer.hpp"
#include "replay/record/extra_checkpoints.hpp"

#include "hosts/program/explain.hpp"
#include <csignal>

namespace replay::program {
namespace {

using Seconds = ExtraCheckpoints::Seconds;

Seconds clock_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

/// Writes what a session logs, and says when the stand-in is to take a checkpoint.
class Recorder {
public:
    using Start = std::function<Writer(const std::string& device)>;

    /// With no `start`, it writes nothing.
    Recorder(const RecordOptions& options, const Plan& plan, Feed feed, Start start, std::string name,
             Observer& observer)
        : feed_(feed), start_(std::move(start)), name_(std::move(name)), observer_(observer),
          session_(options.command, plan, feed, Session::Streams::passed_on), is_live_(feed.mark == 0) {}

    /// The writer's thread may be waiting for pages.
    ~Recorder() { session_.channel().has_lost_pages = 1; }
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    int run() {
        const std::function<void()> tick = [this] { look_at_clock(); };
        for (Entry entry; session_.next(entry, tick);) take(entry);
        look_at_others();
        if (stop_ == Stop::none) session_.require_gpu();
        if (session_.has_ended_early() && stop_ == Stop::none)
            throw Error("{} before it had done what it did when it was recorded; {} is as it was", session_.ending(),
                        name_);
        if (writer_ && has_news_ && stop_ == Stop::none) writer_->end(session_.exit_status());
        if (writer_) writer_->commit();
        if (writer_ && session_.exit_status() != 0 && stop_ == Stop::none)
            observer_.note(std::format("{} after launch {}; {}", session_.ending(), writer_->launches(), way_on()));
        if (writer_ && stop_ != Stop::none) observer_.note("interrupted; " + way_on());
        return session_.exit_status();
    }

private:
    enum class Stop : std::uint8_t { none, asked, passed_on };

    std::string way_on() const {
        if (is_limited_) return std::format("{} cannot be resumed", name_);
        return std::format("`replay resume {} -- PROGRAM...` goes on from launch {}", name_,
                           Recording(File::open_to_read(name_)).resumed_from());
    }

    void take(const Entry& entry) {
        if (entry.kind == Kind::mismatch)
            throw Error("{}\n{} is as it was", mismatch_text(entry, *feed_.recording, names_), name_);
        if (entry.kind == Kind::doubt) return observer_.note(doubt_text(entry, *feed_.recording));
        if (feed_.recording != nullptr && !is_call(entry.kind)) names_.take(entry);
        if (entry.kind == Kind::device && start_) {
            writer_.emplace(start_(entry.bytes));
            extra_.note_regular(clock_now());
        }
        if (entry.kind == Kind::limit) warn_of_limit(entry.bytes);
        if (is_call(entry.kind) && !std::exchange(is_live_, true)) extra_.note_regular(clock_now());
        if (!writer_) return;
        if (entry.kind == Kind::checkpoint) return take_checkpoint(entry);
        has_news_ = has_news_ || is_call(entry.kind);
        writer_->add(entry);
    }

    void warn_of_limit(const std::string& reason) {
        if (std::exchange(is_limited_, true)) return;
        observer_.warn(std::format("the program {}, so {} cannot be resumed; it can still be bisected", reason, name_));
    }

    void take_checkpoint(const Entry& entry) {
        const CheckpointCost last = writer_->last_cost().value_or(CheckpointCost{});
        const auto head = entry.head<CheckpointHead>();
        writer_->checkpoint(Cursor(entry.tail<CheckpointHead>()).take_all<Chunk>(),
                            [this](std::span<char> into) { return session_.read_pages(into); });
        stall_ = std::chrono::nanoseconds(head.stall_nanoseconds);
        const std::uint64_t every = session_.channel().plan.every;
        if (every != 0 && writer_->launches() % every == 0) return extra_.note_regular(clock_now());
        writer_->start_commit();
        extra_.note_extra(clock_now(), {writer_->launches()}, last);
        if (stop_ == Stop::none && extra_.has_provisional()) drop_superseded();
    }

    void drop_superseded() {
        try {
            if (const std::vector<Cycle> cycles = extra_.take_superseded(writer_->file_size()); !cycles.empty())
                writer_->drop(cycles);
        } catch (const Error& error) {
            extra_.forbid_provisional();
            observer_.warn(
                std::format("{}; old checkpoints stay in the file, so new ones will come less often", error.what()));
        }
    }

    void look_at_others() {
        if (!writer_ || is_limited_ || session_.channel().others == 0) return;
        const Entry limit{Kind::limit, "uses the GPU from several processes, and only the first is recorded"};
        if (!is_live_) throw Error("the program {}; {} is as it was", limit.bytes, name_);
        take(limit);
    }

    void look_at_clock() {
        constexpr Seconds longest_wait{60};
        Channel& channel = session_.channel();
        const Seconds now = clock_now();
        look_at_others();
        if (stop_ == Stop::none && (observer_.wants_stop() || channel.signal != 0)) {
            stop_ = Stop::asked;
            asked_at_ = now;
            channel.wants_checkpoint = writer_ && is_live_ && !is_limited_ ? 1 : 0;
        }
        if (stop_ == Stop::asked) {
            // The checkpoint's entry is logged before the wish is cleared, and must have been read.
            if (!log_end_ && (channel.wants_checkpoint == 0 || now - asked_at_ > longest_wait))
                log_end_ = channel.log.written_so_far();
            if (!log_end_ || channel.log.read_so_far() < *log_end_) return;
            if (writer_) writer_->commit();
            stop_ = Stop::passed_on;
            session_.signal(channel.signal != 0 ? channel.signal.load() : SIGTERM);
        } else if (stop_ == Stop::none && writer_ && is_live_ && channel.wants_checkpoint == 0 &&
                   writer_->launches() >= writer_->next_cycle() && extra_.may_be_due(now)) {
            const std::optional<CheckpointCost> cost = writer_->last_cost();
            if (cost && extra_.is_due(now, {.time = stall_ + cost->time, .bytes = cost->bytes}) &&
                channel.not_before <= writer_->launches())
                channel.wants_checkpoint = 1;
        }
    }

    Feed feed_;
    Start start_;
    std::string name_;
    Observer& observer_;
    ExtraCheckpoints extra_{{}, clock_now()};
    Session session_;
    std::optional<Writer> writer_;
    Names names_;
    bool is_live_;
    bool has_news_ = false;
    bool is_limited_ = false;
    Seconds stall_{};
    Stop stop_ = Stop::none;
    Seconds asked_at_{};
    std::optional<std::uint64_t> log_end_;
};

} // namespace

int record(File draft, const RecordOptions& options, Observer& observer) {
    const Plan plan{.samples = true,
                    .driver_addresses = options.driver_addresses,
                    .every = options.every.value_or(0),
                    .probed = options.probed.value_or(Plan::never)};
    const std::string name = draft.path().string();
    const auto start = [&](const std::string& device) {
        return Writer(std::move(draft), options.command, device, plan.every);
    };
    return Recorder(options, plan, {}, start, name, observer).run();
}

int resume(File file, const RecordOptions& options, Observer& observer) {
    const Recording recording(file.duplicate());
    recording.file().require_droppable_tail();
    if (!recording.limit().empty())
        throw Error("{} cannot be resumed, as the program {}", recording.name(), printable(recording.limit()));
    // The log of a run that has finished holds all that the program will ask for.
    const bool has_finished = recording.marks().back().status == Status::finished;
    const Feed feed{&recording, has_finished ? recording.marks().size() - 1 : recording.mark_before(UINT64_MAX)};
    const std::uint64_t interval = recording.file().stretches().back().interval;
    const Plan plan{.samples = true,
                    .checks_code = true,
                    .structs = options.structs,
                    .every = options.every.value_or(interval == UINT64_MAX ? 0 : interval)};
    observer.note(
        has_finished
            ? std::format("{} has finished, so the program is answered from its log", recording.name())
            : std::format("running the program without its GPU work up to launch {}", recording.resumed_from()));
    const Recorder::Start start = [&](const std::string& device) {
        return Writer(std::move(file), recording, feed.mark, device, plan.every);
    };
    return Recorder(options, plan, feed, has_finished ? nullptr : start, recording.name(), observer).run();
}

} // namespace replay::program
