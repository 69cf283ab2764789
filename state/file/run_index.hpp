// The index finds a record without reading those before it. It is three lists of links, in the order of their keys:
//
//   frames    heap address of the first byte -> data record
//   catalogs  cycle of the first checkpoint  -> catalog record
//   events    its own offset                 -> catalog record that holds more than checkpoints
//
// Each is a B-tree that grows only at its end. A node is written once, when it is full; a root record holds the nodes
// that are not full yet. The index holds nothing that the other records do not, so a reader adds the few records after
// the last root by itself, and all of them if there is no root that it can read.
#pragma once

#include "state/file/tail.hpp"

#include <array>
#include <functional>
#include <map>
#include <mutex>

namespace replay {

struct Link {
    std::uint64_t key = 0;
    std::uint64_t offset = 0;
    bool operator==(const Link&) const = default;
};

enum class IndexList : std::uint8_t { frames, catalogs, events };

/// The part of the index that is not in full nodes. It is all that a writer keeps.
class IndexTop {
public:
    /// Level 0 links to the records themselves, and each other level to nodes of the one below, with earlier keys.
    using Levels = std::vector<std::vector<Link>>;
    /// Appends a record and returns its offset.
    using Append = std::function<std::uint64_t(RecordKind kind, std::string_view content)>;

    static std::optional<IndexTop> decode(std::string_view root);

    const Levels& levels(IndexList list) const { return lists_.at(static_cast<std::size_t>(list)); }
    std::uint64_t heap_size() const { return heap_size_; }

    /// Takes note of the next record. `catalog` is its content if it is one.
    void add(const Record& record, const Catalog* catalog);
    /// Whether so many records have no root that they would slow opening down.
    bool wants_root() const;
    /// Appends the nodes that are full and then a root, whose offset it returns.
    std::uint64_t store(const Append& append);

private:
    void link(IndexList list, Link link);

    std::array<Levels, 3> lists_;
    std::uint64_t heap_size_ = 0;
    std::uint64_t records_since_root_ = 0;
    std::uint64_t bytes_since_root_ = 0;
};

/// The index of a file as of its last commit, and of the whole records after that unless a writer is at work. Several
/// threads may use it at once. Any call may throw Damage.
class RunIndex {
public:
    explicit RunIndex(const File& file);

    const File& file() const { return file_; }
    std::uint64_t size_when_opened() const { return size_when_opened_; }
    const Record& last_commit() const { return last_commit_; }
    const Tail& tail() const { return tail_; }
    const Record& last_record() const { return tail_.whole.empty() ? last_commit_ : tail_.whole.back(); }
    /// Reports damage if repair could recover more than this index has. Whatever would drop the tail calls it first.
    void require_droppable_tail() const;
    /// Of the last commit. With no root if that could not be read.
    const CommitNote& note() const { return note_; }
    const IndexTop& top() const { return top_; }

    /// The last link whose key is at most `key`. It reads one node for each factor of 128 in the list's length.
    std::optional<Link> find(IndexList list, std::uint64_t key) const;
    void for_each(IndexList list, const std::function<void(const Link&)>& visit) const;
    /// Reads every record of the run, and checks that the index and the commits tell the same as they do.
    /// Returns the first record whose body is not valid, unless it reports other damage.
    std::optional<Record> check_records() const;

private:
    using Node = std::shared_ptr<const std::vector<Link>>;
    Node node(const Link& link) const;
    void walk(const Record* after, const std::function<void(const Record&)>& visit) const;
    void require_link(IndexList list, std::uint64_t key, const Record& record) const;

    const File& file_;
    std::uint64_t size_when_opened_; ///< A writer may add more meanwhile.
    Record last_commit_;
    CommitNote note_;
    Tail tail_;
    IndexTop top_;
    mutable std::mutex mutex_;
    mutable std::map<std::uint64_t, Node> nodes_;
};

} // namespace replay
