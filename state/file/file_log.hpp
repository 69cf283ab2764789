// Files in a run's input log. They are live entries of two reserved rings, each entry a FileEvent: a word with its kind
// and above that its number of bytes, a word with the file's number, two with the instance, and then the bytes.
//
// A file that was read is its name, its data, and `close`. One that was missing is its name and `flush`.
#pragma once

#include "state/file/catalog.hpp"
#include "state/image/file_event.hpp"
#include "state/image/invocation.hpp"

namespace replay {

/// Reads a file that the run has not stored yet, and stores it. `source` is the source file that names it. The result
/// lasts as long as the run. Only an engine that records has one: re-execution touches no file.
using FetchFile = std::function<std::optional<std::string_view>(const std::string& name, const std::string& source)>;

struct LoggedEvent {
    static constexpr std::uint64_t all_instances = UINT64_MAX;

    std::uint64_t instance = all_instances;
    FileEvent event;
};

/// Long data takes several entries.
void log_event(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle, LoggedEvent logged);
/// Its bytes lie in the entry. Throws Error if that holds no event.
LoggedEvent logged_event(const LiveEntry& entry);

void log_read_file(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle, const FileContents::value_type& file);
/// Adds the files of that ring's entries from `first` on, unless their names are there already.
void add_read_files(const Log<LiveEntry>& ring, std::uint64_t first, FileContents& files);

} // namespace replay
