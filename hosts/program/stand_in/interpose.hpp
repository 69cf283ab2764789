// How a program's calls reach the stand-in. One that is linked to a driver finds the preloaded definitions first. One
// that loads the driver asks `dlsym`, which the stand-in defines too, and then the driver's own table of entry points.
//
// A file of hooks writes each as `HOOK(name, symbol...)(parameters)`. From the vendor's declaration of each symbol,
// generate.py makes a function of that name, and of its variants for per-thread streams, which calls the hook with a
// RealCall and its own arguments. A hook may leave out the last of them, and may change those that it takes by
// reference. `LIMIT("reason", symbol...)` makes hooks that only note that the run cannot be resumed.
#pragma once

#include "hosts/program/stand_in/agent.hpp"

#define HOOK(name, ...) inline int name
#define LIMIT(reason, ...) static_assert(true)
/// The real driver's function, or one that fails if the driver lacks it.
#define REAL(symbol)                                                                                                   \
    ([] {                                                                                                              \
        static void* const address = real_symbol(#symbol);                                                             \
        return reinterpret_cast<decltype(&::symbol)>(address);                                                         \
    }())

namespace replay::program {

struct Hooked {
    std::string_view symbol;
    std::string_view base; ///< By which the driver's table knows it...
    int version;           ///< ...from this version on.
    bool is_per_thread;
    void* hook;
};

namespace cuda {
std::span<const Hooked> hooked();
Vendor& vendor();
/// Null if the library is not there.
void* find_real(const char* symbol);
} // namespace cuda

namespace hip {
std::span<const Hooked> hooked();
Vendor& vendor();
void* find_real(const char* symbol);
} // namespace hip

void* real_dlsym(void* library, const char* symbol);
/// Stands for a function that the driver lacks.
int not_supported();

/// Valid within a hook.
Agent& agent();

/// Marks this thread as inside the stand-in.
class Interception {
public:
    explicit Interception(Vendor& vendor);
    ~Interception();
    Interception(const Interception&) = delete;
    Interception& operator=(const Interception&) = delete;

    /// False for a call that the driver or the stand-in makes, and for the second vendor in a process.
    explicit operator bool() const { return is_active_; }

    /// What a call leaves on the stack would end up in the padding of the program's next structs, and differs between
    /// a call that is done and one that is skipped. So hooks run below the part that the program is likely to use.
    template <typename Hook>
    [[gnu::noinline]] static int call_deep(const Hook& hook) {
        Stack gap; // NOLINT(cppcoreguidelines-pro-type-member-init)
        const int result = call_apart(hook);
        asm volatile("" : : "r"(&gap));
        return result;
    }

private:
    using Stack = std::array<char, 8 << 10>;
    template <typename Hook>
    [[gnu::noinline]] static int call_apart(const Hook& hook) {
        return hook();
    }

    bool is_active_ = false;
};

/// Ends the program, since no exception may reach it.
[[noreturn]] void fail(const std::exception& error);

/// Runs `then` if the call succeeds.
inline int if_done(RealCall real, const auto& then) {
    const int result = real();
    if (result == 0) then();
    return result;
}

/// The stream that a call means, in terms of the entry points that are not per-thread.
inline void* stream_of(const RealCall& real, void* stream) {
    return stream == nullptr && real.is_per_thread ? pointer_to(2) : stream;
}

/// For a stream-ordered allocation, which must be told from one that has no stream.
inline void* named_stream(const RealCall& real, void* stream) {
    return stream == nullptr ? pointer_to(real.is_per_thread ? 2 : 1) : stream;
}

template <typename T>
std::span<std::byte> bytes_at(T* value) {
    return {reinterpret_cast<std::byte*>(value), sizeof *value};
}

/// Both drivers say "invalid value" past the last parameter.
std::optional<std::vector<Parameter>> parameters_from(auto describe, auto kernel) {
    constexpr int invalid_value = 1;
    std::vector<Parameter> found;
    for (std::size_t offset = 0, size = 0;;) {
        const int result = describe(kernel, found.size(), &offset, &size);
        if (result != 0) return result == invalid_value ? std::optional(found) : std::nullopt;
        found.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)});
    }
}

// HIP's structs have the members of CUDA's.

Shape shape_of(const auto& given) {
    return {given.gridDimX,  given.gridDimY,  given.gridDimZ,      given.blockDimX,
            given.blockDimY, given.blockDimZ, given.sharedMemBytes};
}

Copy pitched_copy(const auto& given, Address to, Address from) {
    Copy copy{.to = {to + given.dstY * given.dstPitch + given.dstXInBytes, given.dstPitch},
              .from = {from + given.srcY * given.srcPitch + given.srcXInBytes, given.srcPitch},
              .width = given.WidthInBytes,
              .height = given.Height};
    if constexpr (requires { given.Depth; }) {
        copy.depth = given.Depth;
        copy.to.address += given.dstZ * (copy.to.slice_pitch = given.dstPitch * given.dstHeight);
        copy.from.address += given.srcZ * (copy.from.slice_pitch = given.srcPitch * given.srcHeight);
    }
    return copy;
}

/// Those that both vendors describe alike.
std::vector<std::uint64_t> texture_settings(const auto& over, const auto& how) {
    constexpr int linear = 2;
    constexpr int pitched = 3;
    std::vector<std::uint64_t> settings{how.filterMode, how.mipmapFilterMode, how.maxAnisotropy};
    settings.insert(settings.end(), std::begin(how.addressMode), std::end(how.addressMode));
    for (const float real : {how.borderColor[0], how.borderColor[1], how.borderColor[2], how.borderColor[3],
                             how.mipmapLevelBias, how.minMipmapLevelClamp, how.maxMipmapLevelClamp})
        settings.push_back(std::bit_cast<std::uint32_t>(real));
    const auto& rows = over.res.pitch2D;
    if (over.resType == linear) settings.push_back(over.res.linear.sizeInBytes);
    if (over.resType == pitched) settings.insert(settings.end(), {rows.width, rows.height, rows.pitchInBytes});
    return settings;
}

inline std::size_t pitch_for(std::size_t width) { return (width + 511) / 512 * 512; }

} // namespace replay::program
