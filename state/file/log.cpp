#include "state/file/log.hpp"

#include "state/file/records.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"
#include "support/scratch_file.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

namespace replay {
namespace {

constexpr std::size_t longest_tail = 1 << 20;
constexpr std::size_t kept_piece_bytes = 10 << 20;

Cycle cycle_in(const Assignment& one) { return one.cycle; }
Cycle cycle_in(const LiveEntry& one) { return one.entry.cycle; }
constexpr auto by_cycle = [](const auto& one) { return cycle_in(one); };

template <typename T>
Log<T>& list_in(Catalog& catalog) {
    if constexpr (std::is_same_v<T, Assignment>)
        return catalog.inputs.assignments;
    else
        return catalog.inputs.live;
}

/// One budget for all logs, since a merge opens hundreds.
void keep_for_a_while(std::shared_ptr<const void> piece, std::size_t bytes) {
    static std::mutex mutex;
    static std::deque<std::pair<std::shared_ptr<const void>, std::size_t>> kept;
    static std::size_t total = 0;
    const std::scoped_lock lock(mutex);
    kept.emplace_back(std::move(piece), bytes);
    for (total += bytes; total > kept_piece_bytes && kept.size() > 2; kept.pop_front()) total -= kept.front().second;
}

template <typename T>
Log<T> merged_logs(const Log<T>& a, const Log<T>& b) {
    Log<T> both;
    auto left = a.begin();
    auto right = b.begin();
    while (left != a.end() || right != b.end()) {
        auto& next = right == b.end() || (left != a.end() && cycle_in(*left) <= cycle_in(*right)) ? left : right;
        both.push_back(*next);
        ++next;
    }
    return both;
}

} // namespace

template <typename T>
struct Log<T>::Stored {
    std::function<Catalog()> load;
    std::size_t size = 0;
    std::size_t bytes = 0;
    mutable std::mutex mutex;
    mutable std::weak_ptr<const std::vector<T>> loaded;

    std::shared_ptr<const std::vector<T>> items() const {
        const std::scoped_lock lock(mutex);
        std::shared_ptr<const std::vector<T>> found = loaded.lock();
        if (found) return found;
        Catalog catalog = load();
        loaded = found = std::make_shared<const std::vector<T>>(std::move(list_in<T>(catalog).tail_));
        if (found->size() != size) throw Error("a run file has changed while it was being read");
        keep_for_a_while(found, bytes);
        return found;
    }
};

template <typename T>
struct Log<T>::Spool {
    ScratchFile file;
    std::atomic<std::uint64_t> size = 0; ///< Copies of a log share the spool.
};

template <typename T>
Log<T>::Log(std::vector<T> items) : tail_(std::move(items)) {
    for (std::size_t i = 0; i < tail_.size(); ++i) {
        if (std::exchange(last_, cycle_in(tail_[i])) > cycle_in(tail_[i])) in_order_from_ = i;
        tail_bytes_ += bytes_in_record(tail_[i]);
    }
}

/// Before some items are appended.
template <typename T>
void Log<T>::note_next(Cycle first, std::uint64_t in_order_from, Cycle last) {
    if (first < last_ || in_order_from > 0) in_order_from_ = size() + in_order_from;
    last_ = last;
}

template <typename T>
void Log<T>::push_back(T item) {
    if (tail_bytes_ >= longest_tail) spill_tail();
    note_next(cycle_in(item), 0, cycle_in(item));
    tail_bytes_ += bytes_in_record(item);
    tail_.push_back(std::move(item));
}

template <typename T>
void Log<T>::append(const Log& more) {
    if (more.pieces_.empty()) {
        for (const T& item : more.tail_) push_back(item);
        return;
    }
    spill_tail();
    note_next(empty() ? last_ : cycle_in(*more.begin()), more.in_order_from_, more.last_);
    for (const Piece& piece : more.pieces_) pieces_.push_back({stored_ + piece.start, piece.last, piece.stored});
    stored_ += more.stored_;
    tail_ = more.tail_;
    tail_bytes_ = more.tail_bytes_;
}

template <typename T>
void Log<T>::append_stored(Log items, std::function<Catalog()> load) {
    if (items.empty()) return;
    if (pieces_.empty() && tail_bytes_ + items.tail_bytes_ < longest_tail) return append(items);
    if (!tail_.empty()) { // Not spilled, so that reading a file needs no other.
        Catalog start;
        list_in<T>(start) = tail_;
        store_tail([start = std::move(start)] { return start; });
    }
    note_next(cycle_in(items.tail_.front()), items.in_order_from_, items.last_);
    tail_ = std::move(items.tail_);
    tail_bytes_ = items.tail_bytes_;
    store_tail(std::move(load));
}

template <typename T>
void Log<T>::store_tail(std::function<Catalog()> load) {
    const auto stored = std::make_shared<Stored>();
    stored->load = std::move(load);
    stored->size = tail_.size();
    stored->bytes = std::exchange(tail_bytes_, 0);
    pieces_.push_back({.start = stored_, .last = cycle_in(tail_.back()), .stored = stored});
    stored_ += tail_.size();
    tail_ = std::vector<T>();
}

template <typename T>
void Log<T>::spill_tail() {
    if (tail_.empty()) return;
    if (!spool_) spool_ = std::make_shared<Spool>();
    Catalog catalog;
    list_in<T>(catalog).tail_.swap(tail_);
    const std::string content = encode_catalog(catalog);
    list_in<T>(catalog).tail_.swap(tail_);
    const std::string body = compress(content);
    const std::uint64_t offset = spool_->size.fetch_add(body.size());
    spool_->file.write(offset, body);
    store_tail([spool = spool_, offset, size = body.size(), whole = content.size()] {
        return decode_catalog(decompress(spool->file.read(offset, size), whole).value_or("")).value_or(Catalog());
    });
}

template <typename T>
Log<T>::Held Log<T>::piece_with(std::uint64_t index) const {
    if (index >= stored_) return {tail_, stored_};
    const Piece& piece = *std::prev(std::ranges::upper_bound(pieces_, index, {}, &Piece::start));
    const std::shared_ptr<const std::vector<T>> items = piece.stored->items();
    return {*items, piece.start, items};
}

template <typename T>
bool Log<T>::operator==(const Log& other) const {
    return size() == other.size() && std::ranges::equal(*this, other);
}

/// A merge sort of the stretches that are in order already.
template <typename T>
void Log<T>::sort() {
    if (in_order_from_ == 0) return;
    std::vector<Log> stack;
    const auto merge_top = [&] {
        const Log top = std::move(stack.back());
        stack.pop_back();
        stack.back() = merged_logs(stack.back(), top);
    };
    for (const T& item : *this) {
        if (stack.empty() || cycle_in(item) < stack.back().last_) {
            while (stack.size() > 1 && stack[stack.size() - 2].size() <= 2 * stack.back().size()) merge_top();
            stack.emplace_back();
        }
        stack.back().push_back(item);
    }
    while (stack.size() > 1) merge_top();
    *this = std::move(stack.front());
}

template <typename T>
std::uint64_t Log<T>::count_before(Cycle cycle) const {
    const auto piece = first_piece_to_reach(cycle);
    const Held held = piece_with(piece == pieces_.end() ? stored_ : piece->start);
    return held.start + (std::ranges::lower_bound(held, cycle, {}, by_cycle) - held.begin());
}

template <typename T>
Log<T>::Held Log<T>::at(Cycle cycle) const {
    if (empty() || cycle > last_) return {};
    const std::uint64_t first = count_before(cycle);
    Held held = piece_with(first);
    const std::span<const T> own = std::ranges::equal_range(held, cycle, {}, by_cycle);
    if (first + own.size() < held.start + held.size() || !held.owner) return {own, first, std::move(held.owner)};
    const auto all = std::make_shared<std::vector<T>>(); // They may go on in the next piece.
    for (auto next = Iterator(*this, first); next != end() && cycle_in(*next) == cycle; ++next) all->push_back(*next);
    return {*all, first, all};
}

template <typename T>
Cycle Log<T>::next_after(Cycle cycle) const {
    return cycle >= last_ ? never : cycle_in(*Iterator(*this, count_before(cycle + 1)));
}

template <typename T>
Cycle Log<T>::horizon(Cycle cycle) const {
    std::size_t bytes = 0;
    for (auto piece = first_piece_to_reach(cycle); piece != pieces_.end(); ++piece) {
        bytes += piece->stored->bytes;
        if (3 * bytes >= kept_piece_bytes) return piece->last + 1;
    }
    return never;
}

template class Log<Assignment>;
template class Log<LiveEntry>;

} // namespace replay
