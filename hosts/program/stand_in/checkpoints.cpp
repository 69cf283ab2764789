// A thread of the stand-in's own takes the checkpoints, between any two calls. The program waits only while its memory
// is scanned and the chunks that have changed are copied aside on the device.
#include "hosts/program/stand_in/agent.hpp"

#include <csignal>

namespace replay::program {

void Agent::serve() try {
    become_stand_in_thread();
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    Channel& channel = link_.channel();
    while (true) {
        constexpr std::chrono::milliseconds period{20};
        link_.require_listener();
        if (link_.plan().every == 0) std::this_thread::sleep_for(period);
        if (link_.plan().every == 0 && channel.wants_checkpoint == 0) continue;
        is_pausing_ = true;
        Lock held(mutex_);
        is_pausing_ = false;
        changed_.notify_all();
        if (channel.wants_checkpoint == 0 && !changed_.wait_for(held, period, [&] { return is_due_; })) continue;
        if (!can_wait() && !is_due_) continue;
        if (can_wait() && context_ != nullptr && !is_exiting_ && !player_->is_skipping() &&
            launches_ >= channel.not_before) {
            vendor_.enter(context_);
            attempt([&] { take_checkpoint(held); });
        }
        channel.wants_checkpoint = 0;
        if (launches_ < channel.not_before || !can_wait() || context_ == nullptr || is_faulted_ || is_exiting_)
            is_due_ = false;
        changed_.notify_all();
    }
} catch (const std::exception& error) {
    const std::scoped_lock held(mutex_);
    link_.end(Kind::failure, error.what());
}

void Agent::take_checkpoint(Lock& lock) {
    const Clock::time_point start = Clock::now();
    const std::vector<ScannedChunk> scanned = workshop_->scan(regions_);
    decltype(saved_) digests;
    std::vector<Chunk> chunks;
    std::vector<Vendor::Extent> changed;
    for (const ScannedChunk& chunk : scanned) {
        // A variable does not start as zeros.
        if (chunk.is_zero && (chunk.place.region & Region::named) == 0) continue;
        const std::pair place(chunk.place.region, chunk.place.offset);
        const auto before = saved_.find(place);
        const bool has_changed = before == saved_.end() || before->second != chunk.digest;
        digests.emplace(place, chunk.digest);
        chunks.push_back({.place = chunk.place, .size = chunk.size, .has_changed = has_changed ? 1U : 0U});
        if (has_changed) changed.push_back({chunk.address, chunk.size});
    }
    saved_ = std::move(digests);

    // What the spare memory cannot hold leaves first, while the program still waits.
    const auto room_of = [](Vendor::Extent range) { return (range.size + 255) / 256 * 256; };
    std::size_t needed = 0;
    for (const Vendor::Extent& range : changed) needed += room_of(range);
    const std::size_t room = checkpoint_spare_->grow(needed);
    std::size_t direct = changed.size();
    std::vector<device::Span> copies;
    for (std::size_t used = 0; direct > 0 && used + room_of(changed[direct - 1]) <= room;) {
        Vendor::Extent& range = changed[--direct];
        const Address aside = checkpoint_spare_->address() + std::exchange(used, used + room_of(range));
        copies.push_back({.address = aside, .other = range.address, .size = static_cast<std::uint32_t>(range.size)});
        range.address = aside;
    }
    workshop_->copy(copies);
    doubts_.clear(); // From here on the file is no longer as it was.
    log_printed();
    if (!has_waited_) check_for_writes();
    log_state(link_, {.is_checkpoint = 1}, scanned);
    const CheckpointHead head{static_cast<std::uint64_t>(std::chrono::nanoseconds(Clock::now() - start).count()),
                              direct > 0 ? 1U : 0U};
    link_.log(Kind::checkpoint, raw(head), raw(chunks));
    link_.channel().not_before = launches_ + 1;

    const auto send = [&](std::string_view bytes) {
        if (has_finished_) throw Error("the program has finished");
        link_.send_pages(bytes);
    };
    is_sending_ = true;
    try {
        courier_->download(std::span(changed).first(direct), send);
        is_due_ = false;
        changed_.notify_all();
        lock.unlock();
        courier_->download(std::span(changed).subspan(direct), send);
    } catch (const Error&) {
        link_.channel().has_lost_pages = 1; // The program has finished, or faulted the device, meanwhile.
    }
    if (!lock.owns_lock()) lock.lock();
    is_faulted_ = is_faulted_ || link_.channel().has_lost_pages != 0;
    is_sending_ = false;
}

void Agent::await_checkpoint(Lock& lock) {
    is_due_ = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !is_due_; });
}

void Agent::await_pages(Lock& lock) {
    changed_.wait(lock, [&] { return !is_sending_; });
}

} // namespace replay::program
