// What CUDA gives the fixed kernels, in plain C++. It comes before their source.
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __threadfence()
#define SHARED_WORDS emulation::shared_words[blockIdx.x % emulation::most_together]
#define WHILE_WAITING() emulation::yield(emulation::spinning)

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

// One fiber runs at a time, and only a barrier switches.
template <typename T, typename U> T atomicAdd(T* at, U value) { const T old = *at; *at += value; return old; }
template <typename T, typename U> T atomicOr(T* at, U value) { const T old = *at; *at |= value; return old; }
template <typename T, typename U> T atomicAnd(T* at, U value) { const T old = *at; *at &= value; return old; }
template <typename T> T atomicCAS(T* at, T expected, T value) { const T old = *at; if (old == expected) *at = value; return old; }
template <typename T, typename U> T atomicMin(T* at, U value) { const T old = *at; if (T(value) < old) *at = value; return old; }
template <typename T, typename U> T atomicMax(T* at, U value) { const T old = *at; if (T(value) > old) *at = value; return old; }

namespace emulation {

// A fiber starts once through ucontext. Later switches jump, since that one makes a system call each time.
// A caller must assume nothing of what a switch leaves in registers or memory.
#define SWITCH __attribute__((noinline, noipa))
using Place = void* [5];
enum Pause { ended, at_barrier, spinning };
struct Fiber {
    Place place;
    bool started;
    Pause pause;
    alignas(64) char stack[1 << 15];
};
static Fiber fibers[4096];
static Fiber* running;
static Place scheduler;
static void (*body)();

constexpr unsigned most_together = 16;
static unsigned shared_words[most_together][1 << 14];

struct Block {
    unsigned number, round, turn, waiting;
    bool votes[2];
    bool ended;
};
static Block* block;

SWITCH static void jump(Place to) { __builtin_longjmp(to, 1); }

SWITCH static void yield(Pause pause) {
    running->pause = pause;
    if (__builtin_setjmp(running->place) == 0) jump(scheduler);
}

SWITCH static void start(Fiber& fiber) {
    static ucontext_t context;
    fiber.started = true;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    makecontext(&context, [] { for (;; yield(ended)) body(); }, 0);
    setcontext(&context);
}

SWITCH static Pause resume() {
    if (__builtin_setjmp(scheduler) == 0) running->started ? jump(running->place) : start(*running);
    return running->pause;
}

/// Runs a block as far as it can go without the others. The order of its threads turns at each barrier, and all must
/// reach the same ones.
static void advance(Fiber* threads) {
    blockIdx.x = block->number;
    while (!block->ended) {
        for (; block->turn < blockDim.x; ++block->turn) {
            threadIdx.x = block->round % 2 == 1 ? block->turn : blockDim.x - 1 - block->turn;
            running = threads + threadIdx.x;
            const Pause pause = resume();
            if (pause == spinning) return;
            block->waiting += pause == at_barrier;
        }
        if (block->waiting % blockDim.x != 0) __builtin_trap();
        block->ended = block->waiting == 0;
        block->turn = block->waiting = 0;
        block->votes[++block->round % 2] = false;
    }
}

/// Runs `together` blocks at a time. Returns the size of the argument.
template <typename Job>
unsigned long run(void (*kernel)(Job), unsigned blocks, unsigned threads, unsigned together, unsigned shared_bytes,
                  const void* argument) {
    static void (*current)(Job);
    static const Job* job;
    current = kernel;
    job = static_cast<const Job*>(argument);
    body = [] { current(*job); };
    gridDim.x = blocks;
    blockDim.x = threads;
    if (together > most_together || together * threads > 4096) __builtin_trap();
    constexpr unsigned filler = 0xa5a5a5a5;
    const unsigned shared_end = shared_bytes == 0 ? 0 : shared_bytes / 4 + 64;
    for (unsigned end = blocks; end > 0; end -= together) {
        Block team[most_together] = {};
        for (unsigned i = 0; i < together; ++i) {
            blockIdx.x = team[i].number = end - 1 - i;
            for (unsigned k = 0; k < shared_end; ++k) shared_words[blockIdx.x % most_together][k] = filler;
        }
        for (unsigned left = together; left > 0;) {
            left = 0;
            for (block = team; block != team + together; left += !block++->ended) advance(fibers + (block - team) * threads);
        }
        for (unsigned i = 0; i < together; ++i) {
            for (unsigned k = shared_bytes / 4; k < shared_end; ++k) {
                if (shared_words[team[i].number % most_together][k] != filler) __builtin_trap();
            }
        }
    }
    return sizeof(Job);
}

} // namespace emulation

static void __syncthreads() { emulation::yield(emulation::at_barrier); }

static bool __syncthreads_or(bool holds) {
    emulation::block->votes[emulation::block->round % 2] |= holds;
    __syncthreads();
    return emulation::block->votes[(emulation::block->round + 1) % 2];
}
