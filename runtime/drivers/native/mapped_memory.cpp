#include "runtime/drivers/native/mapped_memory.hpp"

#include <utility>

namespace replay {
namespace {

class MappedMemory final : public MovableMemory {
public:
    MappedMemory(std::shared_ptr<const NativeDevice> device, void* stream, std::vector<PhysicalMemory> parts)
        : device_(std::move(device)), api_(device_->api()), stream_(stream), parts_(std::move(parts)) {
        // The driver takes addresses from the host in large blocks, and one that is shared would not be given back.
        constexpr std::size_t block = std::size_t{512} << 20;
        reserved_bytes_ = (parts_.back().pages.offset + parts_.back().pages.bytes + block - 1) / block * block;
    }
    ~MappedMemory() override { leave(); }
    MappedMemory(const MappedMemory&) = delete;
    MappedMemory& operator=(const MappedMemory&) = delete;

    char* move_to(std::uintptr_t wanted) override {
        api_.check(device_->make_current(), "open the device");
        // The old addresses are still taken, so the new ones are others.
        void* reserved = nullptr;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is chosen as a number.
        const int result = api_.reserve_addresses(&reserved, reserved_bytes_, 0, reinterpret_cast<void*>(wanted), 0);
        leave();
        api_.check(result, "reserve addresses");
        start_ = static_cast<char*>(reserved);
        const DeviceAccess access{.device = device_->number()};
        for (const auto& [pages, handle] : parts_) {
            api_.check(api_.map(start_ + pages.offset, pages.bytes, 0, handle.get(), 0), "map memory");
            ++mapped_;
            api_.check(api_.set_access(start_ + pages.offset, pages.bytes, &access, 1), "map memory");
            if (is_new_) api_.check(api_.fill(start_ + pages.offset, 0, pages.bytes, stream_), "clear memory");
        }
        is_new_ = false;
        return start_;
    }

private:
    /// A kernel's fault is not reported here. The queue's owner meets it at its next call.
    void leave() {
        if (start_ == nullptr) return;
        device_->make_current();
        api_.synchronize(stream_);
        for (const PhysicalMemory& part : std::span(parts_).first(std::exchange(mapped_, 0)))
            api_.unmap(start_ + part.pages.offset, part.pages.bytes);
        api_.free_addresses(std::exchange(start_, nullptr), reserved_bytes_);
    }

    std::shared_ptr<const NativeDevice> device_;
    const DriverApi& api_;
    void* stream_;
    std::vector<PhysicalMemory> parts_;
    std::size_t reserved_bytes_ = 0;
    char* start_ = nullptr;
    std::size_t mapped_ = 0; ///< How many of the parts are.
    bool is_new_ = true;
};

class ImmovableMemory final : public MovableMemory {
public:
    explicit ImmovableMemory(GpuDriver::Handle memory) : memory_(std::move(memory)) {}
    char* move_to(std::uintptr_t /*wanted*/) override { return static_cast<char*>(memory_.get()); }

private:
    GpuDriver::Handle memory_;
};

} // namespace

MovableMemory::Piece pages_of(const MovableMemory::Piece& piece) {
    constexpr std::size_t page = MovableMemory::page_bytes;
    const std::size_t first = piece.offset / page * page;
    return {.offset = first, .bytes = (piece.offset + piece.bytes + page - 1) / page * page - first};
}

std::unique_ptr<MovableMemory> make_mapped_memory(std::shared_ptr<const NativeDevice> device, void* stream,
                                                  std::vector<PhysicalMemory> parts) {
    return std::make_unique<MappedMemory>(std::move(device), stream, std::move(parts));
}

std::unique_ptr<MovableMemory> make_immovable_memory(GpuDriver::Handle memory) {
    return std::make_unique<ImmovableMemory>(std::move(memory));
}

} // namespace replay
