// What passes between the host and the code that is put round a user's kernels. Both compile this file.
#ifndef REPLAY_KERNEL_MODEL_INTERFACE_HPP
#define REPLAY_KERNEL_MODEL_INTERFACE_HPP

namespace replay_rt {

/// The type of a parameter is its size, with one of these. A pointer has the type of its target too, 16 bits higher.
constexpr unsigned unsigned_type = 1 << 8;
constexpr unsigned signed_type = 2 << 8;
constexpr unsigned real_type = 3 << 8;
constexpr unsigned pointer_type = 4 << 8;

/// Whether memory that the source declares with numbers of one type may be a region of another. Bytes and structs may
/// be any, signs do not matter, and f16 may pass as its bits. It is a macro so that it needs no __device__.
#define REPLAY_SUITS(declared, region)                                                                                 \
    ((declared) % 256 <= 1 || ((declared) % 256 == (region) % 256 &&                                                   \
                               ((declared) % 256 == 2 || (((declared) & 0xff00) == replay_rt::real_type) ==            \
                                                             (((region) & 0xff00) == replay_rt::real_type))))

constexpr unsigned most_parameter_bytes = 4096;
constexpr unsigned most_constant_bytes = 65536;

/// The last launch that a GPU has begun.
struct Mark {
    unsigned long long step; ///< Counted from 1.
    unsigned long long cycle;
    unsigned long long instance;
};

/// Each thread on the CPU that waits has a stack. CUDA gives a thread half as much. The odd size spreads them over the
/// cache.
constexpr unsigned long stack_bytes = (1 << 20) + 4096 + 192;

// The habits of a kernel, as bits.
constexpr unsigned shares_memory = 1;  ///< Its threads may exchange values through memory.
constexpr unsigned shares_regions = 2; ///< They may do so through regions too.
constexpr unsigned may_spin = 4;       ///< A thread may wait in a loop for another.

struct HostLaunch {
    unsigned blocks[3];
    unsigned threads[3];
    unsigned block[3]; ///< The one at work.
    unsigned shared_bytes;
    void** arguments;
    char* stacks;
    const char* failure; ///< What a kernel did wrong, if it then raises SIGILL.
    unsigned habits;
    bool is_reversed;           ///< Whether blocks and threads start from the last.
    unsigned long block_number; ///< How many blocks are done.

    // For the builds that have hooks.
    bool watches_bytes; ///< And not whole words.
    bool saw_narrow_access;
    bool has_hazard; ///< It then raises SIGILL too.
    bool cannot_undo;
};

} // namespace replay_rt

#endif
