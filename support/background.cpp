#include "support/background.hpp"

#include "support/error.hpp"

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

namespace replay {

struct Background::State {
    std::mutex mutex;
    std::condition_variable changed;
    bool done = false;
    bool given_up = false;
    int cleanups = 0;
    std::exception_ptr failure;
};

namespace {

std::atomic<int> running = 0;

void wait_for_all() {
    for (int count = running; count != 0; count = running) running.wait(count);
}

} // namespace

Background::Background(std::function<void()> work) : state_(std::make_shared<State>()) {
    std::thread thread([state = state_, work = std::move(work)]() mutable {
        current() = state.get();
        std::exception_ptr failure;
        try {
            std::exchange(work, {})();
        } catch (...) {
            failure = std::current_exception();
        }
        const std::scoped_lock lock(state->mutex);
        state->done = true;
        state->failure = std::move(failure);
        state->changed.notify_all();
        --running;
        running.notify_all();
    });
    ++running;
    thread.detach();
}

Background::~Background() {
    std::unique_lock lock(state_->mutex);
    state_->given_up = true;
    state_->failure = nullptr; // So it is freed on the thread that caught it. TSan cannot see its reference count.
    state_->changed.wait(lock, [&] { return state_->cleanups == 0; });
    if (!state_->done) std::atexit(wait_for_all); // Before the static objects that it has used are destroyed.
}

bool Background::wait_for(std::chrono::duration<double> time) const {
    std::unique_lock lock(state_->mutex);
    if (time.count() > 0) state_->changed.wait_for(lock, time, [&] { return state_->done; });
    if (state_->failure) std::rethrow_exception(state_->failure);
    return state_->done;
}

bool Background::any_left() { return running != 0; }

Background::State*& Background::current() {
    thread_local State* state = nullptr;
    return state;
}

Background::Cleanup::Cleanup() {
    if (state_ == nullptr) return;
    const std::scoped_lock lock(state_->mutex);
    if (state_->given_up) throw Error("the work was given up");
    ++state_->cleanups;
}

Background::Cleanup::~Cleanup() {
    if (state_ == nullptr) return;
    const std::scoped_lock lock(state_->mutex);
    --state_->cleanups;
    state_->changed.notify_all();
}

bool Background::Cleanup::is_given_up() const {
    if (state_ == nullptr) return false;
    const std::scoped_lock lock(state_->mutex);
    return state_->given_up;
}

} // namespace replay
