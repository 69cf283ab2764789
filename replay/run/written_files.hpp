// Carries out on the disk what instances do to the files that they write. The run's log is the truth, and a file is a
// function of it, so a resumed run simply writes its files again from their start.
#pragma once

#include "replay/run/run.hpp"
#include "state/file/file_log.hpp"

#include <set>
#include <utility>

namespace replay {

class WrittenFiles {
public:
    /// Where an instance's file goes, if anywhere. It may throw.
    using Place = std::function<std::optional<std::filesystem::path>(std::uint64_t instance, const std::string& name)>;

    explicit WrittenFiles(Place place) : place_(std::move(place)) {}

    /// These three throw Error if a file cannot be written.
    void take(std::uint64_t instance, const FileEvent& event);
    void flush();
    /// Takes all that those instances of a run have done, and flushes it.
    void rebuild(const Run& run, std::uint64_t first, std::uint32_t count);

    bool has_unwritten() const { return !unwritten_.empty(); }
    /// While it is set, nothing reaches the disk.
    bool is_held = false;

    /// The events with which another run comes to the same files. They must have been flushed.
    void describe(const std::function<void(const LoggedEvent&)>& visit) const;

private:
    struct Piece {
        std::uint64_t offset = 0;
        std::string bytes;
    };
    struct Target {
        std::filesystem::path path;
        std::string name;
        std::uint64_t instance = 0;
        std::uint64_t size = 0;
        bool starts_empty = true; ///< At the next flush.
        std::vector<Piece> pieces;
    };
    struct Handle {
        std::string name;
        bool is_open = false;
        Target* target = nullptr;
        std::uint64_t position = 0;
    };

    void open(std::uint64_t instance, Handle& handle, bool appends);
    void write(Handle& handle, std::string_view bytes);
    static void write_out(Target& target);

    Place place_;
    std::map<std::pair<std::uint64_t, std::string>, std::optional<std::filesystem::path>> places_;
    std::map<std::pair<std::uint64_t, std::uint32_t>, Handle> handles_; ///< By instance and number.
    std::map<std::filesystem::path, Target> targets_;
    std::set<Target*> unwritten_;
    std::size_t unwritten_bytes_ = 0;
};

/// All that those instances of a run did to files before a cycle, in order, including what a fork has inherited.
void for_each_file_event(const Run& run, std::uint64_t first, std::uint32_t count, Cycle before,
                         const std::function<void(std::uint64_t instance, const FileEvent&)>& visit);

/// The names of the files that those instances have opened to write.
std::set<std::string> written_names(const Run& run, std::uint64_t first, std::uint32_t count);

/// The files that a run has read beyond those of its Invocation.
FileContents logged_files(const Run& run);
/// Those and the others.
FileContents stored_files(const Run& run);

/// The rings of a model, without that of files.
std::vector<std::string> shown_rings(const Model& model);

} // namespace replay
