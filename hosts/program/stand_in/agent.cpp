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
    if (entry.kind == Kind::rehearse) rehearsed_until_ = entry.head<std::uint64_t>();
    if (entry.kind == Kind::restore) restore(entry.head<Place>(), entry.tail<Place>());
    // A checkpoint leaves out what is all zeros, as memory is until a rehearsal has used it.
    if (entry.kind != Kind::clear || rehearsed_until_ == 0) return;
    require(vendor_.synchronize(), "finish the launches that test the program's arguments");
    device_output::take();
    for (const auto& [address, region] : regions_.all())
        if ((region.key & Region::named) == 0) require(workshop_->try_zero({address, region.size}), "clear memory");
}

/// A variable that is loaded with other bytes than it was holds addresses of code, which must stay as they are now.
void Agent::restore(Place place, std::string_view bytes) {
    const auto found = by_key_.find(place.region);
    const Region* region = found != by_key_.end() ? regions_.find(found->second) : nullptr;
    const bool is_variable = (place.region & Region::named) != 0;
    if (is_variable && (region == nullptr || !player_->had(*region))) return;
    if (region == nullptr || region->key != place.region || place.offset > region->size ||
        bytes.size() > region->size - place.offset)
        throw Error("the checkpoint holds memory that the program has not allocated");
    workshop_->upload(region->address + place.offset, bytes);
}

Modules::Found Agent::finder() {
    const auto add = [this](const std::string& name, Vendor::Extent range) {
        if (range.size == 0 || regions_.find(range.address) != nullptr) return;
        Region region{.key = digest_of(name) | Region::named, .address = range.address, .size = range.size};
        while (by_key_.contains(region.key)) region.key = digest_of(name, region.key) | Region::named;
        region.initial = digest_of(workshop_->download(range));
        by_key_[region.key] = region.address;
        regions_.add(region);
        link_.log(Kind::variable, raw(region), name);
    };
    return {.variable = add, .limit = [this](const std::string& reason) { note_limit(reason); }};
}

void Agent::found_variable(void* module, const std::string& name, Vendor::Extent range) {
    if (const auto held = enter(); held && is_ours()) modules_.add_variable(module, name, range, finder());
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
    pinned_.clear();
    executables_.clear();
    modules_.forget_variables();
    context_ = nullptr;
    is_faulted_ = false;
    return result;
}

} // namespace replay::program
