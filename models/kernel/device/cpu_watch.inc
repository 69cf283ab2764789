// Finds hazards while a block runs thread by thread.
//
// An epoch is a stretch in which lanes of one warp run and none of them meets another. Each word of shared memory has a
// cell, which says how it was touched in this epoch, and by which lane. Regions have too many words for that, so their
// cells are in a cache. An access costs a call and a comparison, and a write also an entry in the log that undoes it.
extern "C" { void* calloc(size_t, size_t); void free(void*); }

namespace replay_rt {

// A cell is an epoch, `many_lanes`, one or more kinds of Access, and a lane.
constexpr unsigned lane_bits = 63, access_bits = 7 << 6, many_lanes = 1 << 9, one_epoch = 1 << 10;
constexpr size_t most_logged = 1 << 24, cached_words = 1 << 15;

struct Cached {
    unsigned address, cell;
};
struct Write {
    char* at;
    unsigned size;
    char old[12];
};

static unsigned* cells;
static Cached cache[cached_words];
static Write* log;
static size_t logged;
static size_t watched_shared; // In bytes. It is 0 for the hooks that run while the library is loaded.
static bool watches_regions, watches_spins;
static unsigned grain; // A cell stands for 1 << grain bytes.
static unsigned warp;
static unsigned mine;        // This epoch and this lane.
static unsigned read_by_all; // The cell of a word that several lanes have read in this epoch.
static bool is_atomic;
static Write rewritten; // What another lane had written, and this one has now written too.

[[noreturn]] static void hazard() {
    *(volatile bool*)&launch->has_hazard = true;
    __builtin_trap();
}

/// Lanes may all write a flag in any order, as long as they write the same.
static void check_rewritten() {
    if (rewritten.size != 0 && __builtin_memcmp(rewritten.at, rewritten.old, rewritten.size) != 0) hazard();
    rewritten.size = 0;
}

static void clear_cells() {
    free(cells);
    cells = (unsigned*)calloc(replay_dynamic_bytes + (228 << 10) - __bss_start, sizeof *cells);
    if (log == nullptr) log = (Write*)calloc(most_logged, sizeof *log);
    if (cells == nullptr || log == nullptr) fail("the host has no room to watch its shared memory");
    __builtin_memset(cache, 0, sizeof cache);
}

__attribute__((destructor)) static void free_tables() { free(cells), free(log); }

static void on_meeting() {
    check_rewritten();
    mine = (mine & -one_epoch) + one_epoch;
    if (mine == 0) clear_cells(), mine = one_epoch;
    read_by_all = mine | many_lanes | unsigned(Access::read);
}

static void on_switch(unsigned number) {
    check_rewritten();
    if (number / warpSize != warp) on_meeting();
    warp = number / warpSize;
    mine = (mine & -one_epoch) | number % warpSize;
}

static void run_block() {
    if (cells == nullptr) clear_cells();
    watched_shared = shared_extent();
    watches_regions = (launch->habits & shares_regions) != 0;
    watches_spins = (launch->habits & may_spin) != 0;
    if (watches_spins) __builtin_memset(spins, 0, thread_count * sizeof *spins);
    grain = launch->watches_bytes ? 0 : 2;
    logged = rewritten.size = is_atomic = 0;
    run_thread_by_thread();
    check_rewritten();
}

static inline void touch(unsigned& cell, Access access, char* at, size_t size) {
    const unsigned kind = unsigned(access), before = cell & access_bits;
    if ((cell ^ mine) >= one_epoch) {
        cell = mine | kind;
    } else if ((cell & ~access_bits) == mine) {
        // To read back its own write tells a lane nothing of the others.
        if (access != Access::read || before != unsigned(Access::write)) cell |= kind;
    } else if (before != kind || (access == Access::write && size > sizeof rewritten.old)) {
        hazard();
    } else if (access == Access::write) {
        rewritten = {at, unsigned(size), {}};
        __builtin_memcpy(rewritten.old, at, size);
        cell = mine | kind;
    } else {
        cell = (mine & -one_epoch) | many_lanes | kind;
    }
}

template <Access access> __attribute__((noinline)) static void touch_all(char* at, size_t size) {
    if (is_atomic) return;
    if (size < 4) launch->saw_narrow_access = true;
    if (const size_t offset = at - __bss_start; offset < watched_shared) {
        const size_t end = offset + size < watched_shared ? offset + size : watched_shared;
        for (size_t i = offset >> grain; i << grain < end; ++i) touch(cells[i], access, at, size);
    } else if (access != Access::atomic) { // Loops round atomicCAS read what others change, and rightly.
        // Only the low half of an address is the same wherever the regions lie.
        for (size_t i = unsigned(size_t(at)) >> grain; i << grain < unsigned(size_t(at)) + size; ++i) {
            Cached& cached = cache[(i + (i >> 15) * 0x9e37) % cached_words];
            if (cached.address != i) cached = {unsigned(i), 0};
            touch(cached.cell, access, at, size);
        }
    }
}

static inline void log_write(char* at, size_t size) {
    for (size_t done = 0; done < size && logged <= most_logged; done += 8, ++logged) {
        if (logged == most_logged) continue;
        Write& write = log[logged];
        write.at = at + done;
        write.size = size - done < 8 ? size - done : 8;
        __builtin_memcpy(write.old, write.at, write.size);
    }
}

/// The thread that it waits for would never get its turn.
__attribute__((noinline)) static void check_spin(Access access, char* at, size_t size) {
    constexpr unsigned most_repeats = 1 << 16;
    if (is_atomic || !(size_t(at - __bss_start) < watched_shared || is_global(at))) return;
    if (spins[thread_number()].note(access, at, size, most_repeats) == most_repeats) hazard();
}

template <Access access> __attribute__((always_inline)) static inline void on_access(const volatile void* address, size_t size) {
    char* const at = (char*)address;
    const size_t offset = at - __bss_start;
    const bool is_shared = offset < watched_shared;
    if (watches_spins) check_spin(access, at, size);
    if (access == Access::read) {
        if (is_shared && size <= 4 && cells[offset >> 2] == read_by_all && grain == 2) return;
        if (is_shared || (watches_regions && is_global(at))) touch_all<access>(at, size);
        return;
    }
    if (launch == nullptr || is_atomic || !(is_shared || is_global(at))) return;
    check_rewritten();
    if (is_shared || watches_regions) touch_all<access>(at, size);
    if (!is_shared) log_write(at, size); // A block that starts again has no use for its shared memory.
}

static void on_branch() {}
void set_outermost_frame(void*) {}

REPLAY_EXPORT void replay_undo(HostLaunch*) {
    launch->cannot_undo = logged > most_logged;
    while (!launch->cannot_undo && logged > 0) {
        const Write& write = log[--logged];
        if (__builtin_memcmp(write.at, write.old, write.size) != 0) __builtin_memcpy(write.at, write.old, write.size);
    }
}

} // namespace replay_rt
