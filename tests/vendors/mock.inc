// What HIP gives a kernel, in plain C++, with wavefronts of WAVEFRONT threads. Each thread of a block has a stack, and
// runs until it needs the others.
#define __HIP__ 1
#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __shared__ static
#define SHARED_WORDS mock::shared_words
#define WHILE_WAITING() __builtin_trap()

extern "C" char* getenv(const char*);

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

namespace mock {

using Set = unsigned long long;
enum Wait { for_nothing, for_ballot, for_shuffle, for_barrier, for_ever };

struct Thread {
    void* stack;
    Wait wait;
    void* site; ///< Of a ballot or a barrier.
    Set value;
    Set result;
    unsigned source; ///< Of a shuffle.
};

constexpr unsigned stack_words = 1 << 15;
alignas(16) static void* stacks[1024][stack_words];
alignas(16) static unsigned shared_words[16 << 10];
static Thread threads[1024];
static void* scheduler;
static void (*kernel)(void**);
static void** arguments;
/// A fault to plant: code that counts threads in a 32-bit word.
static const Set counted = getenv("MOCK_COUNTS_32") != nullptr ? ~0u : ~0ull;

__attribute__((naked, noinline)) static void change_stack(void** from, void* to) {
    asm("push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi);"
        "mov %rsi, %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");
}

static Set wait_for(Wait what, Set value = 0, unsigned source = 0, void* site = nullptr) {
    Thread& self = threads[threadIdx.x];
    self = {self.stack, what, site, value, 0, source};
    change_stack(&self.stack, scheduler);
    return self.result;
}

static void start() {
    kernel(arguments);
    wait_for(for_ever);
}

/// Serves the threads that wait for a shuffle, or else those at one ballot. So a wavefront takes the sides of a branch in
/// turn, and is together again by the next shuffle. Returns whether any waited.
static bool serve(Thread* wave, unsigned size) {
    static unsigned turn = 0;
    const Thread* leader = nullptr;
    ++turn;
    for (unsigned i = 0; i < size; ++i) {
        const Thread& thread = wave[(i + turn) % size];
        if (thread.wait == for_shuffle || (thread.wait == for_ballot && leader == nullptr)) leader = &thread;
    }
    if (leader == nullptr) return false;
    const Wait what = leader->wait;
    Set present = 0;
    Set votes = 0;
    for (unsigned i = 0; i < size; ++i) {
        if (wave[i].wait != what || wave[i].site != leader->site) continue;
        present |= 1ull << i;
        votes |= wave[i].value << i;
    }
    for (unsigned i = 0; i < size; ++i) {
        if ((present >> i & 1) == 0) continue;
        if (what == for_shuffle && (wave[i].source >= size || (present >> wave[i].source & 1) == 0)) __builtin_trap();
        wave[i].result = what == for_ballot ? votes : wave[wave[i].source].value;
        wave[i].wait = for_nothing;
    }
    return true;
}

template <unsigned... Index> struct Indices {};
template <unsigned N, unsigned... Index> struct Count : Count<N - 1, N - 1, Index...> {};
template <unsigned... Index> struct Count<0, Index...> { using type = Indices<Index...>; };

static void run_block() {
    for (unsigned i = 0; i < blockDim.x; ++i) {
        stacks[i][stack_words - 2] = reinterpret_cast<void*>(start);
        threads[i] = {&stacks[i][stack_words - 8], for_nothing};
    }
    for (bool met = true; met;) {
        for (unsigned first = 0; first < blockDim.x; first += WAVEFRONT) {
            const unsigned size = blockDim.x - first < WAVEFRONT ? blockDim.x - first : WAVEFRONT;
            do {
                for (threadIdx.x = first; threadIdx.x < first + size; ++threadIdx.x) {
                    if (threads[threadIdx.x].wait == for_nothing) change_stack(&scheduler, threads[threadIdx.x].stack);
                }
            } while (serve(threads + first, size));
        }
        // HIP defines a barrier only if all threads that have not ended come to the same one.
        const Thread* first = nullptr;
        Set any = 0;
        for (unsigned i = 0; i < blockDim.x; ++i) {
            if (threads[i].wait != for_barrier) continue;
            if (first == nullptr) first = &threads[i];
            if (threads[i].site != first->site) __builtin_trap();
            any |= threads[i].value;
        }
        for (unsigned i = 0; i < blockDim.x; ++i) {
            threads[i].result = any;
            if (threads[i].wait == for_barrier) threads[i].wait = for_nothing;
        }
        met = first != nullptr;
    }
}

template <typename... Arguments, unsigned... Index>
void call_with(void (*function)(Arguments...), void** given, Indices<Index...>) {
    function(*static_cast<Arguments*>(given[Index])...);
}

template <typename... Arguments>
void call(void (*function)(Arguments...), void** given) {
    call_with(function, given, typename Count<sizeof...(Arguments)>::type());
}

/// The size and the alignment of each parameter, and then a zero.
template <typename... Arguments>
const unsigned* sizes_of(void (*)(Arguments...)) {
    static const unsigned sizes[] = {unsigned(sizeof(Arguments) << 8 | alignof(Arguments))..., 0};
    return sizes;
}

const char* environment(const char* name) asm("getenv");

/// A GPU starts its blocks in no fixed order. A test that sets FILL gets the same orders whenever it runs.
static unsigned first_block() {
    static Set launches = 0;
    const char* fill = environment("FILL");
    Set seed = fill != nullptr ? ++launches : __builtin_ia32_rdtsc();
    for (; fill != nullptr && *fill != 0; ++fill) seed = (seed ^ seed >> 29 ^ *fill) * 0xbf58476d1ce4e5b9ull;
    return seed * 0x9e3779b97f4a7c15ull >> 40;
}

static void run(void (*entry)(void**), unsigned blocks, unsigned size, void** given) {
    kernel = entry;
    arguments = given;
    gridDim.x = blocks;
    blockDim.x = size;
    const unsigned first = first_block();
    for (unsigned i = 0; i < blocks; ++i) {
        blockIdx.x = (first + i) % blocks;
        run_block();
    }
}

} // namespace mock

#define MOCK_KERNEL(function, symbol) \
    extern "C" void mock_##symbol(unsigned blocks, unsigned size, void** given) { \
        mock::run([](void** all) { mock::call(function, all); }, blocks, size, given); \
    } \
    extern "C" const unsigned* mock_sizes_##symbol() { return mock::sizes_of(function); }

__attribute__((noinline)) static mock::Set __ballot(int holds) {
    return mock::wait_for(mock::for_ballot, holds != 0, 0, __builtin_return_address(0));
}
static unsigned __shfl(unsigned value, int source) { return mock::wait_for(mock::for_shuffle, value, source); }
__attribute__((noinline)) static int __syncthreads_or(int holds) {
    return mock::wait_for(mock::for_barrier, holds != 0, 0, __builtin_return_address(0));
}
#define __syncthreads() __syncthreads_or(0)
static void __threadfence() {}
static unsigned __lane_id() { return threadIdx.x % WAVEFRONT; }

static unsigned __popc(unsigned a) { return __builtin_popcount(a); }
static unsigned __popcll(mock::Set a) { return __builtin_popcountll(a & mock::counted); }
static unsigned __ffs(unsigned a) { return __builtin_ffs(a); }
static unsigned __ffsll(mock::Set a) { return __builtin_ffsll(a); }
static long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
static double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }
static double __fma_rn(double a, double b, double c) { return __builtin_fma(a, b, c); }
static double __dsqrt_rn(double a) { return __builtin_sqrt(a); }
static unsigned __umulhi(unsigned a, unsigned b) { return mock::Set(a) * b >> 32; }

template <typename T, typename Value>
T atomicAdd(T* at, Value value) {
    const T before = *at;
    *at = before + value;
    return before;
}
#define atomicOr(at, value) __sync_fetch_and_or(at, value)
#define atomicAnd(at, value) __sync_fetch_and_and(at, value)
#define atomicXor(at, value) __sync_fetch_and_xor(at, value)
#define atomicCAS(at, expected, value) __sync_val_compare_and_swap(at, expected, value)
template <typename T>
T atomicMin(T* at, T value) { return atomicCAS(at, *at, value < *at ? value : *at); }
