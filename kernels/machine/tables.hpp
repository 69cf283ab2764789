// A machine's program as engines hold it: one run of words, with all that the layout of the image decides filled in.
// The host and device code both compile this file.
#ifndef REPLAY_MACHINE_TABLES_HPP
#define REPLAY_MACHINE_TABLES_HPP

#ifndef REPLAY_BYTECODE_HPP
#include "design/machine/bytecode.hpp"
#endif

namespace replay::machine {

struct PlacedVariable {
    enum Home : u32 {
        dense,     ///< From word `offset` of the image.
        sparse,    ///< In sparse memory number `offset`.
        scattered, ///< Each element at the word of the image that the constants give, from number `offset`.
    };
    u32 home;
    u32 offset;
    u32 width; ///< Of an element.
    u32 count;
    u32 stride;     ///< Bits from one element to the next.
    u32 reversed;   ///< Whether the first element is the most significant.
    u32 watch;      ///< Or none.
    u32 is_visible; ///< Whether logic reads it.
    u32 has_handles;
};

/// Where a compiled lane has a sparse memory. See kernels/page_tables.hpp.
struct PlacedPages {
    u32 tables;
    u32 data;
    u32 fills;
    u32 directory;
    u32 shared_directory;
    u32 page_words;
};

struct PlacedSite {
    u32 count_offset;
    u32 key;
};

/// An instruction, with those just before it that fetch its operands, and a jump after it. See bundles.cpp.
struct Bundle {
    /// For an instruction that has no quicker form.
    static constexpr Code other = Code::builtin;
    static constexpr u32 most_loads = 3;
    enum Jumps : u32 { if_clear = 1, if_set = 2 };
    struct Load {
        u32 to;
        u32 from; ///< A word of the image.
    };

    u32 load_count;
    Load loads[most_loads];
    u32 number_to; ///< 0 if there is no number.
    u32 number;

    /// On one word. Its operands are as run_bundles() wants them. Code::format has its Pieces at a, their count in b,
    /// no fewer than their letters in c, and in `to` the descriptor if Builtin::write_file follows, or none.
    Code code;
    u32 mask;
    u32 to;
    u32 a;
    u32 b;
    u32 c;

    u32 jumps;  ///< For which results.
    u32 target; ///< A bundle.
    u32 turns;  ///< Whether it goes back.

    u32 pc;   ///< Of the instruction.
    u32 jump; ///< That of the jump, or none.
};

/// The part of a stream that compiled lanes are given among their inputs. It starts with two masks, and then has a
/// directory of blocks, in which the first mask picks a link. Blocks that follow each other lie side by side.
namespace window_word {
constexpr u32 block_shift = 12;
constexpr u32 block_mask = 0;
constexpr u32 word_mask = 1;
constexpr u32 directory = 2;
// Of a link:
constexpr u32 offset = 0; ///< From the window's start.
constexpr u32 block = 1;
constexpr u32 count = 2; ///< The words of the stream that follow there.
constexpr u32 link_words = 3;
} // namespace window_word

/// The start of the words.
struct Tables {
    // Where each table starts among them.
    u32 instructions;
    u32 function_of; ///< For each instruction.
    u32 bundles;
    u32 bundle_of; ///< For each instruction.
    u32 functions;
    u32 operands;
    u32 constants;
    u32 scopes;
    u32 variables;
    u32 senses; ///< The watch of each.
    u32 sites;  ///< For each emit.
    u32 pages;  ///< For each sparse memory.

    u32 instruction_count;
    u32 bundle_count;
    u32 variable_count;
    u32 sense_count;

    u32 memory;      ///< Where the machine's memory starts in the image.
    u32 watches;     ///< Addresses in that memory, as are the next two.
    u32 arena;       ///< The first block.
    u32 dense_words; ///< Higher addresses are those of the heap, which is a sparse memory.
    u32 heap;        ///< Its number.
    u32 next_free;   ///< As in PageTables.

    u32 display_site;
    u32 warning_site;
    u32 file_site;
    u32 precision;     ///< The design's, as a power of ten of femtoseconds.
    u32 runs_dry;      ///< Whether nothing but timers can cause events.
    u32 watches_boxes; ///< Whether any thread waits for `box_watch`.
    u32 calls_window;  ///< The word of the inputs that says where the window on the calls of host code starts, or none.
    u32 has_own_time;  ///< Whether time may stand still from cycle to cycle.
};

} // namespace replay::machine

#endif
