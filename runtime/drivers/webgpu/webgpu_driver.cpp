#include "runtime/drivers/webgpu/webgpu_driver.hpp"

#include "kernels/emit/wgsl_jobs.hpp"
#include "runtime/drivers/webgpu/connection.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"

#include <bit>
#include <map>

namespace replay {
namespace {

using webgpu::Verb;

/// Mesa's lavapipe ends each loop at once after so many turns of all a thread's loops.
constexpr std::uint32_t software_loop_turns = 65'535;

struct LoadedKernel {
    std::uint32_t number;
    std::size_t argument_bytes;
};

/// What all drivers of one adapter share. It lasts as long as it works, since starting and compiling are slow.
struct Server {
    explicit Server(unsigned adapter) : connection(adapter) {}

    webgpu::Connection connection;
    std::atomic<std::uint32_t> last_number = 0;
    std::mutex loading;
    std::map<std::string, GpuDriver::Handle> kernels; ///< By the digest of their text.
};

std::shared_ptr<Server> server_of(unsigned adapter) {
    static std::mutex mutex;
    static std::map<unsigned, std::shared_ptr<Server>> servers;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Server>& server = servers[adapter];
    if (!server || server->connection.has_failed()) server = std::make_shared<Server>(adapter);
    return server;
}

class WebGpuDriver final : public GpuDriver {
public:
    WebGpuDriver(std::shared_ptr<Server> server, const webgpu::Adapter& adapter)
        : server_(std::move(server)), adapter_(adapter) {}

    EngineInfo info() const override {
        return {
            .backend = "webgpu", .device = adapter_.name.data(), .schedule = "batch", .build = adapter_.build.data()};
    }

    kernels::Target target() const override { return kernels::webgpu_target(); }

    GpuLimits limits() const override {
        return {.buffer_bytes = adapter_.buffer_bytes,
                .loop_turns = adapter_.is_software ? software_loop_turns : UINT32_MAX};
    }

    std::size_t free_memory() override {
        std::uint64_t bytes = 0;
        server_->connection.ask({.verb = Verb::free_memory}, webgpu::bytes_of(bytes));
        return bytes;
    }

    /// WebGPU has one queue.
    std::shared_ptr<GpuDriver> another_queue() const override { return std::make_shared<WebGpuDriver>(*this); }

    Handle load_kernel(std::span<const std::string> units, const char* name) override {
        std::string text = name;
        for (const std::string& unit : units) text += '\0' + unit;
        const std::scoped_lock lock(server_->loading);
        Handle& kernel = server_->kernels[Digest::of(text).hex()];
        if (kernel) return kernel;
        const std::uint32_t number = ++server_->last_number;
        server_->connection.ask({.verb = Verb::load, .number = number}, {}, std::as_bytes(std::span(text)));
        return kernel = std::make_shared<LoadedKernel>(number, kernels::wgsl::entry_of(name).job.size);
    }

    Handle allocate(std::size_t bytes) override {
        if (bytes > adapter_.buffer_bytes) {
            throw Error("this run needs {} bytes in one buffer, and {} allows {}; use another backend", bytes,
                        adapter_.name.data(), adapter_.buffer_bytes);
        }
        const std::uint32_t number = ++server_->last_number;
        bool had_room = false;
        server_->connection.ask({.verb = Verb::allocate, .number = number, .offset = bytes},
                                webgpu::bytes_of(had_room));
        if (!had_room) {
            throw Error("the GPU has no room for {} MiB more; use fewer instances, or set REPLAY_LANE_MEMORY",
                        (bytes >> 20) + 1);
        }
        return {std::bit_cast<void*>(std::uint64_t{number} << 32), [server = server_, number](void*) noexcept {
                    try {
                        server->connection.tell({.verb = Verb::release, .number = number});
                    } catch (const Error&) {
                        return; // The memory has gone with the device, and the next call will say so.
                    }
                }};
    }

    Handle allocate_pinned(std::size_t bytes) override { return std::make_shared_for_overwrite<std::byte[]>(bytes); }

    void upload(void* device, const void* host, std::size_t bytes) override {
        for (std::size_t done = 0; done < bytes; done += piece_bytes()) {
            server_->connection.tell(request(Verb::upload, device, done), {static_cast<const std::byte*>(host) + done,
                                                                           std::min(piece_bytes(), bytes - done)});
        }
        is_idle_ = false;
    }

    void download(void* host, const void* device, std::size_t bytes) override {
        for (std::size_t done = 0; done < bytes; done += piece_bytes()) {
            webgpu::Request piece = request(Verb::download, device, done);
            piece.wanted = std::min(piece_bytes(), bytes - done);
            server_->connection.ask(piece, {static_cast<std::byte*>(host) + done, piece.wanted});
            is_idle_ = true;
        }
    }

    void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) override {
        const auto& [number, argument_bytes] = *static_cast<const LoadedKernel*>(kernel.get());
        server_->connection.tell(
            {.verb = Verb::launch, .number = number, .offset = shape.blocks[0], .wanted = shape.passes},
            {static_cast<const std::byte*>(arguments[0]), argument_bytes});
        is_idle_ = false;
    }

    void synchronize() override {
        if (!is_idle_) server_->connection.ask({.verb = Verb::download}, {});
        is_idle_ = true;
    }

private:
    std::size_t piece_bytes() const { return std::min(webgpu::most_piece_bytes, adapter_.buffer_bytes / 2); }

    static webgpu::Request request(Verb verb, const void* device, std::size_t skipped) {
        const auto address = std::bit_cast<std::uint64_t>(device) + skipped;
        return {.verb = verb, .number = webgpu::buffer_of(address), .offset = webgpu::offset_of(address)};
    }

    std::shared_ptr<Server> server_;
    const webgpu::Adapter& adapter_;
    bool is_idle_ = true; ///< Whether all that this driver has queued is done.
};

class WgslCompiler final : public GpuCompiler {
public:
    kernels::Target target() const override { return kernels::webgpu_target(); }
    Extensions extensions() const override { return {.source = "wgsl"}; }
    std::vector<std::string> build(std::span<const std::string> /*units*/) const override { return {}; }
};

} // namespace

std::vector<GpuDevice> webgpu_devices() {
    const std::shared_ptr<Server> server = server_of(0);
    std::vector<GpuDevice> devices;
    for (const webgpu::Adapter& adapter : server->connection.adapters())
        devices.push_back({.name = adapter.name.data(), .is_software = adapter.is_software});
    return devices;
}

std::shared_ptr<GpuDriver> open_webgpu(unsigned device) {
    const std::shared_ptr<Server> server = server_of(device);
    if (device >= server->connection.adapters().size()) throw Error("its device {} has gone", device);
    const webgpu::Adapter& adapter = server->connection.adapters()[device];
    if (adapter.unfit[0] != '\0') throw Error("{}", adapter.unfit.data());
    return std::make_shared<WebGpuDriver>(server, adapter);
}

std::unique_ptr<GpuCompiler> make_wgsl_compiler(const std::string& architecture) {
    if (!architecture.empty()) throw Error("WGSL is the same for every GPU, so the target is just 'webgpu'");
    return std::make_unique<WgslCompiler>();
}

} // namespace replay
