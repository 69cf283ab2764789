#include "state/file/file_log.hpp"

#include "state/image/image.hpp"
#include "support/error.hpp"

#include <utility>

namespace replay {
namespace {

constexpr std::size_t event_header_words = 4;
constexpr unsigned event_size_shift = 8;

} // namespace

void log_event(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle, LoggedEvent logged) {
    // A record holds thousands of entries.
    constexpr std::size_t most_data = 2048;
    auto& [kind, file, rest] = logged.event;
    do {
        const std::string_view bytes = kind == FileEvent::Kind::data ? rest.substr(0, most_data) : rest;
        rest.remove_prefix(bytes.size());
        std::vector<Word> words(event_header_words + words_for(8 * bytes.size()));
        words[0] = static_cast<Word>(bytes.size() << event_size_shift) | static_cast<Word>(kind);
        words[1] = file;
        write64(words, 2, logged.instance);
        bytes.copy(reinterpret_cast<char*>(words.data() + event_header_words), bytes.size());
        log.push_back({ring, {cycle, Bits(static_cast<std::uint32_t>(words.size() * word_bits), words)}});
    } while (!rest.empty());
}

LoggedEvent logged_event(const LiveEntry& entry) {
    const std::span<const Word> words = entry.entry.payload.words();
    const std::size_t size = words.empty() ? 0 : words[0] >> event_size_shift;
    if (words.size() != event_header_words + words_for(8 * size) ||
        (words[0] & low_mask(event_size_shift)) > static_cast<Word>(FileEvent::Kind::standard_error))
        throw Error("the run's log of files is not valid");
    return {read64(words, 2),
            {static_cast<FileEvent::Kind>(words[0] & low_mask(event_size_shift)),
             words[1],
             {reinterpret_cast<const char*>(words.data() + event_header_words), size}}};
}

void log_read_file(Log<LiveEntry>& log, std::uint32_t ring, Cycle cycle, const FileContents::value_type& file) {
    using enum FileEvent::Kind;
    log_event(log, ring, cycle, {.event = {.kind = name, .bytes = file.first}});
    if (file.second) log_event(log, ring, cycle, {.event = {.kind = data, .bytes = *file.second}});
    log_event(log, ring, cycle, {.event = {.kind = file.second ? close : flush}});
}

void add_read_files(const Log<LiveEntry>& ring, std::uint64_t first, FileContents& files) {
    std::string name;
    std::string contents;
    for (const LiveEntry& entry : ring.from(first)) {
        const FileEvent event = logged_event(entry).event;
        if (event.kind == FileEvent::Kind::data) {
            contents += event.bytes;
            continue;
        }
        if (event.kind == FileEvent::Kind::close) files.try_emplace(name, std::move(contents));
        if (event.kind == FileEvent::Kind::flush) files.try_emplace(name);
        name = event.bytes;
        contents = {};
    }
}

} // namespace replay
