#include "api/autosave.hpp"

#include "support/signal_handlers.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <pthread.h>
#include <unistd.h>
#include <utility>

namespace replay {
namespace {

using namespace std::chrono_literals;

constexpr std::array ending_signals{SIGTERM, SIGHUP, SIGINT};
constexpr auto watch_period = 20ms;
/// A step that is stuck in the testbench's own output must not keep the process alive.
constexpr auto longest_wait_for_step = 20s;

std::atomic<int> ending_signal = 0;
std::mutex guarding;
unsigned guarded_recordings = 0;

void note_ending_signal(int signal) { ending_signal = signal; }

/// A child has none of the threads that would end it, and none of the recordings.
void forget_in_child() {
    guarded_recordings = 0;
    ending_signal = 0;
    swap_handlers(ending_signals, note_ending_signal, SIG_DFL);
    guarding.unlock();
}

void guard_recording() {
    [[maybe_unused]] static const int once =
        pthread_atfork([] { guarding.lock(); }, [] { guarding.unlock(); }, forget_in_child);
    const std::scoped_lock lock(guarding);
    ++guarded_recordings;
    swap_handlers(ending_signals, SIG_DFL, note_ending_signal);
}

void release_recording() {
    const std::scoped_lock lock(guarding);
    if (--guarded_recordings > 0) return;
    swap_handlers(ending_signals, note_ending_signal, SIG_DFL);
    const int signal = ending_signal;
    if (signal == 0) return;
    kill(getpid(), signal);
    // The first process of a container is not ended by a signal that it has no handler for.
    std::this_thread::sleep_for(1s);
    _exit(128 + signal);
}

void wait_for_the_end() {
    while (Autosave::is_terminating()) pause();
}

} // namespace

bool Autosave::is_terminating() { return ending_signal != 0; }

Autosave::Turn::Turn(Autosave& autosave) : autosave_(autosave) {
    if (autosave_.turns_++ > 0) return;
    wait_for_the_end();
    autosave_.turn_.lock();
}

Autosave::Turn::~Turn() {
    if (--autosave_.turns_ > 0) return;
    autosave_.turn_.unlock();
    wait_for_the_end();
}

void Autosave::start() {
    stop();
    stops_ = false;
    guard_recording();
    try {
        thread_ = std::thread([this] { watch(); });
    } catch (...) {
        release_recording();
        throw;
    }
}

void Autosave::stop() {
    if (!thread_.joinable()) return;
    {
        const std::scoped_lock lock(stopping_);
        stops_ = true;
    }
    stopped_.notify_all();
    thread_.join();
}

void Autosave::rethrow_failure() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

bool Autosave::wait_for_stop() {
    std::unique_lock lock(stopping_);
    return stopped_.wait_for(lock, watch_period, [&] { return stops_; });
}

void Autosave::watch() {
    const auto attempt = [&](void (OngoingRun::*save)()) {
        try {
            (run_.*save)();
        } catch (...) {
            failure_ = std::current_exception();
        }
    };
    std::optional<std::chrono::steady_clock::time_point> patience_ends;
    while (!wait_for_stop()) {
        // While the simulator has its turn, a step takes its own checkpoints.
        const std::unique_lock turn(turn_, std::try_to_lock);
        if (!is_terminating()) {
            if (turn) attempt(&OngoingRun::save_if_behind);
            continue;
        }
        const auto now = std::chrono::steady_clock::now();
        if (!patience_ends) patience_ends = now + longest_wait_for_step;
        if (turn) attempt(&OngoingRun::commit);
        if (turn || now > patience_ends) break;
    }
    release_recording();
}

} // namespace replay
