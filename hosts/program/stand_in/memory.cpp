#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {

/// Allocations are made while skipping too. One that failed in the recording fails again without being tried.
int Agent::add_region(Lock& lock, Address* address, std::size_t size, const std::function<int()>& get) {
    Region region{.call = {.thread = thread_name(), .identity = size}, .size = size};
    const Player::Turn turn = take_turn(lock, Kind::allocate, raw(region));
    // Later addresses depend on when released memory came back.
    if (turn.recorded != nullptr && turn.recorded->head<Region>().initial != 0) release_later({}, true);
    if (turn.is_skipped && turn.recorded->head<Call>().result != 0) return turn.recorded->head<Call>().result;
    has_run_out_ = false;
    region.call.result = get();
    region.initial = has_run_out_ ? 1 : 0;
    if (region.call.result == 0) {
        region.key = ++allocations_;
        region.address = *address;
        regions_.add(region);
        by_key_[region.key] = region.address;
    }
    if (!turn.is_skipped)
        link_.log(Kind::allocate, raw(region));
    else if (turn.recorded->head<Region>().address != region.address)
        player_->refuse(*turn.recorded, Kind::allocate, raw(region), launches_);
    return region.call.result;
}

void Agent::remove_region(Lock& lock, Region region) {
    region.call = {.thread = thread_name(), .identity = region.key};
    if (!take_turn(lock, Kind::release, raw(region)).is_skipped) link_.log(Kind::release, raw(region));
    regions_.remove(region.address);
    by_key_.erase(region.key);
}

/// A stream-ordered release must not wait for the device, so those gather until one wait pays for many.
void Agent::release_later(Vendor::Extent allocation, bool now) {
    constexpr std::size_t most_bytes = 256 << 20;
    if (allocation.size > 0) released_.push_back(allocation);
    released_bytes_ += allocation.size;
    if (captures_ > 0 || (!now && released_bytes_ < most_bytes)) return;
    vendor_.synchronize();
    for (const Vendor::Extent& one : std::exchange(released_, {})) arena_.release(one);
    released_bytes_ = 0;
}

int Agent::allocate(RealCall real, Address* address, std::size_t size, void* stream) {
    std::optional<Lock> held = enter();
    if (!held || address == nullptr || size == 0 || !is_ours()) return real();
    if (stream != nullptr && captures_ > 0 && vendor_.is_capturing(stream)) {
        note_limit("allocates memory inside a graph");
        return real();
    }
    const auto get = [&] { return has_arena_ ? arena_.allocate(*address, size) : real(); };
    return add_region(*held, address, size, [&] {
        int result = get();
        if (result == native::out_of_memory && captures_ == 0) {
            await_pages(*held);
            has_run_out_ = true;
            probe_spare_->release();
            checkpoint_spare_->release();
            release_later({}, true);
            result = get();
        }
        if (result == 0 && !has_arena_ && stream != nullptr) vendor_.api().synchronize(stream);
        // What a program reads before it has written must be the same in every run.
        if (result == 0) result = workshop_->try_zero({*address, size});
        return result;
    });
}

int Agent::allocate_managed(RealCall real, Address* address, std::size_t size) {
    std::optional<Lock> held = enter();
    if (!held || address == nullptr || size == 0) return real();
    note_limit("uses managed memory");
    return add_region(*held, address, size, [&] {
        const int result = real();
        if (result == 0) std::memset(pointer_to(*address), 0, size);
        return result;
    });
}

int Agent::release(RealCall real, Address address, std::optional<void*> stream) {
    std::optional<Lock> held = address != 0 ? enter(stream) : std::nullopt;
    const Region* found = held ? regions_.find(address) : nullptr;
    if (found == nullptr || found->address != address || (found->key & Region::named) != 0) return real();
    const Region region = *found;
    remove_region(*held, region);
    if (!Arena::holds(address)) return real();
    release_later({address, region.size}, !stream);
    if (stream || captures_ > 0) return 0;
    note_wait();
    return vendor_.synchronize();
}

/// A driver takes the address that is wanted only as a hint, so these are parts of one large reservation.
int Agent::reserve(RealCall real, Address* address, std::size_t size, std::size_t alignment, Address wanted) {
    const bool is_placed = wanted != 0 && wanted - Arena::reserved.address >= Arena::reserved.size;
    if (address == nullptr || size == 0 || is_placed || link_.plan().driver_addresses) return real();
    if (in_turn([&] { return (*address = arena_.reserve(size, alignment)) == 0 ? 1 : 0; }) == 0) return 0;
    limit("reserves addresses that cannot be made to repeat");
    return real();
}

int Agent::unreserve(RealCall real, Vendor::Extent range) {
    return in_turn([&] { return arena_.unreserve(range.address) ? 0 : real(); });
}

void Agent::created(std::uint64_t memory) {
    const Lock held = lock();
    new_memory_.insert(memory);
}

void Agent::mapped(Vendor::Extent range, std::uint64_t memory) {
    if (const auto held = enter()) awaiting_access_[range.address] = {range.size, new_memory_.erase(memory) > 0};
}

void Agent::made_accessible(Vendor::Extent range) {
    std::optional<Lock> held = enter();
    if (!held || !is_ours()) return;
    while (true) {
        const auto found = awaiting_access_.lower_bound(range.address);
        if (found == awaiting_access_.end() || found->first >= range.address + range.size) return;
        Address address = found->first;
        const auto [size, is_new] = found->second;
        awaiting_access_.erase(found);
        add_region(*held, &address, size, [&] { return is_new ? workshop_->try_zero({address, size}) : 0; });
    }
}

int Agent::unmap(RealCall real, Vendor::Extent range) {
    std::optional<Lock> held = enter();
    while (held) {
        const auto found = regions_.all().lower_bound(range.address);
        if (found == regions_.all().end() || found->first >= range.address + range.size) break;
        remove_region(*held, found->second);
    }
    return real();
}

int Agent::get_range(RealCall real, Address* base, std::size_t* size, Address address) {
    const Lock held = lock();
    const Region* region = Arena::holds(address) ? regions_.find(address) : nullptr;
    if (region == nullptr) return real();
    if (base != nullptr) *base = region->address;
    if (size != nullptr) *size = region->size;
    return 0;
}

void Agent::add_reader() {
    const Lock held = lock();
    arena_.add_reader(vendor_.device_number());
}

} // namespace replay::program
