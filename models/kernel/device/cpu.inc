// CUDA's keywords, types and intrinsics on the CPU. cpu_threads.inc runs the threads.
// Each thread of the host loads its own copy of the library, so nothing here is shared.
#ifndef __x86_64__
#error "the cpu backend runs kernel models on x86-64 only"
#endif
#include <initializer_list>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define __builtin_assume(condition) ((void)0)

typedef unsigned long size_t;

#define REPLAY_VECTORS(name, T, widest)                                                                                \
    struct name##1 { T x; };                                                                                           \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                                 \
    struct name##3 { T x, y, z; };                                                                                     \
    struct alignas(widest) name##4 { T x, y, z, w; };                                                                  \
    inline name##1 make_##name##1(T x) { return {x}; }                                                                 \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                         \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                                 \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
REPLAY_VECTORS(char, signed char, 4) REPLAY_VECTORS(uchar, unsigned char, 4)
REPLAY_VECTORS(short, short, 8) REPLAY_VECTORS(ushort, unsigned short, 8)
REPLAY_VECTORS(int, int, 16) REPLAY_VECTORS(uint, unsigned, 16)
REPLAY_VECTORS(long, long, 16) REPLAY_VECTORS(ulong, unsigned long, 16)
REPLAY_VECTORS(longlong, long long, 16) REPLAY_VECTORS(ulonglong, unsigned long long, 16)
REPLAY_VECTORS(float, float, 16) REPLAY_VECTORS(double, double, 16)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 other) : x(other.x), y(other.y), z(other.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

// The plain build is one unit. In the others the user's code has hooks, and the scheduler is in the hooks' own unit.
#if defined(REPLAY_HOOKED)
#define REPLAY_STATE extern __attribute__((__visibility__("hidden")))
#define REPLAY_CALL
#define noinline __unused__ // Hooks miss a struct that a call returns into memory.
// Code then finds it through the library's table of addresses, which the host points at the plain build's variable.
#define REPLAY_VARIABLE __attribute__((__visibility__("default")))
#define memcpy replay_memcpy
#define memset replay_memset
// Clang before 15 copies structs by these, with no hook.
asm(".set memcpy, replay_memcpy; .set memmove, replay_memcpy; .set memset, replay_memset");
#elif defined(REPLAY_HOOKS)
#define REPLAY_STATE
#define REPLAY_CALL
#else
#define REPLAY_STATE static
#define REPLAY_CALL static
#define REPLAY_VARIABLE
#undef __noinline__
#define __noinline__ __attribute__((__noinline__))
#endif
#define REPLAY_EXPORT extern "C" __attribute__((__visibility__("default")))

REPLAY_STATE uint3 threadIdx, blockIdx;
REPLAY_STATE dim3 blockDim, gridDim;
constexpr int warpSize = REPLAY_WARP == 0 ? 32 : REPLAY_WARP;
extern "C" __attribute__((__visibility__("hidden"))) char replay_dynamic_bytes[];

namespace replay_rt {

typedef unsigned long long Lanes;

/// The lanes that take part in a warp operation, and their values.
struct Group {
    Lanes lanes;
    Lanes values[warpSize];
};

REPLAY_STATE HostLaunch* launch;
REPLAY_STATE uint3 next_thread;
REPLAY_STATE bool all_started;

REPLAY_CALL void run_grid(HostLaunch* given, void (*threads)());
[[noreturn]] REPLAY_CALL void fail(const char* what);
REPLAY_CALL int lane_number();
/// Returns the number of threads that voted.
REPLAY_CALL Lanes meet_block(bool vote);
// In these, a mask of 0 stands for whichever lanes come to that line.
REPLAY_CALL void gather(Lanes mask, Lanes value, Group& all);
REPLAY_CALL Lanes exchange(Lanes mask, unsigned line, Lanes value, int from);
REPLAY_CALL Lanes match(Lanes mask, unsigned line, Lanes value);
REPLAY_CALL Lanes ballot(Lanes mask, unsigned line, bool vote);

/// While one lives, the hooks take all accesses for one atomic operation.
#if defined(REPLAY_HOOKED) || defined(REPLAY_HOOKS)
struct Atomic {
    Atomic(const volatile void* at, size_t size);
    ~Atomic();
};
#else
struct Atomic {
    Atomic(const volatile void*, size_t) {}
};
#endif

/// Tells the hooks the frame from which this thread calls its kernel, or null once that has returned.
void set_outermost_frame(void* frame);

struct DynamicShared {
    template <typename T> operator T*() const { return (T*)replay_dynamic_bytes; }
};

/// It ends early if one of its threads has waited, since later ones have then started on other stacks. The scheduler
/// has it run a single thread by saying that all have started.
template <auto kernel, typename... Parameters>
__attribute__((flatten)) static void start_threads(const Parameters... arguments) {
#ifdef REPLAY_HOOKED
    set_outermost_frame(__builtin_frame_address(0));
    kernel(arguments...);
    set_outermost_frame(nullptr);
#else
    for (uint3 index = next_thread; index.z < blockDim.z; ++index.z, index.y = 0) {
        for (; index.y < blockDim.y; ++index.y, index.x = 0) {
            for (; index.x < blockDim.x; ++index.x) {
                threadIdx = index;
                kernel(arguments...);
                if (all_started) return;
            }
        }
    }
    all_started = true;
#endif
}

template <auto kernel, typename... Taken>
static void take_arguments(void (*)(), const Taken&... taken) { start_threads<kernel, Taken...>(taken...); }
template <auto kernel, typename Next, typename... Rest, typename... Taken>
static void take_arguments(void (*)(Next, Rest...), const Taken&... taken) {
    take_arguments<kernel>((void (*)(Rest...)) nullptr, taken..., *(const Next*)launch->arguments[sizeof...(Taken)]);
}

template <auto kernel> static void replay_entry(HostLaunch* given) {
    run_grid(given, [] { take_arguments<kernel>(kernel); });
}

template <typename T> static Lanes bits_of(T value) {
    static_assert(sizeof(T) <= sizeof(Lanes), "a warp exchanges values of at most 8 bytes");
    Lanes bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <typename T> static T value_of(Lanes bits) {
    T value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T> static T shuffle(Lanes mask, unsigned line, T value, int from) {
    return value_of<T>(exchange(mask, line, bits_of(value), from));
}

} // namespace replay_rt

inline void __syncthreads() { replay_rt::meet_block(false); }
inline int __syncthreads_count(int vote) { return replay_rt::meet_block(vote); }
inline int __syncthreads_or(int vote) { return replay_rt::meet_block(vote) != 0; }
inline int __syncthreads_and(int vote) { return replay_rt::meet_block(!vote) == 0; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline unsigned __lane_id() { return replay_rt::lane_number(); }
[[noreturn]] inline void __trap() { replay_rt::fail("the kernel trapped"); }

#if REPLAY_WARP == 64 || REPLAY_IS_HIP
#define REPLAY_LANES unsigned long long
#else
#define REPLAY_LANES unsigned
#endif
#define REPLAY_LINE unsigned line = __builtin_LINE()

// `source` has the lane, its place in its section of `width` lanes, and the first lane of that section.
#define REPLAY_SHUFFLE(name, source)                                                                                   \
    template <typename T> auto name##_sync(replay_rt::Lanes mask, T value, int step, int width = warpSize, REPLAY_LINE) { \
        const int lane = replay_rt::lane_number(), place = lane & (width - 1), first = lane - place;                   \
        return replay_rt::shuffle(mask, line, +value, source);                                                         \
    }                                                                                                                  \
    template <typename T> auto name(T value, int step, int width = warpSize, REPLAY_LINE) {                            \
        return name##_sync(0, value, step, width, line);                                                               \
    }
REPLAY_SHUFFLE(__shfl, first + (step & (width - 1)))
REPLAY_SHUFFLE(__shfl_up, place >= step ? lane - step : lane)
REPLAY_SHUFFLE(__shfl_down, place + step < width ? lane + step : lane)
REPLAY_SHUFFLE(__shfl_xor, (lane ^ step) < first + width ? lane ^ step : lane)

inline REPLAY_LANES __ballot_sync(replay_rt::Lanes mask, int vote, REPLAY_LINE) { return replay_rt::ballot(mask, line, vote); }
inline int __any_sync(replay_rt::Lanes mask, int vote, REPLAY_LINE) { return replay_rt::ballot(mask, line, vote) != 0; }
inline int __all_sync(replay_rt::Lanes mask, int vote, REPLAY_LINE) { return replay_rt::ballot(mask, line, !vote) == 0; }
inline REPLAY_LANES __ballot(int vote, REPLAY_LINE) { return __ballot_sync(0, vote, line); }
inline int __any(int vote, REPLAY_LINE) { return __any_sync(0, vote, line); }
inline int __all(int vote, REPLAY_LINE) { return __all_sync(0, vote, line); }
inline REPLAY_LANES __activemask(REPLAY_LINE) { return __ballot(1, line); }
inline void __syncwarp(replay_rt::Lanes mask = ~0ull) { replay_rt::exchange(mask, 0, 0, 0); }
template <typename T> REPLAY_LANES __match_any_sync(replay_rt::Lanes mask, T value) { return replay_rt::match(mask, 0, replay_rt::bits_of(value)); }

#define REPLAY_REDUCTION(name, result)                                                                                 \
    template <typename T> T __reduce_##name##_sync(replay_rt::Lanes mask, T value) {                                   \
        replay_rt::Group group;                                                                                        \
        replay_rt::gather(mask, replay_rt::bits_of(value), group);                                                     \
        for (int lane = 0; lane < warpSize; ++lane) {                                                                  \
            const T other = replay_rt::value_of<T>(group.values[lane]);                                                \
            if ((group.lanes >> lane & 1) != 0 && lane != replay_rt::lane_number()) value = result;                    \
        }                                                                                                              \
        return value;                                                                                                  \
    }
REPLAY_REDUCTION(add, value + other) REPLAY_REDUCTION(min, other < value ? other : value)
REPLAY_REDUCTION(max, other > value ? other : value) REPLAY_REDUCTION(and, value & other)
REPLAY_REDUCTION(or, value | other) REPLAY_REDUCTION(xor, value ^ other)

#define REPLAY_ATOMIC(name, result)                                                                                    \
    template <typename T, typename U> T atomic##name(T* at, U given) {                                                 \
        const replay_rt::Atomic atomic(at, sizeof(T));                                                                 \
        const T old = *at, value = given;                                                                              \
        *at = result;                                                                                                  \
        return old;                                                                                                    \
    }                                                                                                                  \
    template <typename T, typename U> T atomic##name##_block(T* at, U given) { return atomic##name(at, given); }       \
    template <typename T, typename U> T atomic##name##_system(T* at, U given) { return atomic##name(at, given); }
REPLAY_ATOMIC(Add, old + value) REPLAY_ATOMIC(Sub, old - value) REPLAY_ATOMIC(Exch, value)
REPLAY_ATOMIC(Min, value < old ? value : old) REPLAY_ATOMIC(Max, value > old ? value : old)
REPLAY_ATOMIC(And, old & value) REPLAY_ATOMIC(Or, old | value) REPLAY_ATOMIC(Xor, old ^ value)
REPLAY_ATOMIC(Inc, old >= value ? 0 : old + 1) REPLAY_ATOMIC(Dec, old == 0 || old > value ? value : old - 1)
template <typename T, typename U, typename V> T atomicCAS(T* at, U expected, V value) {
    const replay_rt::Atomic atomic(at, sizeof(T));
    const T old = *at;
    if (old == T(expected)) *at = value;
    return old;
}
template <typename T, typename U> T unsafeAtomicAdd(T* at, U value) { return atomicAdd(at, value); }
template <typename T> T __ldg(const T* at) { return *at; }

// These are expanded among the user's macros.
typedef replay_rt::DynamicShared replay_dynamic_shared;
constexpr void replay_next_round() {}
[[noreturn]] inline void replay_fail(const char* what) { replay_rt::fail(what); }
#define REPLAY_DYNAMIC_SHARED(T, name) T* const name = replay_dynamic_shared()
#define REPLAY_FAIL(what) replay_fail(what)
