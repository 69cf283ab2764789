#include "state/write/background_writer.hpp"

#include <chrono>

namespace replay {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t queue_limit = std::size_t{256} << 20;
/// Small checkpoints that come faster than they are written would otherwise take long to reach that size.
constexpr std::size_t most_queued = 1024;
constexpr std::chrono::seconds commit_period{1};

std::size_t bytes_of(const BackgroundWriter::Item& item) {
    std::size_t bytes = sizeof item;
    if (const auto* images = std::get_if<Images>(&item)) bytes += images->bytes();
    if (const auto* snapshot = std::get_if<std::unique_ptr<Snapshot>>(&item)) bytes += (*snapshot)->bytes();
    if (const auto* entries = std::get_if<RingEntries>(&item)) {
        for (std::size_t i = 0; i < entries->size(); ++i)
            bytes += sizeof(RingEntry) + (*entries)[i].payload.size_bytes();
    }
    if (const auto* inputs = std::get_if<InputLog>(&item)) {
        constexpr std::size_t weight = 16; // A byte of these takes that much longer to write than one of a page.
        for (const Assignment& one : inputs->assignments) bytes += weight * bytes_in_record(one);
        for (const LiveEntry& one : inputs->live) bytes += weight * bytes_in_record(one);
    }
    if (const auto* tables = std::get_if<Tables>(&item)) {
        for (const auto& [number, table] : *tables) bytes += table.words().size_bytes();
    }
    return bytes;
}

} // namespace

BackgroundWriter::BackgroundWriter(std::unique_ptr<RunWriter> writer) : writer_(std::move(writer)) {
    thread_ = std::thread([this] {
        try {
            work();
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            failure_ = std::current_exception();
            queue_.clear(); // An engine may be waiting for a snapshot's memory.
            changed_.notify_all();
        }
    });
}

BackgroundWriter::~BackgroundWriter() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = commit_wanted_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void BackgroundWriter::add(Item item) {
    const std::size_t bytes = bytes_of(item);
    const bool has_pages =
        std::holds_alternative<Images>(item) || std::holds_alternative<std::unique_ptr<Snapshot>>(item);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || (queued_bytes_ < queue_limit && queue_.size() < most_queued); });
    if (failure_) std::rethrow_exception(failure_);
    queue_.push_back({.item = std::move(item), .bytes = bytes, .has_pages = has_pages});
    queued_bytes_ += bytes;
    if (has_pages) {
        ++queued_with_pages_;
        last_cost_.reset();
    }
    changed_.notify_all();
}

void BackgroundWriter::commit() {
    start_commit();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || commits_answered_ == commits_asked_; });
    if (failure_) std::rethrow_exception(failure_);
}

void BackgroundWriter::start_commit() {
    const std::scoped_lock lock(mutex_);
    commit_wanted_ = true;
    ++commits_asked_;
    changed_.notify_all();
}

std::optional<CheckpointCost> BackgroundWriter::last_cost() {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return last_cost_;
}

void BackgroundWriter::work() {
    Clock::time_point next_commit = Clock::now() + commit_period;
    std::unique_lock lock(mutex_);
    while (true) {
        const auto has_work = [&] { return !queue_.empty() || commit_wanted_; };
        if (writer_->has_uncommitted())
            changed_.wait_until(lock, next_commit, has_work);
        else
            changed_.wait(lock, has_work);
        std::optional<Queued> next;
        if (!queue_.empty()) {
            next = std::move(queue_.front());
            queue_.pop_front();
        }
        const bool answering = commit_wanted_ && queue_.empty();
        const bool last = closing_ && answering;
        if (answering) commit_wanted_ = false;
        const std::uint64_t asked = commits_asked_;

        lock.unlock();
        if (next) std::visit([&](auto& item) { writer_->add(std::move(item)); }, next->item);
        if (writer_->has_uncommitted() && (answering || Clock::now() >= next_commit)) {
            writer_->commit();
            next_commit = Clock::now() + commit_period;
        }
        lock.lock();

        if (last) return;
        if (next) queued_bytes_ -= next->bytes;
        if (next && next->has_pages) --queued_with_pages_;
        if (queued_with_pages_ == 0 && !writer_->has_uncommitted()) last_cost_ = writer_->last_cost();
        if (answering) commits_answered_ = asked;
        changed_.notify_all();
    }
}

} // namespace replay
