// `bisect --report`: a page, and beside it both waveforms and a checkpoint of each run.
#pragma once

#include "replay/bisect/dump/bisect.hpp"

namespace replay {

/// What a comparison has found, and the sides that it was made of.
struct Findings {
    const BisectReport& report;
    const Run& a;
    const Run* b = nullptr;           ///< Null for a dump, and for a's own re-execution.
    const DumpReport* dump = nullptr; ///< Set for a dump.
    std::string backend;
};

/// The page, and all that may go beside it.
std::vector<std::filesystem::path> files_of_report(const std::filesystem::path& page);

/// Throws Error unless the page and all that may go beside it can be written without loss. What an earlier report wrote
/// may be replaced if it has not changed since. `force` allows other files of the same kinds, but for the `inputs`.
void require_room_for_report(const std::filesystem::path& page, std::span<const std::string> inputs, bool force);

/// Returns the files that it wrote.
std::vector<std::string> write_report(const Findings& findings, const std::filesystem::path& page, Observer& observer);

} // namespace replay
