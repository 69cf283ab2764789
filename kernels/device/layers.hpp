// The tables that spread a program over many threads, in layers. The host writes them into the ROM, and layers.inc
// follows them. A `table` is an offset in the ROM, and every other offset is in the lane.
#ifndef REPLAY_LAYERS_HPP
#define REPLAY_LAYERS_HPP

#ifndef REPLAY_LAUNCH_HPP
#include "kernels/device/launch.hpp"
#endif

namespace replay::kernels::layers {

/// What an Operation does to its operands a, b, c and d. Flags are words of all ones or all zeros.
enum Work : u32 {
    idle,
    either_pair, ///< a & b | c & d
    both_pairs,  ///< a & b & c & d
    equal_pairs, ///< (a & b) == (c & d)
    add,         ///< The rest are as in Code.
    subtract,
    less,
    signed_less,
    shift_left,
    shift_right,
    signed_shift_right,
    multiply,
    load, ///< At a + b, here and in the next two.
    load_rom,
    load_input,
    multiply_high,
    divide,
    remainder,
    mix_low,
    mix_high,
    parity,
    divide64, ///< And the three numbers after it, for the other words.
};

/// Bits of Operation::control. The lowest byte rotates a to the left, and the next rotates c.
constexpr u32 first_inversion = 27; ///< Of a. Those of b, c, d and the result follow.

/// One thread's share of one layer. A slot is a word of shared memory, given in bytes in half a word.
struct alignas(16) Operation {
    u32 ab;
    u32 cd;
    u32 result_and_work;
    u32 control;
};
constexpr u32 most_slots = 1 << 14;
/// Layers that a thread fetches at a time, one lot ahead, even beyond the last.
constexpr u32 fetched_ahead = 4;

/// Bits of Post::source, above its slot.
constexpr u32 post_as_bit = 1 << 16;
constexpr u32 post_inverted = 1 << 17;
struct alignas(8) Post {
    u32 offset;
    u32 source;
};

/// What one block computes alone. Its first slots take constants, then words of the lane, then flags of the lane.
struct alignas(16) Part {
    u32 gather_table;
    u32 constants_end;
    u32 words_end;
    u32 flags_end;
    u32 operation_table; ///< [layer][thread]
    u32 layers;
    u32 post_table;
    u32 posts;
};

/// Its arguments are posted side by side, in the order of Code::store.
struct alignas(8) Store {
    u32 base;
    u32 later; ///< How many of the stores that follow are to the same memory.
};

enum Destination : u32 { to_ring, to_counter, to_record };
struct Emit {
    u32 arguments; ///< Those after its flag.
    u32 words;
    Destination destination;
    u32 site; ///< Or the trace table.
    u32 count_offset;
    u32 key;
};

/// Its parts only read state, and post their results to scratch words. Once all have, state changes.
struct alignas(16) Stage {
    u32 part_table;
    u32 parts;
    u32 set_table; ///< The home of each variable.
    u32 sets;
    u32 set_values;
    u32 store_table;
    u32 stores;
    u32 store_arguments;
    u32 emit_table;
    u32 emits;
    u32 emit_flags;
    u32 again; ///< If not 0, a flag that sends control back to `loop_start`.
    u32 loop_start;
    u32 unused[3];
};

/// Starts the ROM. The program's own follows.
struct Header {
    u32 stage_table;
    u32 first_of_cycle;
    u32 end_of_cycle;
    u32 stages;
    u32 arrivals; ///< The barrier's counter.
    u32 full;     ///< Lane::full, for all to see.
    u32 unused[2];
};

static_assert(sizeof(Operation) == 4 * 4 && sizeof(Post) == 2 * 4 && sizeof(Part) == 8 * 4 && sizeof(Store) == 2 * 4);
static_assert(sizeof(Emit) == 6 * 4 && sizeof(Stage) == 16 * 4 && sizeof(Header) == 8 * 4);

} // namespace replay::kernels::layers

#endif
