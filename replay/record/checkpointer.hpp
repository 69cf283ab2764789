#pragma once

#include "replay/record/recorder.hpp"
#include "state/write/background_writer.hpp"
#include "state/write/prune.hpp"

namespace replay {

/// The file of a run that is going on. It says when a checkpoint is due, writes it with all that has entered and left
/// the run since the one before, and keeps the file within its size.
class Checkpointer {
public:
    using Clock = std::chrono::steady_clock;

    /// Starts a file, whose first checkpoint is the engine's state at `now`. `known` is logged with it.
    Checkpointer(const Model& model, File file, const RunSetup& setup, const InputLog& known, const RunOptions& options,
                 Engine& engine, Cycle now);

    /// What reading a run's last checkpoint has shown.
    struct Loaded {
        std::vector<PageKey> keys; ///< Of its pages.
        Clock::duration time{};
    };
    /// Continues a run's file.
    Checkpointer(const Run& run, File file, Loaded loaded, const RunOptions& options, const EngineInfo& engine);

    /// False once keep_within_size() has left no writer.
    bool is_open() const { return writer_.has_value(); }
    Cycle last_saved() const { return saved_; }
    /// The next multiple of the interval.
    Cycle next_due(Cycle now) const { return now + std::min(interval_ - now.value % interval_, never - now); }

    /// Another engine takes over at the last checkpoint.
    void begin_stretch(const EngineInfo& engine);
    void add(RingEntries entries) { writer_->add(std::move(entries)); }
    void add(Log<LiveEntry> live) { writer_->add(InputLog{.live = std::move(live)}); }
    void add(Assignment assignment);

    /// If set, it gives the input that must be logged with each checkpoint.
    std::function<Log<LiveEntry>(Cycle now)> take_input;

    /// Whether so much would be lost that a checkpoint should come before the next is due.
    bool wants_extra();
    void save(Engine& engine, Cycle now);
    /// Follows wants_extra().
    void save_extra(Engine& engine, Cycle now);
    /// Returns when every checkpoint is durable.
    void commit() { writer_->commit(); }

    /// Call it after a checkpoint, before anything else is added. If the file has to be thinned out, a new writer
    /// follows only if `goes_on` then says so. Returns why the file cannot be kept within its size, or nothing.
    std::string keep_within_size(const std::function<bool()>& goes_on, bool may_go_on_later, Observer& observer);
    /// Saves what is unsaved, and returns when all is durable. Its result is that of keep_within_size().
    std::string close(Engine& engine, Cycle now, bool may_thin, Observer& observer);

private:
    Stretch stretch_for(const EngineInfo& engine);
    void log_assignments();
    void write(Engine& engine, Cycle now);
    void lengthen_interval(Engine& engine);
    void drop_superseded(Observer& observer);
    void reopen();
    std::string thin_if_full(const std::function<bool()>& goes_on, bool may_go_on_later, Observer& observer);

    const Model& model_;
    File file_; ///< As it now is. It shares the writer's lock.
    ExtraCheckpoints extra_;
    std::uint64_t interval_ = 1;
    bool is_default_;                   ///< Whether nobody chose the interval.
    std::uint32_t all_instances_;       ///< Of all shards.
    std::uint64_t first_pages_ = 0;     ///< Of the sparse memories at the first checkpoint.
    std::uint64_t spread_interval_ = 0; ///< The least for an engine that spreads an instance over a GPU.
    bool may_abort_ = false;            ///< A kernel's fault would end the process, and lose what is not yet committed.
    std::optional<SizeBudget> budget_;
    std::optional<BackgroundWriter> writer_;
    /// Settings that `resume` changed. They hold for the next resume even if this one simulates nothing.
    std::optional<Stretch> settings_if_idle_;

    // Of the last checkpoint.
    Cycle saved_;
    Clock::duration stall_{}; ///< How long it held up the simulation.
    std::uint64_t pages_ = 0; ///< Of its sparse memories.

    // They go to the writer some thousands at a time.
    std::vector<Assignment> unlogged_;
    std::size_t unlogged_bytes_ = 0;
};

} // namespace replay
