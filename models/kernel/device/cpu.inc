// CUDA's threads on the CPU. Blocks run one after another, and a block's threads start in the order of their numbers.
// Each runs until it ends or has to wait. Only one that waits keeps a stack, so a kernel that never does is a plain loop.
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
#define __noinline__ __attribute__((__noinline__))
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

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = REPLAY_WARP == 0 ? 32 : REPLAY_WARP;

/// Leaves this stack in `from`, and goes on where the other was left.
extern "C" __attribute__((visibility("hidden"))) void replay_switch(void** from, void* to);
asm(R"(
    .pushsection .text
    .globl replay_switch
    .hidden replay_switch
replay_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    pop %rax
    jmp *%rax
    .popsection
)");

namespace replay_rt {

typedef unsigned long long Lanes;

enum class State : unsigned char { free, at_barrier, in_warp };
struct Thread {
    void* stack;
    uint3 index;
    unsigned line; ///< Of its warp operation.
    Lanes mask;    ///< 0 for whichever lanes come to that line.
    Lanes value;
};

static HostLaunch* launch;
static void (*run_threads)();
static void* scheduler;
static Thread threads[1024];
static State states[1024];
static unsigned at_barrier, in_warp; // How many wait in each way.
static uint3 next_thread;
static bool all_started;

static struct { unsigned threads, votes, coming_votes; } barrier;
static struct { Lanes lanes, values[warpSize]; } group; // Those that take part in the warp operation at hand.

constexpr unsigned shared_margin = 256; // So many bytes after a launch's share are watched.
constexpr char shared_filler = '\xa7';
alignas(128) static char dynamic_shared[(227 << 10) + shared_margin];
struct DynamicShared {
    template <typename T> operator T*() const { return (T*)dynamic_shared; }
};

[[noreturn]] __noinline__ static void fail(const char* what) {
    *(const char* volatile*)&launch->failure = what;
    __builtin_trap();
}

static unsigned thread_number() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
static int lane_number() { return thread_number() % warpSize; }

__noinline__ static void wait(State state) {
    const unsigned number = thread_number();
    states[number] = state;
    threads[number].index = threadIdx;
    replay_switch(&threads[number].stack, scheduler);
}

static void resume(unsigned number) {
    states[number] = State::free;
    threadIdx = threads[number].index;
    replay_switch(&scheduler, threads[number].stack);
}

static void fiber() {
    run_threads();
    void* abandoned;
    replay_switch(&abandoned, scheduler);
}

/// A group with a mask is whole once its lanes have all come or ended. Of the others, that of the lowest line goes
/// first, so that the lanes in a branch catch up with those after it.
static Lanes ready_lanes(unsigned first) {
    Lanes waiting = 0, alive = 0, earliest = 0;
    for (int lane = 0; lane < warpSize; ++lane) {
        waiting |= Lanes(states[first + lane] == State::in_warp) << lane;
        alive |= Lanes(states[first + lane] != State::free) << lane;
    }
    unsigned lowest = ~0u;
    while (waiting != 0) {
        const Thread& one = threads[first + __builtin_ctzll(waiting)];
        Lanes alike = 0;
        for (int lane = 0; lane < warpSize; ++lane) {
            const Thread& other = threads[first + lane];
            alike |= Lanes(other.mask == one.mask && (one.mask != 0 || other.line == one.line)) << lane;
        }
        alike &= waiting;
        if (one.mask != 0 && (one.mask & alive & ~alike) == 0) return alike;
        if (one.mask == 0 && one.line < lowest) lowest = one.line, earliest = alike;
        waiting &= ~alike;
    }
    return earliest;
}

static void run_block() {
    all_started = false;
    next_thread = {0, 0, 0};
    for (char* top = launch->stacks + stack_bytes; !all_started; top += stack_bytes) {
        void** const frame = (void**)top - 8; // Six registers, where to go, and what a call would have pushed.
        frame[6] = (void*)&fiber;
        replay_switch(&scheduler, frame);
        next_thread = {threadIdx.x + 1, threadIdx.y, threadIdx.z};
    }
    const unsigned count = blockDim.x * blockDim.y * blockDim.z;
    while (at_barrier + in_warp != 0) {
        for (unsigned first = 0; first < count && in_warp != 0; first += warpSize) {
            while ((group.lanes = ready_lanes(first)) != 0) {
                in_warp -= __builtin_popcountll(group.lanes);
                for (int lane = 0; lane < warpSize; ++lane) group.values[lane] = threads[first + lane].value;
                for (Lanes rest = group.lanes; rest != 0; rest &= rest - 1) resume(first + __builtin_ctzll(rest));
            }
        }
        if (in_warp != 0) fail("a warp operation waits for a lane of its mask that never comes to it");
        barrier = {at_barrier, barrier.coming_votes, 0};
        at_barrier = 0;
        for (unsigned number = 0; number < count; ++number) {
            if (states[number] == State::at_barrier) resume(number);
        }
    }
}

/// It ends early if one of its threads has waited, since later ones have then started on other stacks.
template <auto kernel, typename... Parameters>
__attribute__((flatten)) static void start_threads(const Parameters... arguments) {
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
}

template <auto kernel, typename... Taken>
static void take_arguments(void (*)(), const Taken&... taken) { start_threads<kernel, Taken...>(taken...); }
template <auto kernel, typename Next, typename... Rest, typename... Taken>
static void take_arguments(void (*)(Next, Rest...), const Taken&... taken) {
    take_arguments<kernel>((void (*)(Rest...)) nullptr, taken..., *(const Next*)launch->arguments[sizeof...(Taken)]);
}

static void run_grid() {
    gridDim = {launch->blocks[0], launch->blocks[1], launch->blocks[2]};
    blockDim = {launch->threads[0], launch->threads[1], launch->threads[2]};
    char* const margin = dynamic_shared + launch->shared_bytes;
    __builtin_memset(margin, shared_filler, shared_margin);
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
                __builtin_memcpy(launch->block, &blockIdx, sizeof blockIdx);
                run_block();
                char changed = 0;
                for (unsigned i = 0; i < shared_margin; ++i) changed |= margin[i] ^ shared_filler;
                if (changed != 0) fail("it wrote more dynamic shared memory than the launch's 'shared' gives it");
            }
        }
    }
}

template <auto kernel> static void replay_entry(HostLaunch* given) {
    launch = given;
    run_threads = [] { take_arguments<kernel>(kernel); };
    run_grid();
}

static unsigned meet_block(bool vote) {
    ++at_barrier;
    barrier.coming_votes += vote;
    wait(State::at_barrier);
    return barrier.votes;
}

/// Afterwards `group` has the values of all that took part.
template <typename T> static void meet_warp(Lanes mask, unsigned line, T value) {
    static_assert(sizeof(T) <= sizeof(Lanes), "a warp exchanges values of at most 8 bytes");
    Thread& self = threads[thread_number()];
    self.mask = mask == 0xffffffffu ? ~Lanes(0) : mask;
    self.line = line;
    self.value = 0;
    __builtin_memcpy(&self.value, &value, sizeof value);
    ++in_warp;
    wait(State::in_warp);
}

template <typename T> static T value_of(int lane) {
    T value;
    __builtin_memcpy(&value, &group.values[lane], sizeof value);
    return value;
}

template <typename T> static T shuffle(Lanes mask, unsigned line, T value, int from) {
    meet_warp(mask, line, value);
    return (group.lanes >> from & 1) != 0 ? value_of<T>(from) : value;
}

template <typename T> static Lanes match(Lanes mask, unsigned line, T value) {
    meet_warp(mask, line, value);
    Lanes equal = 0;
    for (int lane = 0; lane < warpSize; ++lane) equal |= Lanes(group.values[lane] == group.values[lane_number()]) << lane;
    return equal & group.lanes;
}

static Lanes ballot(Lanes mask, unsigned line, bool vote) {
    const Lanes alike = match(mask, line, vote);
    return vote ? alike : group.lanes & ~alike;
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
inline void __syncwarp(replay_rt::Lanes mask = ~0ull) { replay_rt::meet_warp(mask, 0, 0); }
template <typename T> REPLAY_LANES __match_any_sync(replay_rt::Lanes mask, T value) { return replay_rt::match(mask, 0, value); }

#define REPLAY_REDUCTION(name, result)                                                                                 \
    template <typename T> T __reduce_##name##_sync(replay_rt::Lanes mask, T value) {                                   \
        replay_rt::meet_warp(mask, 0, value);                                                                          \
        for (int lane = 0; lane < warpSize; ++lane) {                                                                  \
            const T other = replay_rt::value_of<T>(lane);                                                              \
            if ((replay_rt::group.lanes >> lane & 1) != 0 && lane != replay_rt::lane_number()) value = result;         \
        }                                                                                                              \
        return value;                                                                                                  \
    }
REPLAY_REDUCTION(add, value + other) REPLAY_REDUCTION(min, other < value ? other : value)
REPLAY_REDUCTION(max, other > value ? other : value) REPLAY_REDUCTION(and, value & other)
REPLAY_REDUCTION(or, value | other) REPLAY_REDUCTION(xor, value ^ other)

#define REPLAY_ATOMIC(name, result)                                                                                    \
    template <typename T, typename U> T atomic##name(T* at, U given) {                                                 \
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
    const T old = *at;
    if (old == T(expected)) *at = value;
    return old;
}
template <typename T, typename U> T unsafeAtomicAdd(T* at, U value) { return atomicAdd(at, value); }
template <typename T> T __ldg(const T* at) { return *at; }

// These are expanded among the user's macros.
typedef replay_rt::DynamicShared replay_dynamic_shared;
[[noreturn]] inline void replay_fail(const char* what) { replay_rt::fail(what); }
#define REPLAY_DYNAMIC_SHARED(T, name) T* const name = replay_dynamic_shared()
#define REPLAY_FAIL(what) replay_fail(what)
