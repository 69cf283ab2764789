#include "tests/runtime/emulated_gpu.hpp"

#include "runtime/cpu/host_compiler.hpp"
#include "runtime/shared_library.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace replay {

std::string_view emulation_source(std::string_view file_name);

namespace test {
namespace {

/// Runs a kernel, and returns the size of its argument. With no blocks it only does the latter.
using Entry = std::size_t(unsigned blocks, unsigned threads, unsigned together, unsigned shared, const void* argument);

struct LoadedKernel {
    SharedLibrary library;
    Entry* entry;
};

/// The batch kernel is generated for the host's platform, where it takes a lane's number. Lanes take turns to be first.
constexpr std::string_view batch_entry = R"(
extern "C" unsigned long emulated_replay_batch(unsigned blocks, unsigned threads, unsigned, unsigned, const Launch* launch) {
    static unsigned turn = 0;
    if (blocks > 0) turn = (turn + 1) % launch->lanes;
    for (unsigned i = blocks * threads; i-- > 0;) replay_batch(launch, (i + turn + 1) % (blocks * threads));
    return sizeof *launch;
})";

std::string with_entries(const std::string& unit) {
    std::string text = std::string(emulation_source("emulated_gpu.inc")) + unit;
    for (std::size_t at = unit.find("__global__"); at != std::string::npos; at = unit.find("__global__", at + 1)) {
        const std::size_t start = unit.find("replay_", at);
        text +=
            std::format("extern \"C\" unsigned long emulated_{0}(unsigned blocks, unsigned threads, unsigned together, "
                        "unsigned shared, const void* job) "
                        "{{ return emulation::run({0}, blocks, threads, together, shared, job); }}\n",
                        unit.substr(start, unit.find('(', start) - start));
    }
    return text;
}

/// Held while any queue works, since a library has one set of fibers, and while `regions` is used.
std::mutex machine;

struct Region {
    std::size_t size;
    bool pinned;
    const GpuDriver* zeroed_by = nullptr; ///< Until that queue has done it. Another must not use the memory before.
};
std::map<const char*, Region> regions;

bool lies_in(const void* memory, std::size_t bytes, bool pinned, const GpuDriver* user = nullptr) {
    const std::scoped_lock lock(machine);
    const auto* start = static_cast<const char*>(memory);
    const auto after = regions.upper_bound(start);
    if (after == regions.begin()) return false;
    const auto& [first, region] = *std::prev(after);
    return region.pinned == pinned && start + bytes <= first + region.size &&
           (region.zeroed_by == nullptr || region.zeroed_by == user);
}

/// $REPLAY_CXXFLAGS may ask for sanitizers, which cannot follow the fibers from stack to stack.
HostCompiler compiler_without_flags() {
    const char* given = std::getenv("REPLAY_CXXFLAGS");
    const std::string flags = given != nullptr ? given : "";
    unsetenv("REPLAY_CXXFLAGS");
    HostCompiler compiler(host_isas().back());
    setenv("REPLAY_CXXFLAGS", flags.c_str(), 1);
    return compiler;
}

class EmulatedGpu final : public GpuDriver, public std::enable_shared_from_this<EmulatedGpu> {
public:
    explicit EmulatedGpu(std::shared_ptr<EmulatedDevice> device) : device_(std::move(device)) {}

    EngineInfo info() const override { return {.backend = "emulated", .device = "host", .schedule = "batch"}; }

    kernels::Target target() const override {
        kernels::Target target = kernels::cuda_target();
        target.dialect = kernels::cpu_target(1).dialect;
        return target;
    }

    GpuLimits limits() const override { return device_->limits; }
    std::size_t free_memory() override { return device_->capacity - device_->allocated; }
    std::shared_ptr<GpuDriver> another_queue() const override { return std::make_shared<EmulatedGpu>(device_); }

    Handle load_kernel(std::span<const std::string> units, const char* name) override {
        std::vector<std::string> sources(units.begin(), units.end());
        sources[0] =
            name == std::string_view("replay_batch") ? sources[0].append(batch_entry) : with_entries(sources[0]);
        static const HostCompiler compiler = compiler_without_flags();
        const SharedLibrary library = SharedLibrary::from_bytes(compiler.build({.units = sources}));
        return std::make_shared<LoadedKernel>(library, library[std::format("emulated_{}", name).c_str()]);
    }

    Handle allocate(std::size_t bytes) override {
        if (bytes > free_memory()) throw Error("the emulated GPU is out of memory");
        Handle memory = guarded(bytes, false);
        queue_.emplace_back([start = static_cast<char*>(memory.get()), bytes] {
            std::memset(start, 0, bytes);
            regions.at(start).zeroed_by = nullptr;
        });
        return memory;
    }

    Handle allocate_pinned(std::size_t bytes) override { return guarded(bytes, true); }

    void upload(void* device, const void* host, std::size_t bytes) override {
        assert(lies_in(device, bytes, false, this));
        uploading_ = true;
        if (lies_in(host, bytes, true))
            queue_.emplace_back([=] { std::memcpy(device, host, bytes); });
        else
            queue_.emplace_back(
                [device, copy = bytes_at(host, bytes)] { copy.copy(static_cast<char*>(device), copy.size()); });
    }

    void download(void* host, const void* device, std::size_t bytes) override {
        assert(lies_in(device, bytes, false, this));
        device_->downloaded += bytes;
        queue_.emplace_back([=] { std::memcpy(host, device, bytes); });
        if (!lies_in(host, bytes, true)) return drain();
        // The copy may start at any time, though not before an upload that may read the same memory.
        if (!uploading_) std::memset(host, filler, bytes);
    }

    void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) override {
        const std::uint32_t blocks = shape.blocks[0];
        const std::uint32_t threads = shape.threads[0];
        const std::uint32_t together = shape.cooperative ? blocks : 1;
        assert(!shape.cooperative || (device_->limits.cooperative && blocks <= device_->limits.processors));
        assert(shape.shared_bytes <= device_->limits.shared_bytes);
        assert(blocks > 0 && threads > 0 && threads <= 1024);
        ++device_->launches;
        Entry* entry = static_cast<const LoadedKernel*>(kernel.get())->entry;
        const std::scoped_lock lock(machine);
        queue_.emplace_back([kernel, entry, blocks, threads, together, shape,
                             copy = bytes_at(arguments[0], entry(0, 0, 0, 0, nullptr))] {
            entry(blocks, threads, together, shape.shared_bytes, copy.data());
        });
    }

    void synchronize() override {
        ++device_->waits;
        drain();
    }

private:
    static constexpr char filler = 0x5a;
    static constexpr std::size_t guard = 4096;

    static std::string bytes_at(const void* start, std::size_t count) {
        return {static_cast<const char*>(start), count};
    }

    void drain() {
        const std::scoped_lock lock(machine);
        for (const std::function<void()>& work : queue_) work();
        queue_.clear();
        uploading_ = false;
    }

    Handle guarded(std::size_t bytes, bool pinned) {
        const auto block = std::make_shared<std::string>(bytes + 2 * guard, filler);
        char* start = block->data() + guard;
        if (!pinned) device_->allocated += bytes;
        const std::scoped_lock lock(machine);
        regions[start] = {.size = bytes, .pinned = pinned, .zeroed_by = pinned ? nullptr : this};
        return {start, [self = shared_from_this(), block, bytes, pinned](char* done) {
                    self->drain();
                    assert(block->find_first_not_of(filler) >= guard);
                    assert(block->find_first_not_of(filler, guard + bytes) == std::string::npos);
                    if (!pinned) self->device_->allocated -= bytes;
                    const std::scoped_lock freeing(machine);
                    regions.erase(done);
                }};
    }

    std::shared_ptr<EmulatedDevice> device_;
    std::vector<std::function<void()>> queue_;
    bool uploading_ = false;
};

} // namespace

std::shared_ptr<GpuDriver> open_emulated_gpu(std::shared_ptr<EmulatedDevice> device) {
    return std::make_shared<EmulatedGpu>(std::move(device));
}

} // namespace test
} // namespace replay
