#include "hosts/program/stand_in/player.hpp"

namespace replay::program {

using namespace std::chrono_literals;

Player::Player(Link& link, Obey obey)
    : link_(link), obey_(std::move(obey)), mode_(link.plan().skips     ? Mode::skipping
                                                 : link.plan().follows ? Mode::following
                                                                       : Mode::off) {}

const Region* Player::variable(std::uint64_t key) const {
    const auto found = variables_.find(key);
    return found != variables_.end() ? &found->second : nullptr;
}

void Player::peek() {
    if (!std::exchange(has_head_, true)) link_.receive_recorded(head_);
}

void Player::pass() {
    has_head_ = false;
    if (head_.kind == Kind::state) {
        state_.is_checkpoint |= head_.head<State>().is_checkpoint;
        state_.is_probe |= head_.head<State>().is_probe;
    }
    if (head_.kind == Kind::device) device_ = head_.bytes;
    if (head_.kind == Kind::variable) variables_[head_.head<Region>().key] = head_.head<Region>();
    obey_(head_);
    if (head_.kind == Kind::restored) mode_ = link_.plan().follows ? Mode::following : Mode::off;
    if (head_.kind == Kind::end && mode_ == Mode::following) mode_ = Mode::off;
    is_exhausted_ = head_.kind == Kind::end;
    advanced_.notify_all();
}

/// A checkpoint is loaded on the way, so just before the first call that comes after it.
void Player::find_call() {
    while (!is_exhausted_ && is_playing() && (peek(), !is_call(head_.kind))) pass();
}

void Player::find_printed(std::uint64_t waits) {
    const auto is_due = [&] {
        return head_.kind == Kind::printed
                   ? head_.head<std::uint64_t>() <= waits
                   : !is_call(head_.kind) && head_.kind <= Kind::pageable && head_.kind != Kind::reworded;
    };
    while (!is_exhausted_ && is_skipping() && (peek(), is_due())) pass();
}

/// The recorded call may be another thread's, which has yet to get there.
bool Player::await_turn(Lock& lock, Kind kind, const Call& call) {
    while (true) {
        find_call();
        if (!has_head_) return false;
        const auto next = head_.head<Call>();
        const bool is_same = head_.kind == kind && next.identity == call.identity;
        const bool is_ours = next.thread == call.thread;
        if (is_same && (is_ours || !threads_repeat_)) return true;
        if (head_.kind == Kind::poll && kind != Kind::poll) {
            has_head_ = false;
            continue;
        }
        if (kind == Kind::poll || (is_ours && threads_repeat_)) return false;
        const std::uint64_t turns = turns_;
        const Mode mode = mode_;
        const auto patience = is_same ? 2s : is_skipping() ? 30s : 3s;
        if (advanced_.wait_for(lock, patience, [&] { return turns_ != turns || mode_ != mode; })) continue;
        if (!is_same) return false;
        threads_repeat_ = false;
    }
}

Player::Turn Player::take(Lock& lock, Kind kind, std::string_view made, const std::uint64_t& launches) {
    if (mode_ == Mode::off) return {};
    if (await_turn(lock, kind, Cursor(made).take<Call>())) {
        std::swap(head_, taken_);
        has_head_ = false;
        ++turns_;
        advanced_.notify_all();
        return {.recorded = &taken_, .is_skipped = is_skipping(), .state = std::exchange(state_, {})};
    }
    if (kind == Kind::poll) return {.is_skipped = is_skipping()};
    if (is_skipping()) refuse(head_, kind, made, launches);
    // A launch that differs may yet be the recorded one with other arguments.
    const Turn last{.state = std::exchange(state_, {})};
    mode_ = Mode::off;
    advanced_.notify_all();
    return last;
}

std::string_view Player::data() {
    link_.receive_recorded(data_);
    if (data_.kind != Kind::data) link_.end(Kind::failure, "the recording lacks the bytes of a download");
    return data_.bytes;
}

void Player::refuse(const Entry& recorded, Kind kind, std::string_view made, std::uint64_t launches) {
    link_.end(Kind::mismatch, mismatch_of(recorded, kind, made, launches));
}

std::string mismatch_of(const Entry& recorded, Kind kind, std::string_view made, std::uint64_t launches, Cause cause) {
    const MismatchHead head{launches, recorded.kind, kind, recorded.bytes.size(), cause, {}};
    return std::string(raw(head)).append(recorded.bytes).append(made);
}

} // namespace replay::program
