#include "state/write/heap_writer.hpp"

#include "support/parallel.hpp"

#include <utility>

namespace replay {
namespace {

constexpr std::size_t frame_size = std::size_t{256} << 10;
/// Enough to keep the cores at work while a write waits for the disk.
constexpr std::size_t frames_per_thread = 32;

/// One of them is often waiting for the disk.
std::size_t most_threads() {
    static const std::size_t count = usable_cores() + 1;
    return count;
}

/// Releases a lock for its own lifetime.
class Unlocked {
public:
    explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock) { lock_.unlock(); }
    ~Unlocked() { lock_.lock(); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;

private:
    std::unique_lock<std::mutex>& lock_;
};

} // namespace

HeapWriter::~HeapWriter() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    submitted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

Extent HeapWriter::append(std::span<const std::byte> bytes) {
    const Extent extent{.start = size_, .size = bytes.size()};
    size_ += bytes.size();
    for (std::string_view rest(reinterpret_cast<const char*>(bytes.data()), bytes.size()); !rest.empty();) {
        const std::string_view piece = rest.substr(0, frame_size - open_.size);
        std::vector<std::string_view>& loans = open_.loans;
        if (!lending_ && open_.content.capacity() < frame_size) open_.content.reserve(frame_size);
        if (!lending_)
            open_.content += piece;
        else if (!loans.empty() && loans.back().data() + loans.back().size() == piece.data())
            loans.back() = {loans.back().data(), loans.back().size() + piece.size()};
        else
            loans.push_back(piece);
        open_.size += piece.size();
        rest.remove_prefix(piece.size());
        if (open_.size == frame_size) submit();
    }
    return extent;
}

void HeapWriter::lending(const std::function<void()>& work) {
    std::exception_ptr failure;
    lending_ = true;
    try {
        work();
        for (const std::string_view loan : open_.loans) open_.content += loan;
    } catch (...) {
        failure = std::current_exception();
    }
    lending_ = false;
    open_.loans.clear();
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return borrowing_ == 0; });
    if (failure) std::rethrow_exception(failure);
}

void HeapWriter::flush() {
    // Small checkpoints, which fill no frame between two commits, never start a thread.
    std::optional<PackedBody> last;
    if (open_.size > 0) last = pack(open_.content);
    open_.content.clear();
    open_.size = 0;
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return failure_ || frames_.empty(); });
    if (failure_) std::rethrow_exception(failure_);
    if (last) write(*last);
    if (content_bytes_ > 0) ratio_ = static_cast<double>(body_bytes_) / static_cast<double>(content_bytes_);
}

void HeapWriter::submit() {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return failure_ || frames_.size() < most_threads() * frames_per_thread; });
    if (failure_) std::rethrow_exception(failure_);
    if (idle_ <= frames_.size() - taken_ && threads_.size() < most_threads()) threads_.emplace_back([this] { work(); });
    frames_.push_back(std::exchange(open_, {}));
    if (!spare_.empty()) {
        open_.content = std::move(spare_.back());
        spare_.pop_back();
    }
    if (!frames_.back().loans.empty()) ++borrowing_;
    submitted_.notify_one();
}

void HeapWriter::work() {
    std::string gathered;
    std::unique_lock lock(mutex_);
    while (true) {
        ++idle_;
        submitted_.wait(lock, [&] { return closing_ || taken_ < frames_.size(); });
        --idle_;
        if (closing_) return;
        try {
            pack_next(lock, gathered);
            write_packed(lock);
        } catch (...) {
            failure_ = std::current_exception();
            progressed_.notify_one();
        }
    }
}

void HeapWriter::pack_next(std::unique_lock<std::mutex>& lock, std::string& gathered) {
    Frame& frame = frames_[taken_++];
    if (!frame.loans.empty()) {
        // Also after an exception, or the lender would wait for ever.
        const auto repay = [](HeapWriter* self) {
            if (--self->borrowing_ == 0) self->progressed_.notify_one();
        };
        const std::unique_ptr<HeapWriter, decltype(repay)> debt(this, repay);
        const Unlocked unlocked(lock);
        gathered.assign(frame.content);
        for (const std::string_view loan : frame.loans) gathered += loan;
    }
    PackedBody packed;
    {
        const Unlocked unlocked(lock);
        packed = pack(frame.loans.empty() ? frame.content : gathered);
    }
    std::string used = std::exchange(frame.content, {});
    used.clear();
    if (used.capacity() >= frame_size) spare_.push_back(std::move(used));
    frame.packed = std::move(packed);
}

/// Whichever thread finds the first frame ready writes for all. After an Error `writing_` stays set, so none does.
void HeapWriter::write_packed(std::unique_lock<std::mutex>& lock) {
    if (std::exchange(writing_, true)) return;
    while (!closing_ && !frames_.empty() && frames_.front().packed) {
        {
            const PackedBody packed = std::move(*frames_.front().packed);
            const Unlocked unlocked(lock);
            write(packed);
        }
        frames_.pop_front();
        --taken_;
        progressed_.notify_one();
    }
    writing_ = false;
}

void HeapWriter::write(const PackedBody& packed) {
    records_.append_frame(packed);
    content_bytes_ += packed.content_size;
    body_bytes_ += packed.body.size();
}

} // namespace replay
