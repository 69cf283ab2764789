// The library's own words, hash tables, and strings.
//
// There is one block for all equal strings. So code compares them, waits for them and uses them as keys by their
// handles alone, also within structs. The table that finds that block does not keep it alive.
namespace replay::machine {

namespace library_word {
constexpr u32 strings = word::library;  ///< A Table, of two words.
constexpr u32 plusargs = strings + 2;   ///< A string, with a zero after each.
constexpr u32 time_unit = plusargs + 1; ///< One more than that of $timeformat, or 0 before any call.
constexpr u32 time_decimals = time_unit + 1;
constexpr u32 time_columns = time_unit + 2;
constexpr u32 time_suffix = time_unit + 3;
constexpr u32 random_seed = time_unit + 4;
constexpr u32 random_count = random_seed + 1; ///< Two words, as is the next.
constexpr u32 scratch = random_count + 2;
constexpr u32 open_files = scratch + 2;
constexpr u32 written_files = open_files + 1;
constexpr u32 file_error = open_files + 2;
constexpr u32 channel = open_files + 3; ///< That a paused write has come to.
constexpr u32 warning = open_files + 4; ///< A Warning, while the text is one that is being sent.
constexpr u32 writing = open_files + 5; ///< The descriptor whose bytes are at word::entry, or 0.
} // namespace library_word

MACHINE u32 hash_with(u32 hash, u32 word) {
    hash = (hash ^ word) * 0x9e3779b1;
    hash = (hash ^ hash >> 15) * 0x85ebca6b;
    return hash ^ hash >> 13;
}

/// A count and a block of buckets, at `at`. Each node starts with the next in its bucket, and its hash.
struct Table {
    Machine& m;
    u32 at;

    MACHINE u32 count() const { return least(m[at], heap_limit); }
    MACHINE u32 buckets() const { return m[at + 1] == 0 ? 0 : block_words(m, m[at + 1]); }

    /// The address of the word that leads to the node that passes the test. 0 if there is none.
    template <typename Test>
    MACHINE u32 link_to(u32 hash, const Test& test) const {
        const u32 size = buckets();
        if (size == 0) return 0;
        for (u32 link = m[at + 1] + hash % size, left = count(), node = 0; left-- > 0 && (node = m[link]) != 0;
             link = node)
            if (m[node + 1] == hash && test(node)) return link;
        return 0;
    }

    MACHINE void add(u32 node) const {
        if (count() >= buckets()) grow();
        if (buckets() != 0) push(m[at + 1] + m[node + 1] % buckets(), node);
        ++m[at];
    }

    MACHINE void remove(u32 link) const {
        const u32 next = m[m[link]];
        m[m[link]] = 0;
        m[link] = next;
        --m[at];
    }

    MACHINE void push(u32 link, u32 node) const {
        const u32 next = m[link];
        m[node] = next;
        m[link] = node;
    }

    MACHINE_RARE void grow() const {
        const u32 old = m[at + 1];
        const u32 size = buckets();
        const u32 larger = most(2 * size + 1, 3u);
        const u32 block = allocate(m, larger, BlockKind::plain);
        for (u32 i = 0, left = count(); i < size; ++i) {
            for (u32 node = m[old + i], next = 0; node != 0 && left > 0; node = next, --left) {
                next = m[node];
                push(block + m[node + 1] % larger, node);
            }
        }
        release(m, old);
        m[at + 1] = block;
    }
};

MACHINE void forget_strings(Machine& m) {
    const Table table{m, library_word::strings};
    for (u32 i = 0, size = table.buckets(), left = table.count(); i < size; ++i) {
        for (u32 link = m.own(library_word::strings + 1) + i; m[link] != 0 && left > 0; --left) {
            if ((m[m[link] - 1] & block_mark) != 0)
                link = m[link];
            else
                table.remove(link);
        }
    }
}

MACHINE u32 byte_at(Machine& m, u32 bytes, u32 index) { return m[bytes + index / 4] >> index % 4 * 8 & 0xff; }

MACHINE void set_byte(Machine& m, u32 bytes, u32 index, u32 byte) {
    u32& word = m[bytes + index / 4];
    word = (word & ~(0xffu << index % 4 * 8)) | (byte & 0xff) << index % 4 * 8;
}

/// After the words of a Table's node come its length, and its letters as they lie in the text.
struct String {
    static constexpr u32 header = string_word::letters;

    Machine& m;
    u32 handle;
    u32 length;
    u32 position = 0; ///< As a Source.

    MACHINE String(Machine& m, u32 handle) : m(m), handle(handle), length(handle == 0 ? 0 : m[handle + string_word::length]) {}
    MACHINE u32 operator[](u32 index) const { return byte_at(m, handle + header, index); }
    MACHINE int peek() const { return position < length ? int((*this)[position]) : -1; }
    MACHINE void take() { ++position; }
};

/// The machine's, as value_text.inc wants it.
struct Text {
    Machine& m;

    MACHINE u32 size() const { return text_length(m); }
    MACHINE char at(u32 index) const { return char(text_letter(m, index)); }
    MACHINE void set(u32 index, char letter) const { set_byte(m, m.own(word::text), index, u32(letter)); }
    MACHINE void put(char letter) const { machine::put(m, letter); }
    MACHINE void operator()(char letter) const { put(letter); }
};

MACHINE_RARE void put(Machine& m, const char* text) {
    while (*text != 0) put(m, *text++);
}

MACHINE_RARE void put(Machine& m, const String& string, u32 first = 0, u32 end = none) {
    end = least(end, string.length);
    for (u32 i = first; i < end && !m.has_failed;) {
        put(m, char(string[i++]));
        // Whole words go at once, for as long as the text's block has room.
        u32 length = text_length(m);
        if (length % 4 != 0 || m.has_failed) continue;
        const u32 text = m.own(word::text);
        const Block letters{m, string.handle + String::header + i / 4, none};
        for (u32 from = i % 4 * 8, room = block_words(m, text); end - i >= 4 && length / 4 < room && from < 1u << 31;
             i += 4, length += 4, from += 32)
            m[text + length / 4] = letters.bits(from);
        m.own(word::text + 1) = length;
    }
}

/// Without those that are 0.
MACHINE_RARE void put_letters(Machine& m, const Value& bytes) {
    for (u32 i = u32((u64(bytes.width) + 7) / 8); i-- > 0;)
        if (const u32 letter = bytes.bits(8 * i) & 0xff) put(m, char(letter));
}

/// prepare(), for a step that may add so many letters to the text and make a string of it.
MACHINE bool prepare_text(Machine& m, u64 letters) { return prepare(m, letters / 2 + 64); }

/// Empties the text.
MACHINE_RARE u32 take_string(Machine& m) {
    const u32 length = text_length(m);
    if (length == 0) return 0;
    const u32 text = m.own(word::text);
    const u32 words = u32((u64(length) + 3) / 4);
    u32 hash = length;
    for (u32 i = 0; i < words; ++i) hash = hash_with(hash, m[text + i]);
    const Table table{m, library_word::strings};
    const u32 link = table.link_to(hash, [&](u32 other) {
        u32 same = 0;
        while (same < words && m[other + 2] == length && m[other + String::header + same] == m[text + same]) ++same;
        return same == words;
    });
    const u32 handle = link != 0 ? m[link] : allocate(m, u64(String::header) + words, BlockKind::plain);
    if (link == 0) {
        m[handle + 1] = hash;
        m[handle + 2] = length;
        for (u32 i = 0; i < words; ++i) m[handle + String::header + i] = m[text + i];
        table.add(handle);
    }
    clear_text(m);
    return handle;
}

MACHINE u32 in_case(u32 letter, bool upper) {
    return (letter | ' ') >= 'a' && (letter | ' ') <= 'z' ? (upper ? letter & ~u32(' ') : letter | ' ') : letter;
}

template <typename Number>
MACHINE i32 order_of(Number a, Number b) {
    return a < b ? -1 : b < a ? 1 : 0;
}

MACHINE_RARE i32 compare(const String& a, const String& b, bool ignores_case) {
    for (u32 i = 0; i < least(a.length, b.length); ++i)
        if (const i32 order =
                ignores_case ? order_of(in_case(a[i], false), in_case(b[i], false)) : order_of(a[i], b[i]))
            return order;
    return order_of(a.length, b.length);
}

/// Of two values of one Kind and width. Each is a Value, or a Block.
template <typename A, typename B>
MACHINE i32 compare(Machine& m, Kind kind, const A& a, const B& b) {
    if (kind == Kind::string) return compare(String(m, a.word(0)), String(m, b.word(0)), false);
    if (kind == Kind::real)
        return order_of(real_of(a.word(0) | u64(a.word(1)) << 32), real_of(b.word(0) | u64(b.word(1)) << 32));
    u32 sign = kind == Kind::signed_bits ? 1u << (a.width - 1) % 32 : 0;
    for (u32 i = words_of(a.width); i-- > 0; sign = 0)
        if (const i32 order = order_of(a.word(i) ^ sign, b.word(i) ^ sign)) return order;
    return 0;
}

/// From Builtin::take_string to Builtin::compare.
MACHINE_RARE Outcome string_builtin(Machine& m, const Call& call) {
    const String string(m, call.builtin == Builtin::string_of ? 0 : call[0].word(0));
    const u64 index = call[1].low64();
    switch (call.builtin) {
    case Builtin::length: return call.give(string.length);
    case Builtin::letter: return call.give(index < string.length ? string[u32(index)] : 0);
    case Builtin::compare: return call.give(u64(compare(string, String(m, call[1].word(0)), call[2].word(0) != 0)));
    default: break;
    }
    if (!prepare_text(m, u64(string.length) + call[0].width / 8)) return Outcome::paused;
    switch (call.builtin) {
    case Builtin::string_of: put_letters(m, call[0]); break;
    case Builtin::with_letter:
        put(m, string);
        if (index < string.length && (call[2].word(0) & 0xff) != 0) Text{m}.set(u32(index), char(call[2].word(0)));
        break;
    case Builtin::substring:
        if (const u64 last = call[2].low64(); index <= last && last < string.length)
            put(m, string, u32(index), u32(last) + 1);
        break;
    case Builtin::change_case:
        for (u32 i = 0; i < string.length; ++i) put(m, char(in_case(string[i], index != 0)));
        break;
    default: break;
    }
    return call.give(take_string(m));
}

} // namespace replay::machine
