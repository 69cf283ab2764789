#pragma once

#include "state/file/records.hpp"

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <span>

namespace replay {

/// A data record and the heap address of its first byte.
struct HeapFrame {
    std::uint64_t start = 0;
    Record record;
    std::shared_ptr<const std::string> content; ///< Only if it was recovered from elsewhere than that record.

    std::uint64_t end() const { return start + record.header.content_size; }
    bool holds(std::uint64_t address) const { return address >= start && address < end(); }
};

/// Several threads may use it at once. It keeps the latest frames, and threads that need the same frame
/// decompress it once. Any call may throw Damage.
class HeapReader {
public:
    /// Gives the last frame that starts at or before an address.
    using Locate = std::function<std::optional<HeapFrame>(std::uint64_t address)>;
    HeapReader(const File& file, std::uint64_t size, Locate locate)
        : file_(file), size_(size), locate_(std::move(locate)) {}

    static constexpr std::size_t usually_kept = std::size_t{64} << 20;
    void keep_at_most(std::size_t bytes) const {
        const std::scoped_lock lock(mutex_);
        most_kept_bytes_ = bytes;
    }

    const File& file() const { return file_; }
    std::uint64_t size() const { return size_; }
    /// Reports damage unless the heap holds all of it.
    void require(Extent extent) const;
    void read(std::uint64_t address, std::span<std::byte> into) const;

    /// Many reads, in any order, that are done together: frame by frame, on all cores.
    class Gather {
    public:
        explicit Gather(const HeapReader& heap) : heap_(heap) {}
        void add(std::uint64_t address, std::span<std::byte> into);
        void read();

    private:
        struct Piece {
            std::uint64_t address;
            std::span<std::byte> into;
        };
        struct Group {
            HeapFrame frame;
            std::vector<Piece> pieces;
        };
        Group& group_of(std::uint64_t address);

        const HeapReader& heap_;
        std::map<std::uint64_t, Group> groups_;
        Group* last_ = nullptr;
    };

    /// Small reads in sequence, which take no lock within a frame.
    class Cursor {
    public:
        Cursor(const HeapReader& heap, Extent extent);
        std::uint64_t left() const { return end_ - address_; }
        /// At most what is left.
        void read(std::span<std::byte> into);

    private:
        const HeapReader& heap_;
        std::uint64_t address_;
        std::uint64_t end_;
        std::shared_ptr<const std::string> content_;
        std::string_view unread_;
    };

private:
    struct Kept {
        HeapFrame frame;
        std::mutex loading;
        std::shared_ptr<const std::string> content;
    };
    using Recent = std::list<std::shared_ptr<Kept>>;
    HeapFrame frame_of(std::uint64_t address) const;
    std::shared_ptr<const std::string> load(const HeapFrame& frame) const;

    const File& file_;
    std::uint64_t size_;
    Locate locate_;
    mutable std::mutex mutex_;
    mutable Recent recent_;
    mutable std::map<std::uint64_t, Recent::iterator> by_start_;
    mutable std::size_t kept_bytes_ = 0;
    mutable std::size_t most_kept_bytes_ = usually_kept;
};

} // namespace replay
