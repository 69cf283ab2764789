#include "state/background_writer.hpp"

#include <chrono>

namespace replay {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t queue_limit = std::size_t{256} << 20;
constexpr std::chrono::seconds commit_period{1};

std::size_t bytes_of(const BackgroundWriter::Item& item) {
    std::size_t bytes = sizeof item;
    if (const auto* images = std::get_if<Images>(&item)) bytes += images->words().size_bytes();
    if (const auto* entries = std::get_if<RingEntries>(&item)) {
        for (std::size_t i = 0; i < entries->size(); ++i)
            bytes += sizeof(RingEntry) + (*entries)[i].payload.size_bytes();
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
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || queued_bytes_ < queue_limit; });
    if (failure_) std::rethrow_exception(failure_);
    queue_.push_back({.item = std::move(item), .bytes = bytes});
    queued_bytes_ += bytes;
    changed_.notify_all();
}

void BackgroundWriter::commit() {
    std::unique_lock lock(mutex_);
    commit_wanted_ = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return failure_ || !commit_wanted_; });
    if (failure_) std::rethrow_exception(failure_);
}

void BackgroundWriter::work() {
    Clock::time_point next_commit = Clock::now() + commit_period;
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait_for(lock, commit_period, [&] { return !queue_.empty() || commit_wanted_; });
        std::optional<Queued> next;
        if (!queue_.empty()) {
            next = std::move(queue_.front());
            queue_.pop_front();
        }
        const bool answering = commit_wanted_ && queue_.empty();
        const bool last = closing_ && answering;

        lock.unlock();
        if (next) std::visit([&](const auto& item) { writer_->add(item); }, next->item);
        if (writer_->has_uncommitted() && (answering || Clock::now() >= next_commit)) {
            writer_->commit();
            next_commit = Clock::now() + commit_period;
        }
        lock.lock();

        if (last) return;
        if (next) queued_bytes_ -= next->bytes;
        if (answering) commit_wanted_ = false;
        changed_.notify_all();
    }
}

} // namespace replay
