// CUDA's threads on the CPU. Blocks run one after another, and a block's threads start in the order of their numbers,
// or both in reverse. Each thread runs until it ends or has to wait. Only one that waits keeps a stack, so a kernel that
// never does is a plain loop.
//
// A GPU runs a warp's lanes together, a statement at a time, and much code counts on that:
//
//     if (t < 16) s[t] += s[t + 16];
//     if (t < 8) s[t] += s[t + 8];      // Lane 0 reads what lane 8 has just written.
//
// Doing the same here is some tens of times slower than a thread at a time, and gives another result only if two lanes
// touch the same memory, with a write, and with no barrier or warp operation between. We call that a hazard. So a source
// has up to three builds:
//
//   plain     runs the kernels whose threads have no memory in common: see habits.hpp.
//   watched   runs the others in the same order, and looks for a hazard: see cpu_watch.inc. If it finds one, or a
//             thread spins for a later one, the block is undone.
//   lockstep  then runs that block and the rest of the launch as a GPU does: see cpu_lockstep.inc.
#ifndef REPLAY_HOOKED

/// Leaves this stack in `from`, and goes on where the other was left, whose call then returns `value`. The processor
/// mispredicts every `ret` of a call from before a switch, so the user's code should reach this by tail calls alone.
extern "C" __attribute__((visibility("hidden"))) replay_rt::Lanes replay_switch(void** from, void* to, replay_rt::Lanes value = 0);
asm(R"(
    .pushsection .text
    .globl replay_switch
    .hidden replay_switch
replay_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    mov %rdx, %rax
    pop %rcx
    jmp *%rcx
    .popsection
    .pushsection .bss
    .balign 128
    .globl replay_dynamic_bytes
    .hidden replay_dynamic_bytes
replay_dynamic_bytes:
    .zero (227 << 10) + 256
    .popsection
)");

namespace replay_rt {

constexpr unsigned shared_margin = 256; // So many bytes after a launch's share are watched.
constexpr char shared_filler = '\xa7';

enum class State : unsigned char { free, at_barrier, in_warp, stepping };
struct Thread {
    void* stack;
    uint3 index;
    unsigned line; ///< Of its warp operation.
    Lanes mask;
    Lanes value;
    int source; ///< The lane whose value it wants.
};

static void (*run_threads)();
static void* scheduler;
static Thread threads[1024];
static State states[1024];
static unsigned thread_count, started;
static unsigned at_barrier, in_warp; // How many wait in each way.
static unsigned barrier_votes, coming_votes; // At the last barrier that opened, and at the next.
static Group group; // Of the warp operation at hand.

// What the builds do differently. The scheduler calls on_meeting() when threads have met, before they go on.
#ifdef REPLAY_HOOKS
constexpr bool has_hooks = true;
static void run_block();
static void on_switch(unsigned number);
static void on_meeting();
#else
constexpr bool has_hooks = false;
static void on_switch(unsigned) {}
static void on_meeting() {}
#endif

[[noreturn]] __attribute__((noinline)) REPLAY_CALL void fail(const char* what) {
    *(const char* volatile*)&launch->failure = what;
    __builtin_trap();
}

static unsigned thread_number() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
REPLAY_CALL int lane_number() { return thread_number() % warpSize; }

template <typename T> static T in_order(T turn, T count) { return launch->is_reversed ? count - 1 - turn : turn; }

template <typename T> static uint3 index_of(T number, dim3 size) {
    if (number < size.x) return {unsigned(number), 0, 0};
    return {unsigned(number % size.x), unsigned(number / size.x % size.y), unsigned(number / size.x / size.y)};
}

/// Takes the next lane out of a set.
static int take_lane(Lanes& lanes) {
    const int lane = launch->is_reversed ? 63 - __builtin_clzll(lanes) : __builtin_ctzll(lanes);
    lanes ^= Lanes(1) << lane;
    return lane;
}

__attribute__((noinline)) static Lanes wait(State state) {
    const unsigned number = thread_number();
    states[number] = state;
    threads[number].index = threadIdx;
    return replay_switch(&threads[number].stack, scheduler);
}

static void resume(unsigned number, Lanes value) {
    states[number] = State::free;
    threadIdx = threads[number].index;
    on_switch(number);
    replay_switch(&scheduler, threads[number].stack, value);
}

static void start_threads_here() {
    if (!has_hooks && !launch->is_reversed) return run_threads();
    all_started = true;
    while (started < thread_count) {
        const unsigned number = in_order(started++, thread_count);
        threadIdx = next_thread = index_of(number, blockDim);
        on_switch(number);
        run_threads();
    }
}

template <void (*work)()> static void fiber() {
    work();
    void* abandoned;
    replay_switch(&abandoned, scheduler);
}

template <void (*work)()> static void* new_stack(unsigned number) {
    // Six registers, where to go, and what a call would have pushed.
    void** const frame = (void**)(launch->stacks + (number + 1) * stack_bytes) - 8;
    frame[6] = (void*)&fiber<work>;
    return frame;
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

/// Lets one group of a warp go on from its warp operation. Returns whether any was ready.
static bool release_group(unsigned first) {
    if (in_warp == 0 || (group.lanes = ready_lanes(first)) == 0) return false;
    in_warp -= __builtin_popcountll(group.lanes);
    for (int lane = 0; lane < warpSize; ++lane) group.values[lane] = threads[first + lane].value;
    on_meeting();
    for (Lanes rest = group.lanes; rest != 0;) {
        const int lane = take_lane(rest), source = threads[first + lane].source;
        resume(first + lane, group.values[(group.lanes >> source & 1) != 0 ? source : lane]);
    }
    return true;
}

static void open_barrier() {
    if (in_warp != 0) fail("a warp operation waits for a lane of its mask that never comes to it");
    barrier_votes = coming_votes;
    at_barrier = coming_votes = 0;
    on_meeting();
}

template <typename Visit> static void for_each_warp(const Visit& visit) {
    const unsigned warps = (thread_count + warpSize - 1) / warpSize;
    for (unsigned turn = 0; turn < warps; ++turn) visit(in_order(turn, warps) * warpSize);
}

static void run_thread_by_thread() {
    all_started = false;
    next_thread = {0, 0, 0};
    started = has_hooks || launch->is_reversed ? 0 : thread_count;
    on_meeting();
    for (unsigned stack = 0; !all_started || started < thread_count; ++stack) {
        replay_switch(&scheduler, new_stack<start_threads_here>(stack));
        next_thread = {threadIdx.x + 1, threadIdx.y, threadIdx.z};
    }
    while (at_barrier + in_warp != 0) {
        for_each_warp([](unsigned first) {
            while (release_group(first)) continue;
        });
        open_barrier();
        for (unsigned turn = 0; turn < thread_count; ++turn) {
            const unsigned number = in_order(turn, thread_count);
            if (states[number] == State::at_barrier) resume(number, barrier_votes);
        }
    }
}

#ifndef REPLAY_HOOKS
static void run_block() { run_thread_by_thread(); }
#endif

REPLAY_CALL void run_grid(HostLaunch* given, void (*threads)()) {
    launch = given;
    run_threads = threads;
    gridDim = {launch->blocks[0], launch->blocks[1], launch->blocks[2]};
    blockDim = {launch->threads[0], launch->threads[1], launch->threads[2]};
    thread_count = blockDim.x * blockDim.y * blockDim.z;
    if (has_hooks) { // The last launch may have been given up half way.
        at_barrier = in_warp = coming_votes = 0;
        __builtin_memset(states, 0, sizeof states);
        __builtin_memset(replay_dynamic_bytes, 0, launch->shared_bytes);
    }
    char* const margin = replay_dynamic_bytes + launch->shared_bytes;
    __builtin_memset(margin, shared_filler, shared_margin);
    const size_t blocks = size_t(gridDim.x) * gridDim.y * gridDim.z;
    for (; launch->block_number < blocks; ++launch->block_number) {
        blockIdx = index_of(in_order(launch->block_number, blocks), gridDim);
        __builtin_memcpy(launch->block, &blockIdx, sizeof blockIdx);
        run_block();
        char changed = 0;
        for (unsigned i = 0; i < shared_margin; ++i) changed |= margin[i] ^ shared_filler;
        if (changed != 0) fail("it wrote more dynamic shared memory than the launch's 'shared' gives it");
    }
}

REPLAY_CALL Lanes meet_block(bool vote) {
    ++at_barrier;
    coming_votes += vote;
    return wait(State::at_barrier);
}

/// Afterwards `group` has the values of all that took part, until this thread next waits.
REPLAY_CALL Lanes exchange(Lanes mask, unsigned line, Lanes value, int from) {
    Thread& self = threads[thread_number()];
    self.mask = mask == 0xffffffffu ? ~Lanes(0) : mask;
    self.line = line;
    self.value = value;
    self.source = from & 63;
    ++in_warp;
    return wait(State::in_warp);
}

REPLAY_CALL void gather(Lanes mask, Lanes value, Group& all) {
    exchange(mask, 0, value, 0);
    all = group;
}

REPLAY_CALL Lanes match(Lanes mask, unsigned line, Lanes value) {
    exchange(mask, line, value, 0);
    Lanes equal = 0;
    for (int lane = 0; lane < warpSize; ++lane) equal |= Lanes(group.values[lane] == value) << lane;
    return equal & group.lanes;
}

REPLAY_CALL Lanes ballot(Lanes mask, unsigned line, bool vote) {
    const Lanes alike = match(mask, line, vote);
    return vote ? alike : group.lanes & ~alike;
}

#ifdef REPLAY_HOOKS
enum class Access : unsigned { read = 1 << 6, write = 2 << 6, atomic = 4 << 6 };

/// Shared memory is the user's static memory and, just after it, the dynamic shared memory.
extern "C" __attribute__((__visibility__("hidden"))) char __bss_start[], _end[], _DYNAMIC[];
static size_t shared_extent() { return replay_dynamic_bytes + launch->shared_bytes - __bss_start; }

/// Whether it is neither a thread's own, nor shared memory, nor the scheduler's.
static bool is_global(const volatile void* at) {
    return size_t((char*)at - launch->stacks) >= (thread_count + 1) * stack_bytes &&
           size_t((char*)at - __bss_start) >= size_t(_end - __bss_start);
}

/// A thread that reads the same values from the same few places again and again may be waiting for another.
struct Spin {
    struct { const volatile void* at; Lanes value; } last[4];
    unsigned oldest;
    unsigned repeats;

    /// Returns how many accesses in a row have now been such reads, up to `most`.
    unsigned note(Access access, const volatile void* at, size_t size, unsigned most) {
        if (access == Access::write) return repeats = 0;
        Lanes value = 0;
        __builtin_memcpy(&value, (const void*)at, size < sizeof value ? size : sizeof value);
        for (const auto& one : last) {
            if (one.at == at && one.value == value) return repeats += repeats < most;
        }
        last[oldest++ % 4] = {at, value};
        return repeats = 0;
    }
};
static Spin spins[1024];
#endif

} // namespace replay_rt

#endif
