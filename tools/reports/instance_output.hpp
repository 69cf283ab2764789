// What each instance prints, sorted out of the one interleaved stream in bounded memory.
#pragma once

#include "support/files.hpp"

#include "state/image/invocation.hpp"
#include <chrono>
#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <vector>

namespace replay {

/// A folder with a file for each instance.
class LogFolder {
public:
    /// Leaves each instance's file empty. Without `force`, it replaces files only in a folder that has had logs before.
    LogFolder(std::filesystem::path folder, const Invocation* tests, std::uint64_t first, std::uint32_t count,
              bool force);
    void append(std::uint64_t instance, std::string_view text) const;

private:
    std::filesystem::path path_of(std::uint64_t instance) const;
    void write(std::uint64_t instance, std::string_view text, std::ios::openmode mode) const;

    std::filesystem::path folder_;
    const Invocation* tests_; ///< It may be null.
};

/// One temporary file for all instances, in which each piece of text points to the instance's piece before it.
class OutputSpool {
public:
    OutputSpool(std::uint64_t first, std::uint32_t count);
    void append(std::uint64_t instance, std::string_view text);
    /// At most the last `most` bytes, after a line that says how many are left out.
    std::string tail(std::uint64_t instance, std::size_t most);

private:
    /// It is stored after the text of the piece that follows it.
    struct Piece {
        std::uint64_t end = 0; ///< Of its text in the file.
        std::uint64_t size = 0;
        std::uint64_t total = 0; ///< With all before it.
    };
    void require_good() const;

    TemporaryFolder folder_;
    std::fstream file_;
    std::uint64_t size_ = 0;
    std::uint64_t first_;
    std::vector<Piece> last_;
};

/// Gathers text by instance, and passes it on in large pieces. Its calls throw Error if a file cannot be written.
class InstanceOutput {
public:
    std::optional<LogFolder> logs;
    std::optional<OutputSpool> spool;

    bool is_wanted() const { return logs || spool; }
    void add(std::uint64_t instance, std::string_view text);
    /// Often enough to follow a log as it grows, and seldom enough not to slow a large sweep.
    void flush_if_due();
    void flush();

private:
    using Clock = std::chrono::steady_clock;

    std::map<std::uint64_t, std::string> held_;
    std::size_t held_bytes_ = 0;
    Clock::time_point due_;
};

} // namespace replay
