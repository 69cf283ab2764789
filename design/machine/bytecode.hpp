// The bytecode of the process machine, and the words that the machine shares with the logic round it. The host and
// device code both compile this file, which therefore includes nothing. docs/internals/machine.md has the whole
// picture.
#ifndef REPLAY_BYTECODE_HPP
#define REPLAY_BYTECODE_HPP

namespace replay::machine {

using u32 = unsigned int;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 none = ~0u;

/// `to`, `a`, `b` and `c` are words of the frame at which values of `width` bits start, unless noted. Bits above a
/// value's width are 0. Design files store these numbers: only append.
enum class Code : u32 {
    copy, ///< Of a, as is the next.
    bit_not,
    bit_and, ///< Of a and b, as are all down to signed_remainder.
    bit_or,
    bit_xor,
    add,
    subtract,
    multiply,
    divide, ///< This and the next three have room for three values at c.
    remainder,
    signed_divide,
    signed_remainder,
    shift_left, ///< b is one word, here and in the next two.
    shift_right,
    signed_shift_right,
    equal, ///< One word, from a and b, as are the next two.
    less,
    signed_less,
    any, ///< One word, from a, as are the next three.
    parity,
    count_ones,
    ceil_log2,
    choose,      ///< b if the word a is not 0, and otherwise c.
    number,      ///< The number a + 2^32 b.
    constant,    ///< From word a of the constants.
    extract,     ///< From bit number b of a, which has c bits and then zeros.
    sign_extend, ///< a, which has c bits.
    insert,      ///< a goes to bit number b of `to`, which has c bits.
    time,        ///< In ticks.
    load,        ///< Variable number a, which is no array.
    store,       ///< b to such a variable.

    // A place takes `place_words`, and says where some bits are.
    variable_place, ///< Of variable number a.
    frame_place,    ///< Of the value a.
    box_place,      ///< Of the box whose address is the word a.
    new_box,        ///< One word: the address of `width` bits of zeros that may outlive the frame.
    /// Applies to the place `to` the Select at word b of the constants. a is its signed 64-bit index, or none.
    narrow,
    read,  ///< From the place a.
    write, ///< b to the place a.
    defer, ///< The same, nonblocking, after the 64-bit number of ticks c if that is not none.
    clear, ///< Sets variable number a, a memory, to zeros. It is nonblocking if b is 1.

    jump,        ///< To instruction number b, as are the next two.
    jump_if,     ///< If the word a is not 0.
    jump_unless, ///< If it is 0.
    call,        ///< Function number a, with the c operands from number b. It gives `width` bits.
    /// The same as a new thread. `to` is its Region, plus ForkFlags.
    fork,
    give,    ///< Returns the c operands from number b, each from a word of its own, or ends the thread.
    builtin, ///< Builtin number a, with operands as for a call.

    watch,        ///< The next wait ends when watch number a fires.
    watch_place,  ///< The same for a change of the variable in which the place a lies.
    wait,         ///< Until one of those.
    delay,        ///< For the 64-bit number of ticks a.
    yield,        ///< Until Region number a of this time step.
    settle,       ///< Until logic has seen what was written. No other thread runs meanwhile.
    join,         ///< Until a threads of the last fork have ended. With none, until all children have.
    disable,      ///< Ends what runs in the c Scopes from number b.
    disable_fork, ///< Ends all of the thread's descendants.
    print,        ///< Sends the text that has been put together to emit number a.
    finish,       ///< Ends the instance once this time step is over. a is an Ending.

    format, ///< Adds to the text the c Pieces at word b of the constants.
    /// From the array that is variable number a, by the word b. The indices start at c, less any `counts_down`.
    load_element,
};

/// In Code::load_element: the lowest index is that of the last element.
constexpr u32 counts_down = 1u << 31;

struct Instruction {
    Code code;
    u32 width;
    u32 to;
    u32 a;
    u32 b;
    u32 c;
};

struct Operand {
    u32 at;
    u32 width;
};

/// A frame starts with the caller's frame and the instruction to return to. The arguments follow.
constexpr u32 frame_header_words = 2;
constexpr u32 place_words = 8;
/// A larger frame may not fit a page of the heap, so its function has a single one, at a fixed address.
constexpr u32 largest_heap_frame = 1023;

struct Function {
    u32 first; ///< Instruction. Its last is the one before the next function's first.
    u32 frame_words;
    u32 fixed_frame; ///< 0 if it has none.
};

/// The instructions of a named block or a task, which `disable` can end. A thread in them goes on at `end`.
struct Scope {
    u32 first;
    u32 end;
};

/// `length` of `count` elements, as process::Step says.
struct Select {
    u32 bias_low;
    u32 bias_high;
    u32 stride_low;
    u32 stride_high;
    u32 count;
    u32 length;
    u32 ascending;
};

/// Some letters of a format, and then a number as format_value() prints it.
struct Piece {
    static constexpr u32 most_letters = 8;
    static constexpr u32 most_bits = 64;
    static constexpr u32 most_columns = 64;

    u32 letters_low; ///< The first is the least significant.
    u32 letters_high;
    u32 length;
    u32 base; ///< 2, 8, 10 or 16, or 0 if there is no number.
    u32 at;
    u32 width;
    u32 is_signed;
    u32 columns; ///< At the least.
    u32 fill;    ///< The letter that fills them.
};

/// The queues of IEEE 1800, 4.4, in which threads wait for their turn.
enum class Region : u32 { active, inactive, observed, reactive, reinactive, postponed };
constexpr u32 regions = 6;

enum ForkFlags : u32 {
    region_mask = 7,
    starts_group = 8,   ///< It is the first thread of its fork statement.
    detached = 16,      ///< It is nobody's child.
    in_program = 32,    ///< It wakes in the reactive region.
    is_final = 64,      ///< It starts when the instance finishes.
    ends_program = 128, ///< The instance finishes when the last such thread has ended.
};

enum class Ending : u32 {
    finals, ///< Only runs the final blocks: logic is about to finish.
    finish,
    failure,
    halt, ///< A failure, after which no thread runs.
};

/// Why the machine itself has failed an instance.
enum class Fault : u32 {
    none,
    never_waits,
    out_of_memory,
    large_frame,
    damaged,
    no_events,      ///< It finishes the instance.
    programs_ended, ///< The same.
    library,        ///< A builtin has printed the reason.
    not_logged,     ///< It has called host code that is not there, otherwise than the log says.
};

/// An image's cause, if the machine has ended it.
constexpr u32 machine_cause = 1u << 31;
constexpr u32 fault_shift = 27;
constexpr u32 most_instructions = 1u << fault_shift;

/// Turns of loops, calls and wakings in one time step.
constexpr u32 most_turns = 1u << 28;

/// Each variable that is waited for has three watches in a row.
enum class Edge : u32 { change, rising, falling };
/// Fires when any box is written.
constexpr u32 box_watch = 0;

/// What the machine has to do next, and what it is called for. Timers that are due count as active.
enum class Phase : u32 { idle, active, inactive, commit, late };

enum RequestFlags : u32 {
    phase_mask = 7,
    logic_is_busy = 8, ///< It must return after that phase.
    has_begun = 16,
    needs_host = 32, ///< It has stopped at a builtin that only the host can run.
    needs_room = 64, ///< It has stopped for a larger pool of pages.
};

/// A ring entry of the machine has as many words as its letters take.
namespace text_word {
constexpr u32 count = 0; ///< Of its letters.
constexpr u32 tag = 1;
constexpr u32 letters = 2; ///< Four to a word, the first the least significant.
} // namespace text_word
constexpr u32 most_entry_words = 256;
constexpr u32 most_entry_letters = 4 * (most_entry_words - text_word::letters);

/// The first words of the machine's memory.
namespace word {
constexpr u32 wants = 0;       ///< A Phase.
constexpr u32 request = 1;     ///< A Phase and RequestFlags, or 0 between calls.
constexpr u32 mid_cycle = 2;   ///< Not 0 in a compiled lane that has stopped within a cycle.
constexpr u32 status = 3;      ///< What the image's status becomes once logic has settled...
constexpr u32 cause = 4;       ///< ...and its cause.
constexpr u32 now = 5;         ///< Two words, as are the next two.
constexpr u32 timer = 7;       ///< When the next is due. All ones if there is none.
constexpr u32 horizon = 9;     ///< It may move `now` to any time before this one.
constexpr u32 backlog = 11;    ///< A block with the ring entries of time zero.
constexpr u32 running = 12;    ///< The thread that a pause has interrupted.
constexpr u32 turns = 13;      ///< In this time step.
constexpr u32 ending = 14;     ///< One more than an Ending that was asked for.
constexpr u32 finals = 15;     ///< Threads that have not started.
constexpr u32 threads = 16;    ///< All of them.
constexpr u32 programs = 17;   ///< Threads with `ends_program`.
constexpr u32 timers = 18;     ///< A block, how many are in it, and a serial number.
constexpr u32 text = 21;       ///< A block, the bytes in it, and how many of those have been sent.
constexpr u32 top = 24;        ///< The end of all blocks.
constexpr u32 allocated = 25;  ///< Words since the last collection, and those that it left.
constexpr u32 counted_at = 27; ///< Two words: the time of `turns`.
constexpr u32 queues = 29;     ///< The first and the last of each Region, and of two lists of nonblocking assignments.
constexpr u32 free_lists = queues + 2 * (regions + 2);
constexpr u32 library = free_lists + 29;             ///< For builtins.
constexpr u32 host_position = library + 22;          ///< Two words: in the stream of its calls of host code.
constexpr u32 entry = library + 24;                  ///< The ring entry that is being written, and some words to spare.
constexpr u32 senses = entry + most_entry_words + 4; ///< A bit for each, set if it has fired since the last call.
} // namespace word

constexpr u32 page_shift = 10;
constexpr u32 page_words = 1u << page_shift;
/// Blocks end before this address. The collector works in as many words again.
constexpr u32 heap_limit = 1u << 28;

// Expressions and reports read the heap too. The word before a block has its size, above its kind and its mark.
constexpr u32 block_size_shift = 3;

namespace string_word {
constexpr u32 length = 2;
constexpr u32 letters = 3;
} // namespace string_word

namespace list_word {
constexpr u32 count = 0;
constexpr u32 first = 1;
constexpr u32 pins = 2;
constexpr u32 slots = 3;
} // namespace list_word

} // namespace replay::machine

#endif
