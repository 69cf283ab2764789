#pragma once

#include "replay/record/recorder.hpp"
#include "replay/run/written_files.hpp"

namespace replay {

/// The files of an ongoing run: it reads and keeps those that the design asks for, and writes those that it writes.
class RunFiles {
public:
    RunFiles(const Model& model, const RunOptions& options, RunHost& host);

    /// For engines and first images. It is empty for a model without files, and may outlive this object.
    FetchFile fetcher() const;
    /// Of a new run, whose log may be known to hold files.
    void start(const RunSetup& setup, const std::filesystem::path& run_file, LiveInput known);
    /// Writes the run's files again, if `has_written`. Throws Error if that fails.
    void resume(const Run& run, bool has_written);
    /// The log that a recording needs if it starts now.
    Log<LiveEntry> log_so_far(const std::filesystem::path& run_file, Cycle now);

    /// In their final order.
    void take(const RingEntries& entries);
    /// What the input log lacks.
    Log<LiveEntry> take_input(Cycle now);
    /// Whether a file is to be written that was read since the last commit. Until the next, nothing is written: after a
    /// kill, the design would otherwise read what it had written.
    bool awaits_commit() const { return written_ && failure_.empty() && written_->is_held; }
    void committed();
    /// Often enough to follow a file as it grows, and seldom enough not to slow a large sweep.
    void flush_if_due();
    void flush();

    /// Why a file could not be written, after which none is. Empty if all is well.
    const std::string& failure() const { return failure_; }
    /// Those outside the current folder that it has written.
    const std::set<std::filesystem::path>& outside() const { return outside_; }

private:
    using Clock = std::chrono::steady_clock;
    struct Reader;

    std::optional<std::filesystem::path> place(std::uint64_t instance, const std::string& name);
    void attempt(const std::function<void()>& write);

    const Model& model_;
    const RunOptions& options_;
    RunHost& host_;
    std::shared_ptr<Reader> reader_;
    std::optional<WrittenFiles> written_;
    std::filesystem::path run_file_;
    bool is_sweep_ = false;
    bool has_noted_ = false;
    std::set<std::filesystem::path> uncommitted_; ///< The names of those that were read.
    std::string failure_;
    std::set<std::filesystem::path> outside_;
    Clock::time_point due_;
};

} // namespace replay
