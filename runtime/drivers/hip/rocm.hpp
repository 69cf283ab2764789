// What only HIP has, as its headers declare it. A test reads this file and checks it against them, by the names in the
// comments and strings.
#pragma once

#include "runtime/drivers/native/driver.hpp"

#include <array>

namespace replay::rocm {

inline constexpr int cooperative_launch = 10; // hipDeviceAttributeCooperativeLaunch
inline constexpr int processor_count = 63;    // hipDeviceAttributeMultiprocessorCount
inline constexpr int most_shared_bytes = 74;  // hipDeviceAttributeMaxSharedMemoryPerBlock

/// hipDeviceProp_tR0600. ROCm 6 gave the struct a new layout under that name, which later releases keep.
struct alignas(8) Properties {
    std::array<char, 1160> before;
    std::array<char, 256> architecture; ///< gcnArchName, such as "gfx90a:sramecc+:xnack-".
    std::array<char, 56> after;
};

struct HipApi : DriverApi {
    const char* (*get_error_text)(int) = library["hipGetErrorString"];
    Call<int> set_device = library["hipSetDevice"];
    Call<Properties*, int> get_properties = library["hipGetDevicePropertiesR0600"];
};

/// "amdhip64" or "hiprtc" of ROCm 7 or 6: from $ROCM_PATH, the library path, or /opt/rocm. Throws Error with the reason
/// if there is none.
SharedLibrary find_library(std::string_view name);

} // namespace replay::rocm
