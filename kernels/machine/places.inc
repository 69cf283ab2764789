// Reading and writing bits of variables, frames and blocks.
namespace replay::machine {

/// In place of a variable's number, for a box.
constexpr u32 in_box = none - 1;

/// Bit 0 of a value lies at bit `start`, and only the bits from `low` to before `high` exist.
struct Place {
    u32 block;    ///< The address from which bits are counted, or 0 if they are the variable's own.
    u32 variable; ///< In which it lies, or which leads to its block. It may be `none` or `in_box`.
    i64 start;
    i64 low;
    i64 high;
};

MACHINE Place place_in(u32 block, u32 variable, u64 first_bit, u32 width) {
    return {block, variable, i64(first_bit), i64(first_bit), i64(first_bit + width)};
}
MACHINE Place no_place() { return {0, none, 0, 0, 0}; }

/// `words` is a Value, or a Block.
template <typename Words>
MACHINE Place place_of(const Words& words) {
    // No sum of two of these can overflow.
    const auto number = [&](u32 at) { return i64(words.word(at) | u64(words.word(at + 1)) << 32) << 4 >> 4; };
    return {words.word(0), words.word(1), number(2), number(4), number(6)};
}

template <typename Words>
MACHINE void set_place(const Words& words, const Place& place) {
    const i64 numbers[] = {place.start, place.low, place.high};
    if (words.width < 32 * place_words) return;
    words[0] = place.block;
    words[1] = place.variable;
    for (u32 i = 0; i < 6; ++i) words[2 + i] = u32(u64(numbers[i / 2]) >> i % 2 * 32);
}

/// A value in the heap.
struct Block {
    Machine& m;
    u32 address;
    u32 width;

    MACHINE u32& operator[](u32 index) const { return m[address + index]; }
    MACHINE u32 word(u32 index) const { return index < words_of(width) ? m[address + index] : 0; }
    MACHINE u32 bits(u32 from) const {
        const u32 low = word(from / 32);
        return from % 32 == 0 ? low : low >> from % 32 | word(from / 32 + 1) << (32 - from % 32);
    }
};

MACHINE void narrow(Place& place, const Select& select, i64 index) {
    constexpr i64 farthest = i64(1) << 40;
    const i64 bias = i64(select.bias_low | u64(select.bias_high) << 32);
    const u64 step = select.stride_low | u64(select.stride_high) << 32;
    const i64 number = i64(u64(index) + u64(bias));
    if (index > farthest || index < -farthest || number >= i64(select.count) || number <= -i64(select.length)) {
        place.high = place.low;
        return;
    }
    const i64 position = select.ascending != 0 ? i64(select.count) - select.length - number : number;
    place.start = i64(u64(place.start) + u64(position) * step);
    place.low = most(place.low, place.start);
    place.high = least(place.high, i64(u64(place.start) + select.length * step));
}

/// Where an element starts, in bits of the image or of its sparse memory.
MACHINE u64 first_bit(Machine& m, const PlacedVariable& variable, u32 element) {
    if (variable.home == PlacedVariable::scattered) return u64(m.words[variable.offset + element]) * 32;
    const u64 within = u64(variable.reversed != 0 ? variable.count - 1 - element : element) * variable.stride;
    return variable.home == PlacedVariable::dense ? u64(variable.offset) * 32 + within : within;
}

MACHINE u32 word_at(Machine& m, const PlacedVariable& variable, u64 index) {
    return variable.home == PlacedVariable::sparse ? m.platform.read_sparse(variable.offset, index)
                                                   : m.image[index * stride];
}

MACHINE u32 variable_word(Machine& m, const PlacedVariable& variable, u32 element, u32 index) {
    return word_at(m, variable, first_bit(m, variable, element) / 32 + index);
}

/// Calls `visit(variable or null, word, shift, count, bit of the value)` for each run of bits within one word.
template <typename Visit>
MACHINE void for_each_run(Machine& m, const Place& place, u32 width, const Visit& visit) {
    i64 at = most(most(place.low, place.start), i64(0));
    i64 end = least(place.high, place.start + width);
    const PlacedVariable* variable = nullptr;
    if (place.block == 0) {
        if (place.variable >= m.tables.variable_count) return;
        variable = &m.variable(place.variable);
        end = least(end, i64(u64(variable->count) * variable->width));
    }
    while (at < end) {
        u64 bit = u64(at);
        i64 stop = end;
        if (variable != nullptr) {
            const u32 element = variable->count == 1 ? 0 : u32(bit / variable->width);
            bit = first_bit(m, *variable, element) + (bit - u64(element) * variable->width);
            stop = least(end, i64((u64(element) + 1) * variable->width));
        }
        for (u32 count = 0; at < stop; at += count, bit += count) {
            count = u32(least(stop - at, i64(32 - bit % 32)));
            visit(variable, bit / 32, u32(bit % 32), count, u32(at - place.start));
        }
    }
}

/// The first word of a variable, if the place is the whole of it, as most are. Otherwise null.
MACHINE u32* whole_variable(Machine& m, const Place& place, u32 width) {
    if (place.block != 0 || place.variable >= m.tables.variable_count || width == 0) return nullptr;
    const PlacedVariable& variable = m.variable(place.variable);
    const bool is_whole = variable.home == PlacedVariable::dense && variable.count == 1 && variable.width == width &&
                          place.start == 0 && place.low <= 0 && place.high >= width;
    return is_whole ? &m.image[u64(variable.offset) * stride] : nullptr;
}

MACHINE_RARE void read(Machine& m, const Place& place, const Value& value) {
    if (u32* const first = whole_variable(m, place, value.width)) {
        for (u32 i = 0; i < value.words(); ++i) value[i] = Record{first}[i];
        return value.trim();
    }
    value.set(0);
    for_each_run(m, place, value.width, [&](const PlacedVariable* variable, u64 index, u32 shift, u32 count, u32 bit) {
        const u32 word = variable != nullptr ? word_at(m, *variable, index) : m[u32(place.block + index)];
        value.set_bits(bit, count, word >> shift);
    });
}

/// After a change of the variable, or of something that it leads to. Bit 0 may have turned from `before` to `after`.
MACHINE_RARE void announce(Machine& m, u32 number, u32 before = 0, u32 after = 0) {
    if (number == in_box && m.tables.watches_boxes != 0) fire(m, box_watch);
    if (number >= m.tables.variable_count) return;
    const PlacedVariable& variable = m.variable(number);
    m.has_changed |= variable.is_visible != 0;
    if (variable.watch == none) return;
    fire(m, variable.watch);
    if (((before ^ after) & 1) != 0) fire(m, variable.watch + u32((after & 1) != 0 ? Edge::rising : Edge::falling));
}

/// `value` is a Value, or a Block.
template <typename Words>
MACHINE_RARE void write(Machine& m, const Place& place, const Words& value) {
    bool changes = false;
    if (u32* const first = m.platform.notes_writes ? nullptr : whole_variable(m, place, value.width)) {
        const u32 before = *first;
        for (u32 i = 0; i < words_of(value.width); ++i) {
            const u32 turned = (Record{first}[i] ^ value[i]) & low_bits(value.width - 32 * i);
            Record{first}[i] ^= turned;
            changes |= turned != 0;
        }
        if (changes) announce(m, place.variable, before, *first);
        return;
    }
    u32 first_before = 0;
    u32 first_after = 0;
    for_each_run(m, place, value.width, [&](const PlacedVariable* variable, u64 index, u32 shift, u32 count, u32 bit) {
        const u32 mask = low_bits(count) << shift;
        const u32 data = value.bits(bit) << shift & mask;
        const u32 before = variable != nullptr ? word_at(m, *variable, index) : m[u32(place.block + index)];
        if ((before & mask) == data) return;
        changes = true;
        if (variable == nullptr)
            m[u32(place.block + index)] = (before & ~mask) | data;
        else if (variable->home == PlacedVariable::sparse)
            m.platform.write_sparse(variable->offset, index, data, mask), m.free_pages = 0;
        else
            m.image[index * stride] = (before & ~mask) | data;
        if (variable == nullptr || place.start + bit != 0) return;
        first_before = before >> shift;
        first_after = data >> shift;
    });
    for (u32 i = 0; m.platform.notes_writes && i < words_of(value.width); ++i)
        m.platform.note_write(m.pc, place.variable, place.block == 0 ? place.start + 32 * i : -1, value.word(i));
    if (changes) announce(m, place.variable, first_before, first_after);
}

// For handles, and other values of one word.

MACHINE u32 read_word(Machine& m, const Place& place) {
    u32 word = 0;
    read(m, place, {&word, 32});
    return word;
}

MACHINE void write_word(Machine& m, const Place& place, u32 word) { write(m, place, Value{&word, 32}); }

/// Sets a memory to zeros. False if it has paused, as only the host can take a lane's pages away.
MACHINE_RARE bool clear(Machine& m, u32 number) {
    if (number >= m.tables.variable_count) return true;
    const PlacedVariable& variable = m.variable(number);
    if (variable.home != PlacedVariable::sparse) {
        for (u32 element = 0; element < variable.count; ++element) {
            const u64 first = first_bit(m, variable, element) / 32;
            for (u32 i = 0; i < words_of(variable.width); ++i) m.image[(first + i) * stride] = 0;
        }
    } else if (!m.platform.clear_sparse(variable.offset)) {
        m.own(word::request) |= needs_host;
        return false;
    }
    announce(m, number);
    return true;
}

// A nonblocking assignment has the first words of a thread, and then these. One of no bits clears its variable.

namespace assignment_word {
constexpr u32 pc = 3;
constexpr u32 width = 4;
constexpr u32 place = 5;
constexpr u32 value = place + place_words;
} // namespace assignment_word

MACHINE_RARE void defer(Machine& m, const Place& place, const Value& value, u64 ticks) {
    const u32 item = allocate(m, assignment_word::value + value.words(), BlockKind::scanned);
    const u32 flags = item_at(m, m.thread)[thread_word::flags] & in_program;
    const Record own = record_at<assignment_word::value>(m, item);
    own[thread_word::flags] = is_assignment | flags;
    own[assignment_word::pc] = m.pc;
    own[assignment_word::width] = value.width;
    set_place(Value{&own[assignment_word::place], 32 * place_words}, place);
    for (u32 i = 0; i < value.words(); ++i) m[item + assignment_word::value + i] = value[i];
    if (ticks != 0)
        start_timer(m, item, ticks);
    else
        enqueue(m, assignment_queue + (flags != 0 ? 1 : 0), item);
}

/// False if it has paused.
MACHINE_RARE bool commit(Machine& m, u32 queue) {
    while (!is_empty(m, queue) && !m.has_failed) {
        const Record own = record_at<assignment_word::value>(m, m.own(word::queues + 2 * queue));
        const u32 width = own[assignment_word::width];
        const Place place = place_of(Value{&own[assignment_word::place], 32 * place_words});
        if (!has_room(m, width / 4) || (width == 0 && !clear(m, place.variable))) return false;
        const u32 item = dequeue(m, queue);
        m.pc = own[assignment_word::pc];
        if (width != 0) write(m, place, Block{m, item + assignment_word::value, width});
        release(m, item);
    }
    return true;
}

} // namespace replay::machine
