// Blocks of memory, for threads, frames, strings and containers.
//
// A block is a header word and then its contents, whose address is its handle. Sizes are powers of two, each with a
// list of free blocks, and all that is free holds zeros. What the machine does not free itself is collected: a block
// lives while its handle is in a variable, in the words before the arena, or in a living block that is scanned. Any
// word with that value counts, which needs no types, and is the same on every backend as the words are.
namespace replay::machine {

enum class BlockKind : u32 { plain, scanned, free, filler };
constexpr u32 block_mark = 4;
/// What allocate() gives when it fails.
constexpr u32 no_block = 2 * heap_limit;

/// Its contents.
MACHINE u32 block_words(Machine& m, u32 block) { return m[block - 1] >> block_size_shift; }

MACHINE u32 size_class(u32 words) {
    u32 bits = words < 4 ? 2 : words < 8 ? 3 : 4;
    while (bits < 28 && (1u << bits) <= words) ++bits;
    return bits;
}

/// A block of 2^`bits` words with its header, above all others.
MACHINE_APART u32 new_block(Machine& m, u32 bits) {
    const u32 size = 1u << bits;
    u32 top = m.own(word::top);
    const u32 room = top < m.tables.dense_words ? m.tables.dense_words - top : page_words - top % page_words;
    // Of one that no page can hold, a Record must still lie in one piece.
    if (room < (size <= page_words ? size : 1 + most_record_words)) {
        m[top] = (room - 1) << block_size_shift | u32(BlockKind::filler);
        top += room;
    }
    if (u64(top) + size > heap_limit) return fail(m, Fault::out_of_memory), no_block;
    m.own(word::top) = top + size;
    return top + 1;
}

/// Its contents are zeros. A block of up to 1,023 words lies in one piece. It never collects.
MACHINE_RARE u32 allocate(Machine& m, u64 words, BlockKind kind) {
    if (words >= heap_limit) return fail(m, Fault::out_of_memory), no_block;
    const u32 bits = size_class(u32(words));
    const u32 free = m.own(word::free_lists + bits);
    const u32 block = free != 0 ? free : new_block(m, bits);
    if (block == no_block) return no_block;
    const Record start = record_at<2>(m, block - 1);
    if (free != 0) m.own(word::free_lists + bits) = start[1];
    start[0] = u32(words) << block_size_shift | u32(kind);
    start[1] = 0;
    m.own(word::allocated) += 1u << bits;
    return block;
}

/// For one that holds zeros.
MACHINE void add_free_block(Machine& m, u32 block, u32 bits) {
    const Record start = record_at<2>(m, block - 1);
    start[0] = ((1u << bits) - 1) << block_size_shift | u32(BlockKind::free);
    start[1] = m.own(word::free_lists + bits);
    m.own(word::free_lists + bits) = block;
    m.own(word::allocated) -= least(m.own(word::allocated), 1u << bits);
}

MACHINE_RARE void release(Machine& m, u32 block) {
    if (block == 0 || block >= heap_limit) return;
    const u32 words = least(block_words(m, block), heap_limit);
    if (u32* const contents = m.run_of(block, words)) {
        for (u32 i = 0; i < words; ++i) contents[u64(i) * stride] = 0;
    } else {
        for (u32 i = 0; i < words; ++i) m[block + i] = 0;
    }
    add_free_block(m, block, size_class(words));
}

/// The same for a block whose size is known.
template <u32 count>
MACHINE void release_record(Machine& m, u32 block) {
    const Record own = record_at<count>(m, block);
    for (u32 i = 0; i < count; ++i) own[i] = 0;
    add_free_block(m, block, size_class(count));
}

/// A block with room for `words`, which starts with the contents of another. That one is released.
MACHINE_RARE u32 enlarged(Machine& m, u32 block, u64 words, BlockKind kind) {
    const u32 larger = allocate(m, words, kind);
    const u32 kept = block == 0 || larger == no_block ? 0 : least(block_words(m, block), u32(words));
    for (u32 i = 0; i < kept; ++i) {
        const u32 value = m[block + i];
        m[larger + i] = value;
    }
    release(m, block);
    return larger;
}

MACHINE u32 block_span(u32 header) {
    const u32 words = header >> block_size_shift;
    return BlockKind(header & 3) == BlockKind::filler ? words + 1 : 1u << size_class(words);
}

/// Above the last block it keeps a bit for each four words that says whether a block starts there, and then a stack.
struct Collector {
    Machine& m;
    u32 top;
    u32 stack;
    u32 depth;

    MACHINE void reach(u32 block) {
        const u32 start = block - 1;
        if (start >= top || start % 4 != 0 || (m[top + start / 128] >> start / 4 % 32 & 1) == 0) return;
        const u32 header = m[start];
        if ((header & block_mark) != 0) return;
        m[start] = header | block_mark;
        if (BlockKind(header & 3) == BlockKind::scanned) m[stack + depth++] = block;
    }
};

MACHINE u32 variable_word(Machine& m, const PlacedVariable& variable, u32 element, u32 index);
/// Takes those that are not marked out of the table of strings.
MACHINE void forget_strings(Machine& m);

MACHINE_APART void collect(Machine& m) {
    const u32 top = least(m.own(word::top), heap_limit);
    Collector collector{m, top, top + top / 128 + 1, 0};
    for (u32 at = m.tables.arena; at < top; at += block_span(m[at]))
        if ((m[at] & 3) < u32(BlockKind::free)) m[top + at / 128] |= 1u << at / 4 % 32;

    for (u32 at = word::backlog; at < m.tables.arena; ++at) collector.reach(m.own(at));
    for (u32 number = 0; number < m.tables.variable_count; ++number) {
        const PlacedVariable& variable = m.variable(number);
        for (u32 element = 0; variable.has_handles != 0 && element < variable.count; ++element)
            for (u32 i = 0; i < words_of(variable.width); ++i) collector.reach(variable_word(m, variable, element, i));
    }
    while (collector.depth != 0) {
        const u32 block = m[collector.stack + --collector.depth];
        m[collector.stack + collector.depth] = 0;
        for (u32 i = 0, words = block_words(m, block); i < words; ++i) collector.reach(m[block + i]);
    }

    forget_strings(m);
    u32 living = 0;
    for (u32 at = m.tables.arena; at < top; at += block_span(m[at])) {
        const u32 header = m[at];
        if ((header & block_mark) != 0) {
            m[at] = header & ~block_mark;
            living += block_span(header);
        } else if ((header & 3) < u32(BlockKind::free)) {
            release(m, at + 1);
        }
    }
    for (u32 at = top; at < collector.stack; ++at) m[at] = 0;
    m.own(word::allocated) = 0;
    m.own(word::allocated + 1) = living;
}

/// Whether a compiled lane's pool has pages for any step that takes `words` besides. A step may write all of the heap,
/// and make it three times as large. If not, the step must pause before it has changed anything.
MACHINE bool has_room(Machine& m, u64 words) {
    constexpr u32 spare_pages = 4;
    const u32 top = m.own(word::top);
    const u64 pages = 3 * (u64(top - least(top, m.tables.dense_words)) + least(words, u64(heap_limit))) >> page_shift;
    const u64 wanted = pages + pages / 256 + spare_pages;
    if (wanted <= m.free_pages || wanted <= (m.free_pages = m.platform.free_pages())) return true;
    m.own(word::request) |= needs_room;
    return false;
}

/// The same for a step that leaves garbage. It may collect, so no handle may be held only in a local of the caller.
MACHINE bool prepare(Machine& m, u64 words) {
    if (!has_room(m, words)) return false;
    constexpr u32 least_garbage = 8 * page_words;
    if (m.own(word::allocated) > m.own(word::allocated + 1) + m.tables.arena + least_garbage) collect(m);
    return true;
}

// The text that builtins put together, four letters to a word with the first the least significant.

MACHINE_RARE void put(Machine& m, char letter) {
    u32 block = m.own(word::text);
    const u32 length = m.own(word::text + 1);
    if (block == 0 || length / 4 >= block_words(m, block)) {
        if (m.has_failed) return;
        m.own(word::text) = block = enlarged(m, block, most(u64(length / 4) * 2 + 1, u64(63)), BlockKind::plain);
    }
    m[block + length / 4] |= u32(static_cast<unsigned char>(letter)) << length % 4 * 8;
    m.own(word::text + 1) = length + 1;
}

MACHINE u32 text_length(Machine& m) { return m.own(word::text + 1); }
MACHINE u32 text_letter(Machine& m, u32 index) { return m[m.own(word::text) + index / 4] >> index % 4 * 8 & 0xff; }

MACHINE void clear_text(Machine& m) {
    for (u32 i = 0; i < (u64(text_length(m)) + 3) / 4; ++i) m[m.own(word::text) + i] = 0;
    m.own(word::text + 1) = 0;
}

} // namespace replay::machine
