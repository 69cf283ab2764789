// Associative arrays. Each entry is a block that never moves, and lies both in a Table, for look-ups in constant time,
// and in a treap, for the order of keys. Its hash is its priority there, so the shape depends only on the keys.
namespace replay::machine {

/// After the words of its Table.
namespace array_word {
constexpr u32 root = 2;
constexpr u32 fallback = 3; ///< A block with the value of missing entries, or 0.
constexpr u32 count = 4;
} // namespace array_word

/// After the words of a Table's node. The value follows the key.
namespace entry_word {
constexpr u32 hash = 1;
constexpr u32 children = 2; ///< With lower keys, and with higher ones.
constexpr u32 key = 4;
} // namespace entry_word

/// A walk down a treap that takes more steps has met a damaged image.
constexpr u32 deepest_treap = 1u << 20;

/// A `Key` is a Value, or a Block.
struct Entries {
    Machine& m;
    u32 handle;
    Kind kind;

    template <typename Key>
    MACHINE static u32 hash_of(const Key& key) {
        u32 hash = 1;
        for (u32 i = 0; i < words_of(key.width); ++i) hash = hash_with(hash, key.word(i));
        return hash;
    }

    template <typename Key>
    MACHINE i32 order(const Key& key, u32 entry) const {
        return compare(m, kind, key, Block{m, entry + entry_word::key, key.width});
    }

    /// As Table::link_to().
    template <typename Key>
    MACHINE u32 link_to(const Key& key) const {
        if (handle == 0) return 0;
        return Table{m, handle}.link_to(hash_of(key), [&](u32 entry) {
            return compare(m, Kind::bits, key, Block{m, entry + entry_word::key, key.width}) == 0;
        });
    }

    /// Makes the array if there is none yet. The key must be new. The value is zeros.
    template <typename Key>
    MACHINE_RARE u32 add(const Key& key, u32 value_words) {
        if (handle == 0) handle = allocate(m, array_word::count, BlockKind::scanned);
        const u32 entry = allocate(m, u64(entry_word::key) + words_of(key.width) + value_words, BlockKind::scanned);
        if (m.has_failed) return entry;
        const u32 hash = m[entry + entry_word::hash] = hash_of(key);
        for (u32 i = 0; i < words_of(key.width); ++i) m[entry + entry_word::key + i] = key.word(i);
        Table{m, handle}.add(entry);

        u32 link = handle + array_word::root;
        u32 steps = deepest_treap;
        while (m[link] != 0 && m[m[link] + entry_word::hash] >= hash && --steps > 0)
            link = m[link] + entry_word::children + (order(key, m[link]) > 0 ? 1 : 0);
        // It takes the place of that subtree, which its key splits in two.
        u32 rest = m[link];
        m[link] = entry;
        u32 ends[] = {entry + entry_word::children, entry + entry_word::children + 1};
        for (; rest != 0 && steps > 0; --steps) {
            const u32 side = order(key, rest) > 0 ? 0 : 1;
            m[ends[side]] = rest;
            ends[side] = rest + entry_word::children + 1 - side;
            rest = m[ends[side]];
        }
        m[ends[0]] = m[ends[1]] = 0;
        return entry;
    }

    MACHINE_RARE void erase(const Value& key) const {
        u32 link = link_to(key);
        if (link == 0) return;
        const u32 entry = m[link];
        Table{m, handle}.remove(link);
        u32 steps = deepest_treap;
        for (link = handle + array_word::root; m[link] != entry && m[link] != 0 && --steps > 0;)
            link = m[link] + entry_word::children + (order(key, m[link]) > 0 ? 1 : 0);
        u32 sides[] = {m[entry + entry_word::children], m[entry + entry_word::children + 1]};
        m[entry + entry_word::children] = m[entry + entry_word::children + 1] = 0;
        for (; sides[0] != 0 && sides[1] != 0 && steps > 0; --steps) {
            const u32 side = m[sides[0] + entry_word::hash] >= m[sides[1] + entry_word::hash] ? 0 : 1;
            m[link] = sides[side];
            link = sides[side] + entry_word::children + 1 - side;
            sides[side] = m[link];
        }
        m[link] = sides[0] | sides[1];
    }

    /// The entry after the key, or with `is_first` the first. 0 if there is none.
    template <typename Key>
    MACHINE_RARE u32 next(const Key& key, bool goes_down, bool is_first) const {
        u32 found = 0;
        u32 steps = deepest_treap;
        for (u32 entry = handle == 0 ? 0 : m[handle + array_word::root]; entry != 0 && --steps > 0;) {
            const bool is_beyond = is_first || order(key, entry) == (goes_down ? 1 : -1);
            if (is_beyond) found = entry;
            entry = m[entry + entry_word::children + (is_beyond == goes_down ? 1 : 0)];
        }
        return found;
    }

    MACHINE u32 fallback() const { return handle == 0 ? 0 : m[handle + array_word::fallback]; }

    /// An empty array that has the same value for missing entries.
    MACHINE Entries emptied() const {
        if (fallback() == 0) return {m, 0, kind};
        const u32 other = allocate(m, array_word::count, BlockKind::scanned);
        m[other + array_word::fallback] = fallback();
        return {m, other, kind};
    }
};

/// No more than a new entry takes.
MACHINE u64 entry_room(u32 key_width, u32 width) { return 2 * (u64(words_of(key_width)) + words_of(width)) + 32; }

/// To be written, it is made if it is missing, for which there must be room.
MACHINE_RARE Place entry_place(Machine& m, const Place& array, const Value& key, Kind kind, u32 width,
                               bool is_written) {
    const u32 before = read_word(m, array);
    Entries entries{m, before, kind};
    const u32 value = entry_word::key + key.words();
    if (const u32 link = entries.link_to(key)) return place_in(m[link], array.variable, 32 * u64(value), width);
    const u32 fallback = entries.fallback();
    if (!is_written) return fallback == 0 ? no_place() : place_in(fallback, array.variable, 0, width);
    const u32 entry = entries.add(key, words_of(width));
    for (u32 i = 0; fallback != 0 && i < words_of(width); ++i) m[entry + value + i] = m[fallback + i];
    if (entries.handle != before) write_word(m, array, entries.handle);
    note_change(m, array, key);
    return place_in(entry, array.variable, 32 * u64(value), width);
}

/// Returns the handle of the copy.
MACHINE_RARE u32 copy_entries(Machine& m, const Entries& entries, u32 key_width) {
    Entries copy = entries.emptied();
    const u32 value = entry_word::key + words_of(key_width);
    for (u32 i = 0, entry = 0; entries.handle != 0 && i < Table{m, entries.handle}.count() && !m.has_failed; ++i) {
        entry = entries.next(Block{m, entry + entry_word::key, key_width}, false, i == 0);
        if (entry == 0) break;
        const u32 words = most(block_words(m, entry), value);
        const u32 added = copy.add(Block{m, entry + entry_word::key, key_width}, words - value);
        for (u32 at = value; at < words && !m.has_failed; ++at) m[added + at] = m[entry + at];
    }
    return copy.handle;
}

/// From Builtin::exists to Builtin::set_default.
MACHINE_RARE Outcome entries_builtin(Machine& m, const Call& call) {
    const bool changes = call.builtin == Builtin::erase || call.builtin == Builtin::set_default;
    const Place place = changes ? place_of(call[0]) : no_place();
    const Value key = call[1];
    Entries entries{m, changes ? read_word(m, place) : call[0].word(0), Kind(call[2].word(0))};
    if (call.builtin == Builtin::exists) return call.give(entries.link_to(key) != 0);
    if (call.builtin == Builtin::next_key) {
        const u32 entry = entries.next(key, call[3].word(0) != 0, call[4].word(0) != 0);
        const Block found{m, entry + entry_word::key, entry == 0 ? 0 : key.width};
        for (u32 i = 0; i < call.result.words(); ++i) call.result[i] = found.word(i);
        call.result.trim();
        if (entry != 0 && key.width < call.result.width) call.result.set_bits(key.width, 1, 1);
        return Outcome::done;
    }
    if (!prepare(m, entry_room(0, key.width))) return Outcome::paused;
    if (call.builtin == Builtin::copy_entries) return call.give(copy_entries(m, entries, call[1].word(0)));
    if (call.builtin == Builtin::set_default) {
        if (entries.handle == 0) entries.handle = allocate(m, array_word::count, BlockKind::scanned);
        const u32 fallback = allocate(m, key.words(), BlockKind::scanned);
        for (u32 i = 0; i < key.words(); ++i) m[fallback + i] = key[i];
        m[entries.handle + array_word::fallback] = fallback;
    }
    if (call.builtin == Builtin::erase && call.count > 1) entries.erase(key);
    write_word(m, place, call.count > 1 ? entries.handle : entries.emptied().handle);
    note_change(m, place, key);
    return Outcome::done;
}

} // namespace replay::machine
