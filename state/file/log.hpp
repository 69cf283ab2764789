// A list of logged inputs that takes the same memory however long it grows.
//
// It is a row of pieces and a tail. Only the tail is in memory. A piece is a catalog record of a run file, or a tail
// that grew too long and went to a scratch file. It is decoded when an item of it is needed, and the last few that the
// process has decoded are kept. Pieces never change, so a copy of a log shares them.
#pragma once

#include "state/image/cycle.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

namespace replay {

struct Catalog;
class ScratchFile;

/// Of Assignment or LiveEntry. Several threads may read it at once. Adding to it spoils what it has handed out.
template <typename T>
class Log {
public:
    /// Consecutive items, which stay in memory for as long as this object.
    struct Held : std::span<const T> {
        std::uint64_t start = 0; ///< The index of the first.
        std::shared_ptr<const std::vector<T>> owner;

        bool has(std::uint64_t index) const { return index - start < this->size(); }
    };

    class Iterator {
    public:
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        Iterator() = default;
        Iterator(const Log& log, std::uint64_t index) : log_(&log), index_(index) {}

        const T& operator*() const {
            if (!held_.has(index_)) held_ = log_->piece_with(index_);
            return held_[index_ - held_.start];
        }
        Iterator& operator++() {
            ++index_;
            return *this;
        }
        void operator++(int) { ++index_; }
        bool operator==(const Iterator& other) const { return index_ == other.index_; }

    private:
        const Log* log_ = nullptr;
        std::uint64_t index_ = 0;
        mutable Held held_;
    };

    Log() = default;
    /// These all stay in memory.
    Log(std::vector<T> items);
    Log(std::initializer_list<T> items) : Log(std::vector(items)) {}

    void push_back(T item);
    void append(const Log& more);
    /// Appends the items of one catalog, which `load` decodes again whenever they are needed.
    void append_stored(Log items, std::function<Catalog()> load);

    std::uint64_t size() const { return stored_ + tail_.size(); }
    bool empty() const { return size() == 0; }
    Iterator begin() const { return {*this, 0}; }
    Iterator end() const { return {*this, size()}; }
    auto from(std::uint64_t index) const { return std::ranges::subrange(Iterator(*this, index), end()); }
    Held piece_with(std::uint64_t index) const;
    bool operator==(const Log& other) const;

    /// From this index on, the items are in the order of their cycles.
    std::uint64_t in_order_from() const { return in_order_from_; }
    /// Those of one cycle keep their order.
    void sort();

    // These need the order of cycles.

    /// How many come before `cycle`.
    std::uint64_t count_before(Cycle cycle) const;
    Held at(Cycle cycle) const;
    /// The first cycle after `cycle` that has any, or `never`.
    Cycle next_after(Cycle cycle) const;
    /// Readers that keep between `cycle` and this later one decode each piece once, however many they are.
    Cycle horizon(Cycle cycle) const;

private:
    struct Stored;
    struct Piece {
        std::uint64_t start = 0;
        Cycle last; ///< Of its last item.
        std::shared_ptr<const Stored> stored;
    };
    void note_next(Cycle first, std::uint64_t in_order_from, Cycle last);
    void store_tail(std::function<Catalog()> load);
    void spill_tail();
    auto first_piece_to_reach(Cycle cycle) const { return std::ranges::lower_bound(pieces_, cycle, {}, &Piece::last); }

    std::vector<Piece> pieces_;
    std::uint64_t stored_ = 0; ///< The items of all pieces.
    std::vector<T> tail_;
    std::size_t tail_bytes_ = 0;
    std::uint64_t in_order_from_ = 0;
    Cycle last_; ///< Of the last item.
    struct Spool;
    std::shared_ptr<Spool> spool_;
};

} // namespace replay
