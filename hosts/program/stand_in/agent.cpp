#include "hosts/program/stand_in/agent.hpp"

#include <cstdlib>
#include <unistd.h>

namespace replay::program {

/// A program that launches without a pause would never let the checkpoints' thread have a plain mutex.
Agent::Lock Agent::lock() {
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_pausing_ && !is_due_; });
    return lock;
}

std::optional<Agent::Lock> Agent::enter(std::optional<void*> stream) {
    Lock held = lock();
    if (role_ == Role::other) return std::nullopt;
    if (context_ == nullptr) {
        if (vendor_.context() == nullptr) return std::nullopt;
        if (role_ == Role::undecided && !link_.claim()) {
            role_ = Role::other;
            return std::nullopt;
        }
        start();
    }
    // A call that is captured into a graph does nothing yet.
    if (stream && captures_ > 0 && vendor_.is_capturing(*stream)) return std::nullopt;
    return held;
}

void Agent::start() {
    context_ = vendor_.context();
    workshop_ = std::make_unique<Workshop>(vendor_, link_);
    courier_ = std::make_unique<Workshop>(vendor_, link_);
    probe_spare_.emplace(vendor_.api(), false);
    checkpoint_spare_.emplace(vendor_.api(), false);
    if (std::exchange(role_, Role::recorded) == Role::undecided) {
        std::array<char, 256> name{};
        vendor_.api().device_name(name.data(), name.size() - 1, vendor_.device_number());
        architecture_ = vendor_.architecture();
        if (vendor_.uses_pageable_memory()) pageable_.allow();
        device_text_ = std::format("{}\n{}\n{}", vendor_.api().is_hip ? "hip" : "cuda", name.data(), architecture_);
        link_.log(Kind::device, device_text_);
        link_.ask(Kind::device, device_text_);
        player_.emplace(link_, [this](const Entry& entry) { obey(entry); });
        device_output::divert();
        device_output::set_passing(false);
        device_output::take();
        has_arena_ = !link_.plan().driver_addresses && arena_.open();
        if (!has_arena_) note_limit("has its memory at addresses that the driver chooses");
        std::thread([this] { serve(); }).detach();
        // This runs before the runtime's own handler, which takes the context away.
        const auto finish = [](int status, void* agent) {
            Agent& self = *static_cast<Agent*>(agent);
            if (self.link_.channel().owner != getpid()) return;
            self.has_finished_ = status == 0 && self.link_.plan().every == 0 && self.link_.channel().may_die == 0;
            Lock held = self.lock();
            self.note_wait();
            if (status == 0) self.check_text();
            self.is_exiting_ = true;
            device_output::set_passing(!self.player_->is_skipping());
            self.await_pages(held);
        };
        on_exit(finish, this);
        started_ = Clock::now();
    }
    if (!early_limit_.empty()) note_limit(early_limit_);
    workshop_->prepare();
}

bool Agent::is_ours() {
    void* const context = vendor_.context();
    if (context != context_ && context != nullptr) note_limit("uses several GPUs or contexts");
    return context == context_;
}

void Agent::note_limit(const std::string& reason) {
    if (std::exchange(is_limited_, true)) return;
    if (player_->is_skipping()) link_.end(Kind::failure, "the program " + reason + ", which the recorded one did not");
    link_.log(Kind::limit, reason);
}

void Agent::limit(const std::string& reason) {
    if (const auto held = enter()) return note_limit(reason);
    const Lock held = lock();
    early_limit_ = reason;
}

bool Agent::attempt(const std::function<void()>& work) {
    if (is_faulted_) return false;
    // The program's own fault is for the program to hear of, from its next call.
    is_faulted_ = vendor_.synchronize() != 0;
    try {
        if (!is_faulted_) work();
    } catch (const Error&) {
        is_faulted_ = vendor_.synchronize() != 0;
        if (!is_faulted_) throw;
    }
    return !is_faulted_;
}

Player::Turn Agent::take_turn(Lock& lock, Kind kind, std::string_view made) {
    if (kind != Kind::poll) failed_polls_ = waits_ = 0;
    if (!player_->is_playing()) return {};
    const Player::Turn turn = player_->take(lock, kind, made, launches_);
    if (!turn.is_skipped && turn.state.is_checkpoint != 0 && can_wait() && is_ours())
        attempt([&] { log_state(link_, {.is_checkpoint = 1}, workshop_->scan(regions_)); });
    return turn;
}

void Agent::obey(const Entry& entry) {
    if (entry.kind == Kind::printed) unprinted_ += entry.tail<std::uint64_t>();
    if (entry.kind == Kind::printed && is_rehearsing()) proof_.recorded_text += entry.tail<std::uint64_t>();
    if (entry.kind == Kind::variable) check_variable(entry.head<Region>().key);
    if (entry.kind == Kind::reworded && proves()) reword(entry.head<Reworded>());
    if (entry.kind == Kind::in_place && player_->is_skipping()) in_place_ = entry.head<InPlace>();
    if (entry.kind == Kind::pageable && player_->is_skipping())
        pageable_.take_recorded(Cursor(entry.bytes).take_all<Address>());
    if (entry.kind == Kind::rehearse) reach_checkpoint(entry);
    if (entry.kind == Kind::clear) clear_memory();
    if (entry.kind == Kind::restore) restore(entry.head<Place>(), entry.tail<Place>());
}

int Agent::unload(RealCall real, void* module) {
    Lock held = lock();
    await_pages(held);
    for (const Address address : modules_.remove(module)) regions_.remove(address);
    return real();
}

/// Released memory does not come back during a capture, so the addresses that other threads get depend on its turn.
int Agent::begin_capture(RealCall real) {
    return in_turn([&] {
        const int result = real();
        captures_ += result == 0 ? 1 : 0;
        return result;
    });
}

int Agent::end_capture(RealCall real) {
    constexpr int invalidated = 901; // Both vendors' number for a capture that has ended in failure.
    return in_turn([&] {
        const int result = real();
        if ((result == 0 || result == invalidated) && captures_ > 0) --captures_;
        return result;
    });
}

int Agent::end_context(RealCall real, const std::function<bool(void*)>& is_gone) {
    Lock held = lock();
    await_pages(held);
    const int result = real();
    note_wait();
    if (result != 0 || context_ == nullptr || !is_gone(context_)) return result;
    arena_.clear();
    regions_ = {};
    released_.clear();
    released_bytes_ = 0;
    host_ = {};
    executables_.clear();
    modules_.forget_variables();
    context_ = nullptr;
    is_faulted_ = false;
    return result;
}

} // namespace replay::program
