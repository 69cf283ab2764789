// A GPU program in a run file. A cycle is a launch, the log is the entries of the only ring, and an image is
//
//   the first page     as for any model; `cause` is the program's exit status
//   the directory      a Directory and its Chunks, in whole pages
//   the chunks         each in whole pages
//   the last page      whose first word is 1 if the chunks are all of the device's memory
//
// So images grow and shrink with the program's allocations. The first checkpoint has no memory, and nor has one that is
// written after the program has ended, only to keep the rest of its log. A resume goes on from the last that has, so
// each checkpoint names the one whose log it continues.
#pragma once

#include "models/program/entries.hpp"
#include "runtime/model/model.hpp"
#include "state/read/run_reader.hpp"

namespace replay::program {

inline constexpr std::string_view model_kind = "program";
inline constexpr std::size_t page_bytes = page_words * sizeof(Word);

struct Directory {
    std::uint64_t version = 1;
    std::uint64_t launches = 0; ///< The checkpoint's cycle, unless an abandoned log has taken that.
    std::uint64_t continues = 0;
    std::uint64_t chunks = 0;
    std::array<char, 224> limit{}; ///< See Kind::limit.
};

constexpr std::uint64_t pages_for(std::uint64_t bytes) { return (bytes + page_bytes - 1) / page_bytes; }

/// Of an image with so many pages after its first.
std::shared_ptr<const Layout> layout_with(std::uint64_t pages = 2);

/// It has no engine, since only the program itself can run its launches.
std::shared_ptr<const Model> make_model(std::string stored_form);

/// What a recording stores as its model: the kind and the command line, each word ending in a zero.
std::string stored_form_of(std::span<const std::string> command);

/// It reads only the file's first record, and throws nothing.
bool is_recording(const std::filesystem::path& path);

/// Its calls may throw Damage. Several threads may use it at once.
class Recording {
public:
    struct Mark {
        Checkpoint checkpoint;
        Directory directory;
        Status status{};
        int exit_status = 0;
        bool has_memory = false;
    };

    explicit Recording(File file);

    const RunReader& file() const { return file_; }
    std::string name() const { return file_.path().string(); }
    /// Only to be shown.
    std::vector<std::string> command() const;
    /// The checkpoints whose entries are the log, in order.
    const std::vector<Mark>& marks() const { return marks_; }
    std::uint64_t launches() const { return marks_.back().directory.launches; }
    /// Empty if it can be resumed.
    std::string limit() const;
    /// The last mark with memory after at most so many launches, or else the first.
    std::size_t mark_before(std::uint64_t launches) const;
    std::uint64_t resumed_from() const { return marks_[mark_before(UINT64_MAX)].directory.launches; }

    std::vector<Chunk> chunks_of(const Mark& mark) const;

    /// Goes through a checkpoint's chunks, and reads some megabytes at a time.
    class Memory {
    public:
        /// `region` 0 takes all.
        Memory(const Recording& recording, const Mark& mark, std::uint64_t region = 0);
        /// The bytes are valid until the next call. They are empty at the end.
        std::pair<Place, std::string_view> next();

    private:
        const HeapReader& heap_;
        std::vector<std::pair<Chunk, std::uint64_t>> chunks_; ///< With the address of its part of the page table.
        std::size_t taken_ = 0;
        std::string bytes_;
    };

    /// Goes through the log in constant memory.
    class Reader {
    public:
        /// It reads up to and with the entries of the mark `last`.
        explicit Reader(const Recording& recording, std::size_t last = SIZE_MAX)
            : recording_(recording), last_(std::min(last, recording.marks().size() - 1)) {}
        /// False at the end.
        bool next(Entry& entry);
        void extend_to(std::size_t last) { last_ = std::min(last, recording_.marks().size() - 1); }

    private:
        const Recording& recording_;
        std::size_t last_;
        std::size_t mark_ = 0;
        Checkpoint rest_;
        RingEntries batch_;
        std::size_t taken_ = 0;
    };

private:
    Mark read_mark(const Checkpoint& checkpoint) const;
    std::uint64_t address_of(const Checkpoint& checkpoint, std::uint64_t page) const;

    RunReader file_;
    std::vector<Mark> marks_;
};

/// How an entry lies in the ring: the site is its kind, and above that the bytes that pad it to words.
void append_entry(RingEntries& ring, std::uint64_t launches, const Entry& entry);

} // namespace replay::program
