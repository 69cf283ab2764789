#include "runtime/cuda/cuda_driver.hpp"

#include "runtime/cuda/nvrtc.hpp"
#include "runtime/shared_library.hpp"
#include "support/error.hpp"

#include <array>

namespace replay {
namespace {

SharedLibrary find_library() {
    try {
        return SharedLibrary(std::array{std::string("libcuda.so.1")});
    } catch (const Error& error) {
        throw Error("no NVIDIA driver was found ({})", error.what());
    }
}

/// As cuda.h declares them, with every handle and device address as a plain pointer. Each returns 0 for success.
struct Api {
    SharedLibrary library = find_library();
    template <typename... Args>
    using Call = int (*)(Args...);

    Call<unsigned> init = library["cuInit"];
    Call<int, const char**> error_text = library["cuGetErrorString"];
    Call<int*, int> get_device = library["cuDeviceGet"];
    Call<char*, int, int> device_name = library["cuDeviceGetName"];
    Call<int*, int, int> attribute = library["cuDeviceGetAttribute"];
    Call<void**, int> retain_context = library["cuDevicePrimaryCtxRetain"];
    Call<void*> set_context = library["cuCtxSetCurrent"];
    Call<void**, unsigned> create_stream = library["cuStreamCreate"];
    Call<void*> destroy_stream = library["cuStreamDestroy_v2"];
    Call<void*> synchronize = library["cuStreamSynchronize"];
    Call<std::size_t*, std::size_t*> memory_info = library["cuMemGetInfo_v2"];
    Call<void**, std::size_t> allocate = library["cuMemAlloc_v2"];
    Call<void*> free = library["cuMemFree_v2"];
    Call<void**, std::size_t> allocate_pinned = library["cuMemAllocHost_v2"];
    Call<void*> free_pinned = library["cuMemFreeHost"];
    Call<void*, unsigned char, std::size_t, void*> fill = library["cuMemsetD8Async"];
    Call<void*, const void*, std::size_t, void*> upload = library["cuMemcpyHtoDAsync_v2"];
    Call<void*, const void*, std::size_t, void*> download = library["cuMemcpyDtoHAsync_v2"];
    Call<unsigned, int*, void**, void**> create_link = library["cuLinkCreate_v2"];
    Call<void*, int, void*, std::size_t, const char*, unsigned, int*, void**> add_to_link = library["cuLinkAddData_v2"];
    Call<void*, void**, std::size_t*> complete_link = library["cuLinkComplete"];
    Call<void*> destroy_link = library["cuLinkDestroy"];
    Call<void**, const void*> load_module = library["cuModuleLoadData"];
    Call<void*> unload_module = library["cuModuleUnload"];
    Call<void**, void*, const char*> get_function = library["cuModuleGetFunction"];
    Call<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**> launch =
        library["cuLaunchKernel"];
    Call<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**> launch_together =
        library["cuLaunchCooperativeKernel"];
    Call<void*, int, int> set_function_attribute = library["cuFuncSetAttribute"];
};

constexpr int out_of_memory = 2;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int processor_count = 16;
constexpr int cooperative_launch = 95;
constexpr int most_shared_bytes = 97;
constexpr int function_shared_bytes = 8;
constexpr std::uint32_t default_shared_bytes = 48 << 10;
constexpr int input_cubin = 0;
constexpr unsigned stream_non_blocking = 1;

const Api& api() {
    static const Api loaded;
    return loaded;
}

void check(int result, std::string_view doing) {
    if (result == 0) return;
    const char* text = nullptr;
    api().error_text(result, &text);
    throw Error("CUDA could not {}: {} (error {})", doing, text != nullptr ? text : "unknown error", result);
}

int first_device() {
    check(api().init(0), "start");
    int device = 0;
    check(api().get_device(&device, 0), "find a device");
    return device;
}

std::uint32_t attribute_of(int device, int attribute) {
    int value = 0;
    check(api().attribute(&value, attribute, device), "describe the device");
    return static_cast<std::uint32_t>(value);
}

std::string architecture_of(int device) {
    return std::format("sm_{}{}", attribute_of(device, capability_major), attribute_of(device, capability_minor));
}

class CudaDriver final : public GpuDriver, public std::enable_shared_from_this<CudaDriver> {
public:
    CudaDriver() : device_(first_device()), compiler_(architecture_of(device_)) {}
    CudaDriver(int device, Nvrtc compiler) : device_(device), compiler_(std::move(compiler)) {}

    EngineInfo info() const override {
        std::array<char, 256> name{};
        check(api().device_name(name.data(), name.size() - 1, device_), "describe the device");
        return {.backend = "cuda", .device = name.data(), .schedule = "batch", .build = compiler_.description()};
    }

    kernels::Target target() const override { return kernels::cuda_target(); }

    GpuLimits limits() const override {
        return {.processors = attribute_of(device_, processor_count),
                .shared_bytes = attribute_of(device_, most_shared_bytes),
                .cluster_blocks = attribute_of(device_, capability_major) >= 9 ? 8U : 1U,
                .cooperative = attribute_of(device_, cooperative_launch) != 0};
    }

    std::size_t free_memory() override {
        enter();
        std::size_t free = 0;
        std::size_t total = 0;
        check(api().memory_info(&free, &total), "describe the device");
        return free;
    }

    std::shared_ptr<GpuDriver> another_queue() const override {
        return std::make_shared<CudaDriver>(device_, compiler_);
    }

    bool has_built(std::span<const std::string> units) const override { return compiler_.has_built(units); }

    Handle load_kernel(std::span<const std::string> units, const char* name) override {
        std::vector<std::string> cubins = compiler_.build(units);
        enter();
        const std::string cubin = cubins.size() == 1 ? std::move(cubins[0]) : link(cubins);
        void* module = nullptr;
        check(api().load_module(&module, cubin.data()), "load the compiled design");
        const Handle owner = own(module, api().unload_module);
        void* function = nullptr;
        check(api().get_function(&function, module, name), "find its kernel");
        return {owner, function};
    }

    Handle allocate(std::size_t bytes) override {
        void* stream = enter();
        void* memory = nullptr;
        const int result = api().allocate(&memory, bytes);
        if (result == out_of_memory) {
            throw Error("the GPU has {} MiB free, and this run needs {} MiB more; use fewer instances",
                        free_memory() >> 20, bytes >> 20);
        }
        check(result, "allocate memory");
        Handle owner = own(memory, api().free);
        check(api().fill(memory, 0, bytes, stream), "clear memory");
        return owner;
    }

    Handle allocate_pinned(std::size_t bytes) override {
        enter();
        void* memory = nullptr;
        check(api().allocate_pinned(&memory, bytes), "pin host memory");
        return own(memory, api().free_pinned);
    }

    void upload(void* device, const void* host, std::size_t bytes) override {
        check(api().upload(device, host, bytes, enter()), "copy to the device");
    }

    void download(void* host, const void* device, std::size_t bytes) override {
        check(api().download(host, device, bytes, enter()), "copy from the device");
    }

    void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) override {
        void* stream = enter();
        const auto& [blocks, threads, shared, cooperative] = shape;
        if (shared > default_shared_bytes) {
            check(api().set_function_attribute(kernel.get(), function_shared_bytes, static_cast<int>(shared)),
                  "give a kernel its shared memory");
        }
        const auto start = [&](auto call, auto... rest) {
            return call(kernel.get(), blocks[0], blocks[1], blocks[2], threads[0], threads[1], threads[2], shared,
                        stream, arguments.data(), rest...);
        };
        check(cooperative ? start(api().launch_together) : start(api().launch, nullptr), "launch a kernel");
    }

    void synchronize() override { check(api().synchronize(enter()), "run a kernel"); }

private:
    /// Makes the context current on this thread, and returns the stream. Both are made late, since that is slow and
    /// merely asking about the device needs neither. The context is kept until the process ends for the same reason.
    void* enter() {
        if (context_ == nullptr) check(api().retain_context(&context_, device_), "open the device");
        check(api().set_context(context_), "open the device");
        if (!stream_) {
            void* stream = nullptr;
            check(api().create_stream(&stream, stream_non_blocking), "create a stream");
            stream_ = Handle(stream, api().destroy_stream);
        }
        return stream_.get();
    }

    Handle own(void* object, Api::Call<void*> release) {
        return {object, [self = shared_from_this(), release](void* done) {
                    api().set_context(self->context_);
                    api().synchronize(self->stream_.get());
                    release(done);
                }};
    }

    std::string link(std::vector<std::string>& cubins) {
        void* state = nullptr;
        check(api().create_link(0, nullptr, nullptr, &state), "link the compiled design");
        const Handle owner = own(state, api().destroy_link);
        for (std::string& cubin : cubins) {
            check(api().add_to_link(state, input_cubin, cubin.data(), cubin.size(), "unit", 0, nullptr, nullptr),
                  "link the compiled design");
        }
        void* linked = nullptr;
        std::size_t size = 0;
        check(api().complete_link(state, &linked, &size), "link the compiled design");
        return {static_cast<const char*>(linked), size};
    }

    int device_;
    Nvrtc compiler_;
    void* context_ = nullptr;
    Handle stream_;
};

} // namespace

std::shared_ptr<GpuDriver> open_cuda() { return std::make_shared<CudaDriver>(); }

} // namespace replay
