#include "runtime/drivers/native/driver.hpp"

#include "runtime/drivers/native/mapped_memory.hpp"
#include "support/error.hpp"

#include <array>

namespace replay {
namespace {

std::string_view advice_for(int result) {
    switch (result) {
    case native::out_of_memory: return "; use fewer instances, or end other programs that use the GPU";
    case native::old_driver:
    case native::no_code_for_device: return "; update the GPU's driver, or use another backend";
    case native::launch_timeout: return "; a display's watchdog ended the batch, so use a smaller --batch";
    case native::memory_fault:
    case native::illegal_address:
    case native::launch_failure:
    case native::unknown_failure:
        return "; the device is lost, and `replay resume` goes on from a run's last checkpoint";
    default: return {};
    }
}

class NativeDriver final : public GpuDriver, public std::enable_shared_from_this<NativeDriver> {
public:
    explicit NativeDriver(std::shared_ptr<const NativeDevice> device)
        : device_(std::move(device)), api_(device_->api()), compiler_(device_->compiler()) {}

    EngineInfo info() const override {
        return {.backend = api_.is_hip ? "hip" : "cuda",
                .device = device_->name(),
                .schedule = "batch",
                .build = compiler_.description(),
                .aborts_on_fault = api_.is_hip};
    }

    kernels::Target target() const override { return compiler_.target(); }
    GpuLimits limits() const override { return device_->limits(); }

    std::size_t free_memory() override {
        enter();
        std::size_t free = 0;
        std::size_t total = 0;
        api_.check(api_.memory_info(&free, &total), "describe the device");
        return free;
    }

    std::shared_ptr<GpuDriver> another_queue() const override { return make_native_driver(device_); }

    bool has_built(std::span<const std::string> units) const override { return compiler_.has_built(units); }
    bool has_compiled(const GpuSource& source) const override { return compiler_.has_compiled(source); }

    Handle load_kernel(std::span<const std::string> units, const char* name) override {
        std::vector<std::string> objects = compiler_.build(units);
        enter();
        return load({.code = device_->link(std::move(objects)), .symbols = {name}}).front();
    }

    std::vector<Handle> load_source(const GpuSource& source) override {
        return load(compiler_.compile(source), source.variables.size());
    }

    Handle allocate(std::size_t bytes) override {
        void* stream = enter();
        void* memory = nullptr;
        check_allocation(api_.allocate(&memory, bytes), bytes);
        Handle owner = own(memory, api_.free);
        api_.check(api_.fill(memory, 0, bytes, stream), "clear memory");
        return owner;
    }

    std::unique_ptr<MovableMemory> allocate_movable(std::span<const MovableMemory::Piece> pieces) override {
        void* stream = enter();
        const PhysicalProperties properties{.device = device_->number()};
        std::vector<PhysicalMemory> parts;
        for (const MovableMemory::Piece& piece : pieces) {
            const MovableMemory::Piece pages = pages_of(piece);
            void* physical = nullptr;
            const int result = api_.create_physical(&physical, pages.bytes, &properties, 0);
            if (result == native::not_supported)
                return make_immovable_memory(allocate(pieces.back().offset + pieces.back().bytes));
            check_allocation(result, pages.bytes);
            parts.push_back({.pages = pages, .handle = own(physical, api_.release_physical)});
        }
        return make_mapped_memory(device_, stream, std::move(parts));
    }

    Handle allocate_pinned(std::size_t bytes) override {
        enter();
        void* memory = nullptr;
        api_.check(api_.allocate_pinned(&memory, bytes, 0), "pin host memory");
        return own(memory, api_.free_pinned);
    }

    void upload(void* device, const void* host, std::size_t bytes) override {
        api_.check(api_.upload(device, host, bytes, enter()), "copy to the device");
    }

    void download(void* host, const void* device, std::size_t bytes) override {
        api_.check(api_.download(host, device, bytes, enter()), "copy from the device");
    }

    void launch_shaped(const Handle& kernel, const LaunchShape& shape, std::span<void*> arguments) override {
        void* stream = enter();
        if (shape.cooperative && !limits().cooperative) throw Error("{} has no cooperative launch", device_->name());
        device_->allow_shared_bytes(kernel.get(), shape.shared_bytes);
        const auto start = [&](auto call, auto... rest) {
            return call(kernel.get(), shape.blocks[0], shape.blocks[1], shape.blocks[2], shape.threads[0],
                        shape.threads[1], shape.threads[2], shape.shared_bytes, stream, arguments.data(), rest...);
        };
        api_.check(shape.cooperative ? start(api_.launch_together) : start(api_.launch, nullptr), "launch a kernel");
    }

    void synchronize() override { api_.check(api_.synchronize(enter()), "run a kernel"); }

private:
    /// Makes the device current on this thread, and returns the stream. That is left until it is needed, since the
    /// first time is slow and merely asking about the device does without.
    void* enter() {
        api_.check(device_->make_current(), "open the device");
        if (!stream_) {
            void* stream = nullptr;
            api_.check(api_.create_stream(&stream, native::stream_non_blocking), "create a stream");
            stream_ = Handle(stream, api_.destroy_stream);
        }
        return stream_.get();
    }

    void check_allocation(int result, std::size_t bytes) {
        if (result == native::out_of_memory) {
            throw Error("the GPU has {} MiB free, and this run needs {} MiB more{}", free_memory() >> 20,
                        ((bytes - 1) >> 20) + 1, advice_for(result));
        }
        api_.check(result, "allocate memory");
    }

    Handle own(void* object, DriverApi::Call<void*> release) {
        return {object, [self = shared_from_this(), release](void* done) {
                    self->device_->make_current();
                    self->api_.synchronize(self->stream_.get());
                    release(done);
                }};
    }

    std::vector<Handle> load(GpuObject object, std::size_t variables = 0) {
        enter();
        // HIP may go on reading the code after it has loaded it.
        const auto code = std::make_shared<const std::string>(std::move(object.code));
        void* module = nullptr;
        api_.check(api_.load_module(&module, code->data()), "load the compiled code");
        const auto owner = std::make_shared<std::pair<std::shared_ptr<const std::string>, Handle>>(
            code, own(module, api_.unload_module));
        std::vector<Handle> functions;
        for (const std::string& symbol : object.symbols) {
            void* function = nullptr;
            if (std::size_t bytes = 0; functions.size() + variables >= object.symbols.size())
                api_.check(api_.get_variable(&function, &bytes, module, symbol.c_str()), "find the variable " + symbol);
            else
                api_.check(api_.get_function(&function, module, symbol.c_str()), "find the kernel " + symbol);
            functions.emplace_back(owner, function);
        }
        return functions;
    }

    std::shared_ptr<const NativeDevice> device_;
    const DriverApi& api_;
    const Rtc& compiler_;
    Handle stream_;
};

} // namespace

void DriverApi::check(int result, std::string_view doing) const {
    if (result == 0) return;
    throw Error("{} could not {}: {} (error {}){}", is_hip ? "HIP" : "CUDA", doing, error_text(result), result,
                advice_for(result));
}

std::vector<GpuDevice> DriverApi::devices() const {
    check(init(0), "start");
    int count = 0;
    check(count_devices(&count), "find a device");
    std::vector<GpuDevice> list;
    for (int number = 0; number < count; ++number) {
        int device = 0;
        check(get_device(&device, number), "find a device");
        list.push_back({.name = name_of(device)});
    }
    return list;
}

std::string DriverApi::name_of(int device) const {
    std::array<char, 256> name{};
    check(device_name(name.data(), name.size() - 1, device), "describe the device");
    return name.data();
}

std::uint32_t DriverApi::attribute_of(int device, int attribute) const {
    int value = 0;
    check(get_attribute(&value, attribute, device), "describe the device");
    return static_cast<std::uint32_t>(value);
}

std::shared_ptr<GpuDriver> make_native_driver(std::shared_ptr<const NativeDevice> device) {
    return std::make_shared<NativeDriver>(std::move(device));
}

} // namespace replay
