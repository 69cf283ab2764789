#pragma once

#include "hosts/program/stand_in/vendor.hpp"

#include <map>
#include <set>

namespace replay::program {

/// Hands out parts of a range of addresses, as a function of the requests alone.
class FreeList {
public:
    void add(Vendor::Extent range);
    /// The start of the smallest free part that is large enough, or 0.
    Address take(std::size_t size);

private:
    void remove(std::map<Address, std::size_t>::iterator part);

    std::map<Address, std::size_t> by_address_;
    std::set<std::pair<std::size_t, Address>> by_size_;
};

/// Device memory at the same addresses in every run, so that the pointers which a checkpoint holds stay good.
class Arena {
public:
    /// Far from all that Linux and the drivers choose.
    static constexpr Vendor::Extent range{.address = Address{0x20} << 40, .size = std::size_t{1} << 40};
    /// For the program's own reservations.
    static constexpr Vendor::Extent reserved{.address = range.address + range.size, .size = std::size_t{4} << 40};

    explicit Arena(Vendor& vendor) : vendor_(vendor) {}

    /// False if the driver has no virtual memory, or will not give these addresses.
    bool open();
    int allocate(Address& address, std::size_t size);
    /// The device must be done with it.
    void release(Vendor::Extent allocation);
    static bool holds(Address address) { return address - range.address < range.size; }
    /// Addresses with no memory behind them, or 0.
    Address reserve(std::size_t size, std::size_t alignment);
    /// False unless reserve() gave this address.
    bool unreserve(Address address);
    /// For a context that is about to go.
    void clear();
    /// Peer access does not reach memory that is mapped by hand.
    void add_reader(int device);

private:
    bool claim(Vendor::Extent wanted);
    int map(Address& address, std::size_t size);

    Vendor& vendor_;
    int device_ = 0;
    std::vector<DeviceAccess> readers_;
    FreeList addresses_;
    FreeList slabs_; ///< Mapped for good, and shared by small allocations.
    std::map<Address, std::size_t> mappings_;
    bool has_claimed_reserved_ = false;
    FreeList unreserved_;
    std::map<Address, Vendor::Extent> reservations_; ///< With their padding.
};

} // namespace replay::program
