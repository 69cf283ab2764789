#include "runtime/drivers/cuda/cuda_driver.hpp"

#include "runtime/drivers/cuda/nvrtc.hpp"
#include "runtime/drivers/native/driver.hpp"
#include "support/error.hpp"

#include <array>
#include <mutex>

namespace replay {
namespace {

constexpr int oldest_version = 12;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int processor_count = 16;
constexpr int cooperative_launch = 95;
constexpr int most_shared_bytes = 97;
constexpr int function_shared_bytes = 8;
constexpr std::uint32_t default_shared_bytes = 48 << 10;
constexpr int input_cubin = 0;

/// As cuda.h declares them.
struct CudaApi : DriverApi {
    Call<int*> version = library["cuDriverGetVersion"];
    Call<int, const char**> get_error_text = library["cuGetErrorString"];
    Call<void**, int> retain_context = library["cuDevicePrimaryCtxRetain"];
    Call<void*> set_context = library["cuCtxSetCurrent"];
    Call<unsigned, int*, void**, void**> create_link = library["cuLinkCreate_v2"];
    Call<void*, int, void*, std::size_t, const char*, unsigned, int*, void**> add_to_link = library["cuLinkAddData_v2"];
    Call<void*, void**, std::size_t*> complete_link = library["cuLinkComplete"];
    Call<void*> destroy_link = library["cuLinkDestroy"];
    Call<void*, int, int> set_function_attribute = library["cuFuncSetAttribute"];
};

SharedLibrary find_library() {
    try {
        return SharedLibrary(std::array{std::string("libcuda.so.1")});
    } catch (const Error& error) {
        throw Error("no NVIDIA driver was found ({})", error.what());
    }
}

const CudaApi& cuda();

std::string text_of(int result) {
    const char* text = nullptr;
    cuda().get_error_text(result, &text);
    return text != nullptr ? text : "unknown error";
}

const CudaApi& cuda() {
    static const CudaApi loaded{{.library = find_library(), .error_text = text_of}};
    return loaded;
}

/// The major version of the newest CUDA that the driver runs. Throws Error if that is older than `needed`.
int driver_version(int needed) {
    int version = 0;
    cuda().check(cuda().version(&version), "tell its version");
    if (version / 1000 >= needed) return version / 1000;
    throw Error("the NVIDIA driver is too old: it runs CUDA {}.{}, and NVRTC {} needs CUDA {}; update the driver{}",
                version / 1000, version % 1000 / 10, needed, needed,
                needed > oldest_version ? std::format(", or install NVRTC {}", version / 1000) : "");
}

int device_numbered(unsigned number) {
    cuda().check(cuda().init(0), "start");
    int device = 0;
    cuda().check(cuda().get_device(&device, static_cast<int>(number)), "find a device");
    return device;
}

class CudaDevice final : public NativeDevice {
public:
    explicit CudaDevice(unsigned number)
        : device_(device_numbered(number)),
          compiler_(std::format("sm_{}{}", attribute(capability_major), attribute(capability_minor)),
                    driver_version(oldest_version)) {
        driver_version(compiler_.major_version());
    }

    const DriverApi& api() const override { return cuda(); }
    const Rtc& compiler() const override { return compiler_; }
    int number() const override { return device_; }
    std::string name() const override { return cuda().name_of(device_); }

    GpuLimits limits() const override {
        return {.processors = attribute(processor_count),
                .shared_bytes = attribute(most_shared_bytes),
                .cluster_blocks = attribute(capability_major) >= 9 ? 8U : 1U,
                .cooperative = attribute(cooperative_launch) != 0};
    }

    /// The context is slow to make, so it is kept until the process ends.
    int make_current() const override {
        std::call_once(retained_, [&] { failure_ = cuda().retain_context(&context_, device_); });
        return failure_ != 0 ? failure_ : cuda().set_context(context_);
    }

    std::string link(std::vector<std::string> cubins) const override {
        if (cubins.size() == 1) return std::move(cubins[0]);
        const auto check = [](int result) { cuda().check(result, "link the compiled design"); };
        void* state = nullptr;
        check(cuda().create_link(0, nullptr, nullptr, &state));
        const GpuDriver::Handle owner(state, cuda().destroy_link);
        for (std::string& cubin : cubins)
            check(cuda().add_to_link(state, input_cubin, cubin.data(), cubin.size(), "unit", 0, nullptr, nullptr));
        void* linked = nullptr;
        std::size_t size = 0;
        check(cuda().complete_link(state, &linked, &size));
        return {static_cast<const char*>(linked), size};
    }

    /// The 48 KiB that need no asking include the kernel's static arrays, so any size may be too much.
    void allow_shared_bytes(void* function, std::uint32_t bytes) const override {
        if (bytes == 0) return;
        const int result = cuda().set_function_attribute(function, function_shared_bytes, static_cast<int>(bytes));
        // A smaller size may do without, and if not, its launch fails.
        if (bytes > default_shared_bytes) cuda().check(result, "give a kernel its shared memory");
    }

private:
    std::uint32_t attribute(int number) const { return cuda().attribute_of(device_, number); }

    int device_;
    Nvrtc compiler_;
    mutable std::once_flag retained_;
    mutable void* context_ = nullptr;
    mutable int failure_ = 0;
};

} // namespace

std::vector<GpuDevice> cuda_devices() {
    driver_version(oldest_version);
    return cuda().devices();
}

std::shared_ptr<GpuDriver> open_cuda(unsigned device) {
    return make_native_driver(std::make_shared<CudaDevice>(device));
}

} // namespace replay
