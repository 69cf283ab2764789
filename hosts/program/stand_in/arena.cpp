#include "hosts/program/stand_in/arena.hpp"

#include <algorithm>

namespace replay::program {
namespace {

constexpr std::size_t granule = 2 << 20;
constexpr std::size_t largest_small = 1 << 20;
constexpr std::size_t slab_bytes = 8 << 20;
constexpr std::size_t small_alignment = 512; // As the drivers'.

std::size_t rounded(std::size_t size) {
    const std::size_t unit = size > largest_small ? granule : small_alignment;
    return (size + unit - 1) / unit * unit;
}

} // namespace

void FreeList::remove(std::map<Address, std::size_t>::iterator part) {
    by_size_.erase({part->second, part->first});
    by_address_.erase(part);
}

void FreeList::add(Vendor::Extent range) {
    if (const auto after = by_address_.find(range.address + range.size); after != by_address_.end()) {
        range.size += after->second;
        remove(after);
    }
    if (auto before = by_address_.lower_bound(range.address);
        before != by_address_.begin() && (--before, before->first + before->second == range.address)) {
        range = {before->first, before->second + range.size};
        remove(before);
    }
    by_address_[range.address] = range.size;
    by_size_.emplace(range.size, range.address);
}

Address FreeList::take(std::size_t size) {
    const auto found = by_size_.lower_bound({size, 0});
    if (found == by_size_.end()) return 0;
    const auto [room, address] = *found;
    remove(by_address_.find(address));
    if (room > size) add({address + size, room - size});
    return address;
}

bool Arena::claim(Vendor::Extent wanted) {
    void* got = nullptr;
    const int result = vendor_.api().reserve_addresses(&got, wanted.size, granule, pointer_to(wanted.address), 0);
    if (result == 0 && address_of(got) == wanted.address) return true;
    if (result == 0) vendor_.api().free_addresses(got, wanted.size);
    vendor_.forget_error();
    return false;
}

Address Arena::reserve(std::size_t size, std::size_t alignment) {
    if (!std::exchange(has_claimed_reserved_, true) && claim(reserved)) unreserved_.add(reserved);
    if (size > reserved.size || alignment > reserved.size) return 0;
    alignment = std::max(alignment, granule);
    const std::size_t padded = (size + granule - 1) / granule * granule + alignment - granule;
    const Address start = unreserved_.take(padded);
    const Address address = (start + alignment - 1) / alignment * alignment;
    if (start != 0) reservations_[address] = {start, padded};
    return address;
}

bool Arena::unreserve(Address address) {
    const auto found = reservations_.extract(address);
    if (found) unreserved_.add(found.mapped());
    return !found.empty();
}

bool Arena::open() {
    if (!claim(range)) return false;
    add_reader(device_ = vendor_.device_number());
    addresses_.add(range);
    // Some drivers reserve addresses, and have no memory to map there.
    Address first = 0;
    const int mapped = allocate(first, small_alignment);
    mapped == 0 ? release({first, small_alignment}) : vendor_.forget_error();
    return mapped != native::not_supported;
}

int Arena::map(Address& address, std::size_t size) {
    address = addresses_.take(size);
    if (address == 0) return native::out_of_memory;
    const DriverApi& api = vendor_.api();
    const PhysicalProperties properties{.device = device_};
    void* memory = nullptr;
    int result = api.create_physical(&memory, size, &properties, 0);
    if (result == 0) {
        result = api.map(pointer_to(address), size, 0, memory, 0);
        api.release_physical(memory); // The mapping keeps it.
    }
    if (result == 0 && (result = api.set_access(pointer_to(address), size, readers_.data(), readers_.size())) != 0)
        api.unmap(pointer_to(address), size);
    if (result == 0)
        mappings_[address] = size;
    else
        addresses_.add({address, size});
    return result;
}

int Arena::allocate(Address& address, std::size_t size) {
    if (size > range.size) return native::out_of_memory;
    if (size > largest_small) return map(address, rounded(size));
    if (address = slabs_.take(rounded(size)); address != 0) return 0;
    if (const int result = map(address, slab_bytes)) return result;
    slabs_.add({address + rounded(size), slab_bytes - rounded(size)});
    return 0;
}

void Arena::release(Vendor::Extent allocation) {
    allocation.size = rounded(allocation.size);
    if (allocation.size <= largest_small) return slabs_.add(allocation);
    vendor_.api().unmap(pointer_to(allocation.address), allocation.size);
    mappings_.erase(allocation.address);
    addresses_.add(allocation);
}

void Arena::add_reader(int device) {
    if (std::ranges::count(readers_, device, &DeviceAccess::device) > 0) return;
    readers_.push_back({.device = device});
    for (const auto& [address, size] : mappings_)
        vendor_.api().set_access(pointer_to(address), size, &readers_.back(), 1);
}

void Arena::clear() {
    for (const auto& [address, size] : mappings_) {
        vendor_.api().unmap(pointer_to(address), size);
        addresses_.add({address, size});
    }
    mappings_.clear();
    slabs_ = {};
}

} // namespace replay::program
