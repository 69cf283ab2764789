#pragma once

#include "hosts/program/stand_in/link.hpp"
#include "hosts/program/stand_in/vendor.hpp"

#define REPLAY_STRUCTS_ONLY
#include "hosts/program/device.inc"

#include <map>

namespace replay::program {

/// The program's memory on the device, by address.
class Regions {
public:
    void add(const Region& region) { all_[region.address] = region; }
    void remove(Address address) { all_.erase(address); }
    /// Null unless one holds this address.
    const Region* find(Address address) const;
    const std::map<Address, Region>& all() const { return all_; }

private:
    std::map<Address, Region> all_;
};

/// A chunk as a scan has found it.
struct ScannedChunk {
    Place place;
    Address address = 0;
    std::uint32_t size = 0;
    bool is_zero = false;
    std::array<std::uint64_t, 2> digest{};
};

/// Memory of the stand-in's own, which is kept from one use to the next.
class Scratch {
public:
    Scratch(const DriverApi& api, bool is_pinned) : api_(api), is_pinned_(is_pinned) {}

    /// Makes it at least this large, and loses its contents. On the device it leaves the program half of what is free,
    /// so it may stay smaller. Returns its size.
    std::size_t grow(std::size_t size);
    void release();
    Address address() const { return address_of(memory_); }
    std::size_t size() const { return size_; }

private:
    const DriverApi& api_;
    bool is_pinned_;
    void* memory_ = nullptr;
    std::size_t size_ = 0;
};

/// The stand-in's own work on the device, on a stream of its own. Each call waits for its work, and may throw Error.
/// The program's work must be done.
class Workshop {
public:
    Workshop(Vendor& vendor, Link& link) : api_(vendor.api()), link_(link), tables_(api_, true), staging_(api_, true) {}

    /// Returns the driver's result.
    int try_zero(Vendor::Extent range);
    void upload(Address to, std::string_view bytes);
    /// `visit` gets the bytes of each, in order.
    void download(std::span<const Vendor::Extent> ranges, const std::function<void(std::string_view)>& visit);
    std::string download(Vendor::Extent range);

    /// Valid until the next call.
    std::span<const device::Summary> compare(std::span<const device::Span> spans) { return run(0, spans); }
    void copy(std::span<const device::Span> spans) { run(1, spans); }
    std::vector<ScannedChunk> scan(const Regions& regions);

    /// So that the first timed use costs no more than the others.
    void prepare();

private:
    void* stream();
    std::span<const device::Summary> run(std::size_t kernel, std::span<const device::Span> spans);

    const DriverApi& api_;
    Link& link_;
    void* stream_ = nullptr;
    std::string code_; ///< HIP may go on reading it.
    std::array<void*, 2> kernels_{};
    Scratch tables_;
    Scratch staging_;
};

/// Of the regions that are not all zeros.
std::vector<RegionDigest> digests_of(std::span<const ScannedChunk> chunks);
/// Logs a `state` entry.
void log_state(Link& link, State state, std::span<const ScannedChunk> chunks);

} // namespace replay::program
