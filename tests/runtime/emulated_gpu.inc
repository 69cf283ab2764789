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
template <typename T, typename U> T atomicMin(T* at, U value) { const T old = *at; if (T(value) < old) *at = value; return old; }
template <typename T, typename U> T atomicMax(T* at, U value) { const T old = *at; if (T(value) > old) *at = value; return old; }

namespace emulation {

struct Fiber {
    ucontext_t context;
    bool waiting;
    alignas(16) char stack[1 << 15];
};
static Fiber fibers[1024];
static ucontext_t scheduler;
static void (*body)();
static bool on_fiber;

static void resume(unsigned thread) {
    threadIdx.x = thread;
    fibers[thread].waiting = false;
    swapcontext(&scheduler, &fibers[thread].context);
}

static void start(unsigned thread) {
    ucontext_t& context = fibers[thread].context;
    getcontext(&context);
    context.uc_stack.ss_sp = fibers[thread].stack;
    context.uc_stack.ss_size = sizeof fibers[thread].stack;
    context.uc_link = &scheduler;
    makecontext(&context, body, 0);
    resume(thread);
}

/// All threads of a block reach the same barriers. So if the first reaches none, the others need no fibers.
static void run_block() {
    on_fiber = true;
    start(0);
    on_fiber = fibers[0].waiting;
    for (unsigned thread = blockDim.x - 1; thread > 0; --thread) {
        threadIdx.x = thread;
        on_fiber ? start(thread) : body();
    }
    for (unsigned round = 0; fibers[0].waiting; ++round) {
        for (unsigned i = 0; i < blockDim.x; ++i) {
            const unsigned thread = round % 2 == 0 ? i : blockDim.x - 1 - i;
            if (!fibers[thread].waiting) __builtin_trap();
            resume(thread);
        }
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

static void __syncthreads() {
    if (!emulation::on_fiber) __builtin_trap();
    emulation::fibers[threadIdx.x].waiting = true;
    swapcontext(&emulation::fibers[threadIdx.x].context, &emulation::scheduler);
}
