// Runs each warp as a GPU does: its lanes together, an access to memory at a time.
//
// A lane pauses before each access to shared memory or a region, and at each branch. The lanes that are furthest behind
// in the code then all take one step. Since the code is not optimised, it lies in the order of its source, so the lanes
// that skip an `if` or leave a loop wait just after it until the others arrive. A place in the code is the whole chain
// of return addresses, compared from the outermost.
//
// Lanes that spin end their warp's turn. Only if no other warp can go on either do the lanes ahead of them leave them
// behind, as the holder of a lock must. If that is no help, the block waits for a later one, which is a fault.
namespace replay_rt {

struct Place {
    void* outermost_frame; ///< Null outside the kernel, where a lane does not pause.
    unsigned depth;        ///< 0 for a lane that has just started or met others, which is behind all.
    void* chain[127];      ///< From the innermost.
};

/// The compiler announces a copy of a struct as a write and then a read, and does both at once after that. So that all
/// lanes read before any writes, the scheduler takes each one's write back until all have had their turn.
struct Copy {
    char* to;
    size_t announced; ///< The size of the last access, if that was a write.
    size_t due;       ///< The same, once a read has followed it.
    char held[256];
};

constexpr unsigned most_repeats = 8;

static Place places[1024];
static Copy copies[1024];
static unsigned current;
static bool is_atomic;
static size_t idle_rounds; // Of all warps, since any thread did more than spin.
static bool may_go_on;     // Whether a spin in this round may end by itself.

static void on_meeting() {}

static void on_switch(unsigned number) {
    current = number;
    places[number].depth = 0;
}

void set_outermost_frame(void* frame) { places[current].outermost_frame = frame; }
static bool may_pause() { return places[current].outermost_frame != nullptr && !is_atomic; }

__attribute__((noinline)) static void pause() {
    Place& place = places[current];
    unsigned depth = 0;
    for (void** frame = (void**)__builtin_frame_address(0); frame < place.outermost_frame && depth < 127; frame = (void**)frame[0])
        place.chain[depth++] = frame[1];
    place.depth = depth;
    states[current] = State::stepping;
    replay_switch(&threads[current].stack, scheduler);
}

static void on_branch() {
    if (!may_pause()) return;
    copies[current].announced = 0;
    pause();
}

template <Access access> static void on_access(const volatile void* at, size_t size) {
    if (!may_pause() || (size_t((char*)at - __bss_start) >= shared_extent() && !is_global(at))) return;
    if ((launch->habits & may_spin) != 0 && spins[current].note(access, at, size, most_repeats) == 0) idle_rounds = 0;
    Copy& copy = copies[current];
    copy.due = access == Access::read && copy.announced == size ? size : 0;
    copy.announced = access == Access::write && size <= sizeof copy.held ? size : 0;
    if (access == Access::write) copy.to = (char*)at;
    pause();
}

/// Negative if `a` is behind.
static int compare(const Place& a, const Place& b) {
    for (unsigned i = a.depth, k = b.depth; i > 0 && k > 0;) {
        if (a.chain[--i] != b.chain[--k]) return a.chain[i] < b.chain[k] ? -1 : 1;
    }
    return int(a.depth) - int(b.depth);
}

static Lanes lanes_behind(unsigned first, Lanes passed_over) {
    Lanes behind = 0;
    for (unsigned lane = 0, last = 0; lane < warpSize; ++lane) {
        if (states[first + lane] != State::stepping || (passed_over >> lane & 1) != 0) continue;
        const int order = behind == 0 ? -1 : compare(places[first + lane], places[first + last]);
        if (order < 0) behind = 0, last = lane;
        if (order <= 0) behind |= Lanes(1) << lane;
    }
    return behind;
}

static void step(unsigned first, Lanes lanes) {
    struct { char* to; size_t size; char* held; } writes[warpSize];
    unsigned count = 0;
    while (lanes != 0) {
        const unsigned number = first + take_lane(lanes);
        Copy& copy = copies[number];
        if (copy.due == 0) {
            resume(number, barrier_votes); // It may be leaving a barrier.
            continue;
        }
        char* const to = copy.to;
        const size_t size = copy.due;
        copy.due = 0;
        __builtin_memcpy(copy.held, to, size);
        resume(number, 0);
        if (__builtin_memcmp(copy.held, to, size) == 0) continue;
        for (size_t i = 0; i < size; ++i) {
            const char written = to[i];
            to[i] = copy.held[i];
            copy.held[i] = written;
        }
        writes[count++] = {to, size, copy.held};
    }
    for (unsigned i = 0; i < count; ++i) __builtin_memcpy(writes[i].to, writes[i].held, writes[i].size);
}

/// Tells lanes that spin from those that only read one word for a while, by Brent's search for a cycle in their stacks.
class SpinSearch {
public:
    /// Takes the lanes of each step in turn.
    bool finds_spin(unsigned first, Lanes lanes) {
        for (Lanes rest = lanes; rest != 0;) {
            if (spins[first + take_lane(rest)].repeats < most_repeats) return steps_ = 0, false;
        }
        size_t hash = lanes;
        for (Lanes rest = lanes; rest != 0;) {
            const unsigned number = first + take_lane(rest);
            const size_t* const top = (size_t*)(launch->stacks + (number + 1) * stack_bytes);
            for (const size_t* at = (size_t*)threads[number].stack; at < top; ++at) hash = (hash ^ hash >> 29 ^ *at) * 0x100000001b3;
        }
        // A loop that counts its tries has no cycle, but must let the others run too. It may yet end by itself.
        const bool gives_up = ++steps_ == 1 << 14;
        may_go_on |= gives_up;
        if (gives_up || (steps_ > 1 && hash == remembered_)) return steps_ = 0, true;
        if ((steps_ & (steps_ - 1)) == 0) remembered_ = hash;
        return false;
    }

private:
    size_t steps_ = 0, remembered_ = 0;
};

/// Until each lane has ended, waits at a barrier, or is held up by a spin. Returns whether any is.
static bool run_warp(unsigned first) {
    SpinSearch search;
    for (Lanes spinning = 0;;) {
        if (release_group(first)) continue;
        const Lanes lanes = lanes_behind(first, spinning);
        if (lanes == 0) return spinning != 0;
        if (!search.finds_spin(first, lanes))
            step(first, lanes);
        else if (idle_rounds < 2)
            return true;
        else
            spinning |= lanes;
    }
}

static void run_one_thread() { run_threads(); }

static void run_block() {
    for (unsigned number = 0; number < thread_count; ++number) {
        threads[number] = {new_stack<run_one_thread>(number), index_of(number, blockDim)};
        states[number] = State::stepping;
        places[number].depth = copies[number].announced = copies[number].due = 0;
        places[number].outermost_frame = nullptr;
        spins[number] = {};
    }
    idle_rounds = 0;
    is_atomic = false;
    for (;;) {
        bool any_spins = may_go_on = false;
        for_each_warp([&](unsigned first) { any_spins |= run_warp(first); });
        if (any_spins && ++idle_rounds > 3 && !may_go_on)
            fail("a thread waits for a value that only a later block could write, and cpu runs one block at a time");
        if (any_spins) continue;
        if (at_barrier + in_warp == 0) break;
        open_barrier();
        for (unsigned number = 0; number < thread_count; ++number) {
            if (states[number] == State::at_barrier) states[number] = State::stepping;
        }
    }
}

} // namespace replay_rt
