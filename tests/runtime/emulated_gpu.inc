// What CUDA gives the fixed kernels, in plain C++. It comes before their source.
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

// One fiber runs at a time, and only a barrier switches.
template <typename T, typename U> T atomicAdd(T* at, U value) { const T old = *at; *at += value; return old; }
template <typename T, typename U> T atomicOr(T* at, U value) { const T old = *at; *at |= value; return old; }
template <typename T> T atomicCAS(T* at, T expected, T value) { const T old = *at; if (old == expected) *at = value; return old; }
template <typename T, typename U> T atomicMin(T* at, U value) { const T old = *at; if (T(value) < old) *at = value; return old; }
template <typename T, typename U> T atomicMax(T* at, U value) { const T old = *at; if (T(value) > old) *at = value; return old; }

namespace emulation {

// A fiber starts once through ucontext. Later switches jump, since that one makes a system call each time.
// A caller must assume nothing of what a switch leaves in registers or memory.
#define SWITCH __attribute__((noinline, noipa))
using Place = void* [5];
struct Fiber {
    Place place;
    bool started;
    bool waiting;
    alignas(16) char stack[1 << 15];
};
static Fiber fibers[1024];
static Place scheduler;
static void (*body)();

SWITCH static void jump(Place to) { __builtin_longjmp(to, 1); }

SWITCH static void yield(bool waiting) {
    fibers[threadIdx.x].waiting = waiting;
    if (__builtin_setjmp(fibers[threadIdx.x].place) == 0) jump(scheduler);
}

SWITCH static void start(Fiber& fiber) {
    static ucontext_t context;
    fiber.started = true;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    makecontext(&context, [] { for (;; yield(false)) body(); }, 0);
    setcontext(&context);
}

/// Runs a thread to its next barrier or its end, and returns whether that was a barrier.
SWITCH static bool resume(unsigned thread) {
    threadIdx.x = thread;
    if (__builtin_setjmp(scheduler) == 0) fibers[thread].started ? jump(fibers[thread].place) : start(fibers[thread]);
    return fibers[threadIdx.x].waiting;
}

/// The order of the threads turns at each barrier, and all must reach the same ones.
static void run_block() {
    for (unsigned round = 0, waiting = 1; waiting != 0; ++round) {
        waiting = 0;
        for (unsigned i = 0; i < blockDim.x; ++i) waiting += resume(round % 2 == 1 ? i : blockDim.x - 1 - i);
        if (waiting % blockDim.x != 0) __builtin_trap();
    }
}

/// Returns the size of the argument.
template <typename Job>
unsigned long run(void (*kernel)(Job), unsigned blocks, unsigned threads, const void* argument) {
    static void (*current)(Job);
    static const Job* job;
    current = kernel;
    job = static_cast<const Job*>(argument);
    body = [] { current(*job); };
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) run_block();
    return sizeof(Job);
}

} // namespace emulation

static void __syncthreads() { emulation::yield(true); }
