#include "runtime/drivers/hip/hip_driver.hpp"

#include "runtime/drivers/hip/hiprtc.hpp"
#include "runtime/drivers/hip/rocm.hpp"
#include "support/error.hpp"

#include <cstdlib>

namespace replay {

SharedLibrary rocm::find_library(std::string_view name) {
    std::vector<std::string> folders{"", "/opt/rocm/lib/"};
    if (const char* chosen = std::getenv("ROCM_PATH")) folders.insert(folders.begin(), std::format("{}/lib/", chosen));
    const auto load = [&](std::initializer_list<int> versions) {
        std::vector<std::string> candidates;
        for (const std::string& folder : folders) {
            for (const int version : versions)
                candidates.push_back(std::format("{}lib{}.so.{}", folder, name, version));
        }
        return SharedLibrary(candidates);
    };
    try {
        return load({7, 6});
    } catch (const Error& missing) {
        try {
            load({5});
        } catch (const Error&) {
            throw Error("ROCm was not found ({}); install ROCm 6 or 7, or set ROCM_PATH", missing.what());
        }
    }
    throw Error("ROCm 5 is too old; install ROCm 6 or 7, or set ROCM_PATH");
}

namespace {

const rocm::HipApi& hip() {
    static const rocm::HipApi loaded{
        {.library = rocm::find_library("amdhip64"),
         .error_text = [](int result) { return std::string(hip().get_error_text(result)); },
         .is_hip = true}};
    return loaded;
}

/// Code that names none of the features after the colon runs with any setting of them.
std::string architecture_of(int device) {
    rocm::Properties properties{};
    hip().check(hip().get_properties(&properties, device), "describe the device");
    properties.architecture.back() = '\0';
    const std::string name = properties.architecture.data();
    return name.substr(0, name.find(':'));
}

class HipDevice final : public NativeDevice {
public:
    explicit HipDevice(int device) : device_(device), compiler_(architecture_of(device)) {}

    const DriverApi& api() const override { return hip(); }
    const Rtc& compiler() const override { return compiler_; }
    int number() const override { return device_; }
    std::string name() const override { return hip().name_of(device_); }
    int make_current() const override { return hip().set_device(device_); }

    GpuLimits limits() const override {
        return {.processors = hip().attribute_of(device_, rocm::processor_count),
                .shared_bytes = hip().attribute_of(device_, rocm::most_shared_bytes),
                .cooperative = hip().attribute_of(device_, rocm::cooperative_launch) != 0};
    }

private:
    int device_;
    Hiprtc compiler_;
};

} // namespace

std::vector<GpuDevice> hip_devices() {
    int count = 0;
    // hipInit would only call the device's number invalid.
    if (hip().count_devices(&count) == native::no_device)
        throw Error("ROCm finds no AMD GPU; one needs the amdgpu driver, and access to /dev/kfd and /dev/dri");
    return hip().devices();
}

std::shared_ptr<GpuDriver> open_hip(unsigned device) {
    return make_native_driver(std::make_shared<HipDevice>(static_cast<int>(device)));
}

} // namespace replay
