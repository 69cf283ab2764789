// Queues and dynamic arrays. Each is one block: a count, the slot of its first element, its pins, and a ring of slots.
//
// An element to which a `ref` argument or a `<=` leads is pinned: it goes to a block of its own, which never moves and
// which outlasts its removal (IEEE 1800, 7.10.3 and 13.5.2). The pins are a block with a handle or 0 for each slot.
namespace replay::machine {

struct List {
    static constexpr u32 header = list_word::slots;

    Machine& m;
    u32 handle;
    u32 width; ///< Of an element, as are its `words`.
    u32 words;
    u32 slots = 0;
    u32 count = 0;
    u32 first = 0;
    u32 pins = 0;

    MACHINE List(Machine& m, u32 handle, u32 width)
        : m(m), handle(handle), width(width), words(most(words_of(width), 1u)) {
        if (handle == 0) return;
        slots = (most(block_words(m, handle), header) - header) / words;
        count = least(m[handle + list_word::count], slots);
        first = m[handle + list_word::first];
        pins = m[handle + list_word::pins];
    }

    MACHINE u32 slot(u32 index) const { return first + index < slots ? first + index : first + index - slots; }
    /// Of an element's slot, from the handle.
    MACHINE u32 offset(u32 index) const { return header + slot(index) * words; }
    MACHINE u32 pin(u32 index) const { return pins == 0 ? 0 : m[pins + slot(index)]; }
    MACHINE Block operator[](u32 index) const {
        const u32 own = pin(index);
        return {m, own != 0 ? own : handle + offset(index), width};
    }

    /// Makes a new element there, from a Value or a Block.
    template <typename Words>
    MACHINE void set(u32 index, const Words& value) const {
        for (u32 i = 0, at = handle + offset(index); i < words; ++i) m[at + i] = value.word(i);
        if (pins != 0) m[pins + slot(index)] = 0;
    }
    MACHINE void clear(u32 index) const { set(index, Value{nullptr, 0}); }
    MACHINE_RARE void set_pin(u32 index, u32 block) {
        if (pins == 0) m[handle + list_word::pins] = pins = allocate(m, slots, BlockKind::scanned);
        clear(index);
        m[pins + slot(index)] = block;
    }
    /// Moves an element there, from this list or another.
    MACHINE void take(u32 index, const List& other, u32 from) {
        const u32 own = other.pin(from);
        own != 0 ? set_pin(index, own) : set(index, other[from]);
    }
    MACHINE void set_count(u32 elements) { m[handle + list_word::count] = count = elements; }

    MACHINE_RARE void swap(u32 a, u32 b) const {
        const auto exchange = [&](u32 one, u32 other) {
            const u32 kept = m[one];
            m[one] = m[other];
            m[other] = kept;
        };
        for (u32 i = 0; i < words; ++i) exchange(handle + offset(a) + i, handle + offset(b) + i);
        if (pins != 0) exchange(pins + slot(a), pins + slot(b));
    }

    /// Moves to a new block, with as many elements as fit. The old one is left to the collector, as places may lead
    /// there.
    MACHINE_RARE void move(u64 elements) {
        const List old = *this;
        handle = allocate(m, header + least(elements, u64(heap_limit)) * words, BlockKind::scanned);
        slots = handle == no_block ? 0 : u32(elements);
        first = pins = 0;
        set_count(least(old.count, slots));
        for (u32 i = 0; i < count; ++i) take(i, old, i);
    }

    /// False if memory has run out. It fills the block's size, which is a power of two, so growth is geometric.
    MACHINE bool reserve(u64 elements) {
        if (elements <= slots) return true;
        const u64 needed = header + least(elements, u64(heap_limit)) * words;
        move(needed >= heap_limit ? heap_limit : ((1u << size_class(u32(needed))) - 1 - header) / words);
        return slots != 0;
    }
};

MACHINE List new_list(Machine& m, u32 width, u64 count) {
    List list(m, 0, width);
    if (count == 0) return list;
    list.move(count);
    list.set_count(list.slots);
    return list;
}

/// After a container has changed.
MACHINE void note_change(Machine& m, const Place& place, const Value& cause) {
    for (u32 i = 0; m.platform.notes_writes && i < most(cause.words(), 1u); ++i)
        m.platform.note_write(m.pc, place.variable, -1, cause.word(i));
    announce(m, place.variable);
}

MACHINE Place element_place(const List& list, u32 variable, u64 index) {
    if (index >= list.count) return no_place();
    if (const u32 own = list.pin(u32(index))) return place_in(own, variable, 0, list.width);
    return place_in(list.handle, variable, 32 * u64(list.offset(u32(index))), list.width);
}

/// False if it must pause.
MACHINE_RARE bool pin_element(List& list, u64 index) {
    if (index >= list.count || list.pin(u32(index)) != 0) return true;
    if (!prepare(list.m, 2 * u64(list.words) + 4)) return false;
    const u32 own = allocate(list.m, list.words, BlockKind::scanned);
    for (u32 i = 0; i < list.words; ++i) list.m[own + i] = list[u32(index)].word(i);
    return list.set_pin(u32(index), own), true;
}

MACHINE_RARE void insert(List& list, u64 index, const Value& value) {
    if (index > list.count || !list.reserve(u64(list.count) + 1)) return;
    if (index < list.count / 2 + list.count % 2) {
        list.m[list.handle + list_word::first] = list.first = (list.first == 0 ? list.slots : list.first) - 1;
        for (u32 i = 0; i < index; ++i) list.take(i, list, i + 1);
    } else {
        for (u32 i = list.count; i > index; --i) list.take(i, list, i - 1);
    }
    list.set(u32(index), value);
    list.set_count(list.count + 1);
}

MACHINE_RARE void remove(List& list, u64 index, const Value& removed) {
    removed.set(0);
    if (index >= list.count) return;
    for (u32 i = 0; i < removed.words(); ++i) removed[i] = list[u32(index)].word(i);
    removed.trim();
    if (index < list.count / 2) {
        for (u32 i = u32(index); i > 0; --i) list.take(i, list, i - 1);
        list.clear(0);
        list.m[list.handle + list_word::first] = list.first = list.first + 1 < list.slots ? list.first + 1 : 0;
    } else {
        for (u32 i = u32(index); i + 1 < list.count; ++i) list.take(i, list, i + 1);
        list.clear(list.count - 1);
    }
    list.set_count(list.count - 1);
}

/// A merge sort of the indices, so equal keys keep their order. Returns the handle of a new list.
MACHINE_RARE u32 sorted(const List& list, const List& keys, Kind kind, bool descends) {
    Machine& m = list.m;
    const u32 count = least(list.count, keys.count);
    const u32 block = allocate(m, 2 * u64(count), BlockKind::plain);
    u32 from = block, to = block + count;
    for (u32 i = 0; i < count; ++i) m[from + i] = i;
    for (u32 run = 1; run < count; run *= 2) {
        for (u32 start = 0; start < count; start += 2 * run) {
            const u32 middle = least(start + run, count), end = least(middle + run, count);
            for (u32 at = start, a = start, b = middle; at < end; ++at) {
                const bool takes_b = a == middle || (b < end && compare(m, kind, keys[m[from + b]],
                                                                        keys[m[from + a]]) == (descends ? 1 : -1));
                m[to + at] = m[from + (takes_b ? b++ : a++)];
            }
        }
        const u32 done = to;
        to = from;
        from = done;
    }
    List result = new_list(m, list.width, count);
    for (u32 i = 0; i < result.count; ++i) result.take(i, list, m[from + i]);
    release(m, block);
    return result.handle;
}

/// From Builtin::insert to Builtin::reverse.
MACHINE_RARE Outcome change_list(Machine& m, const Call& call) {
    const Place place = place_of(call[0]);
    const u32 before = read_word(m, place);
    List list(m, before, call[1].word(0));
    const u64 index = call[2].low64();
    const List other(m, call.builtin == Builtin::append || call.builtin == Builtin::sort ? call[2].word(0) : 0,
                     call[call.builtin == Builtin::sort ? 3 : 1].word(0));
    const u64 added =
        call.builtin == Builtin::resize ? (i64(index) < 0 ? 0 : least(index, u64(heap_limit))) : other.count + 1;
    if (call.builtin == Builtin::reach && index != list.count) return Outcome::done;
    if (!prepare(m, 2 * added * list.words)) return Outcome::paused;
    switch (call.builtin) {
    case Builtin::insert: insert(list, call.count > 3 ? index : list.count, call[call.count - 1]); break;
    case Builtin::remove: remove(list, call.count > 2 ? index : list.count - u64(1), call.result); break;
    case Builtin::reach: insert(list, index, Value{nullptr, 0}); break;
    case Builtin::resize:
        if (i64(index) < 0) return put(m, "the size of a dynamic array cannot be negative\n"), warn(m, Warning::fatal);
        if (index > list.slots) list.move(index);
        for (u64 i = index; i < list.count; ++i) list.clear(u32(i));
        if (list.handle != 0) list.set_count(u32(least(index, u64(list.slots))));
        break;
    case Builtin::append:
        if (other.count == 0 || !list.reserve(u64(list.count) + other.count)) break;
        for (u32 i = 0; i < other.count; ++i) list.set(list.count + i, other[i]);
        list.set_count(list.count + other.count);
        break;
    case Builtin::sort: list.handle = sorted(list, other, Kind(call[4].word(0)), call[5].word(0) != 0); break;
    case Builtin::shuffle:
        for (u32 left = list.count; left > 1; --left) list.swap(left - 1, u32(draw(m) % left));
        break;
    default:
        for (u32 i = 0; i < list.count / 2; ++i) list.swap(i, list.count - 1 - i);
    }
    if (list.handle != before) write_word(m, place, list.handle);
    note_change(m, place, call.builtin == Builtin::insert ? call[call.count - 1] : Value{&list.count, 32});
    return Outcome::done;
}

/// Builtin::copy, and from Builtin::slice to Builtin::list_of.
MACHINE_RARE Outcome derive_list(Machine& m, const Call& call) {
    const u32 width = most(call[1].word(0), 1u);
    if (call.builtin == Builtin::list_of) {
        const u32 count = call[0].width / width;
        if (!prepare(m, 2 * u64(count) * words_of(width))) return Outcome::paused;
        const List list = new_list(m, width, count);
        for (u32 index = 0; index < list.count; ++index)
            for (u32 i = 0; i < list.words; ++i)
                list[index][i] = call[0].bits((count - 1 - index) * width + 32 * i) & low_bits(width - 32 * i);
        return call.give(list.handle);
    }
    const List list(m, call[0].word(0), width);
    const i64 first = i64(call[2].low64());
    if (call.builtin == Builtin::list_bits) {
        call.result.set(0);
        for (u32 position = 0, count = call.result.width / width; position < count; ++position) {
            const u64 index = u64(first) + position;
            for (u32 i = 0; index < list.count && i < list.words; ++i)
                call.result.set_bits((count - 1 - position) * width + 32 * i, least(width - 32 * i, 32u),
                                     list[u32(index)][i]);
        }
        return Outcome::done;
    }
    if (!prepare(m, 2 * u64(list.count) * list.words)) return Outcome::paused;
    const bool is_slice = call.builtin == Builtin::slice;
    const i64 start = is_slice ? most(first, i64(0)) : 0;
    const i64 end = is_slice ? least(i64(call[3].low64()), i64(list.count) - 1) + 1 : list.count;
    const List result = new_list(m, width, end > start ? u64(end - start) : 0);
    if (call.builtin != Builtin::regroup) {
        for (u32 i = 0; i < result.count; ++i) result.set(i, list[u32(start) + i]);
        return call.give(result.handle);
    }
    const u32 size = most(call[2].word(0), 1u);
    for (u32 done = 0, count = 0; done < result.count; done += count) {
        count = done == 0 && call[3].word(0) != 0 && result.count % size != 0 ? result.count % size
                                                                              : least(size, result.count - done);
        for (u32 i = 0; i < count; ++i) result.set(result.count - done - count + i, list[done + i]);
    }
    return call.give(result.handle);
}

} // namespace replay::machine
