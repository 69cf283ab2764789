// Ring entries. Each is put together at word::entry, which holds zeros at all other times.
//
// What a thread writes to one file stays there until it is full, or until the thread waits, ends, or does anything else
// with a file or a ring. A pause is none of those, so all backends cut the text at the same places.
namespace replay::machine {

MACHINE u32& entry_length(Machine& m) { return m.own(word::entry + text_word::count); }

/// Adds letters to the entry, which must have room.
struct EntryLetters {
    u32* first;
    u32 length;

    MACHINE explicit EntryLetters(Machine& m) : first(&m.own(word::entry + text_word::letters)), length(entry_length(m)) {}

    /// Up to eight, the first the least significant, with zeros above them.
    MACHINE void add(u64 letters, u32 count) {
#ifdef MACHINE_ON_HOST
        __builtin_memcpy(reinterpret_cast<char*>(first) + length, &letters, sizeof letters);
#else
        const Record at{first + u64(length / 4) * stride};
        const u64 rest = letters >> (32 - length % 4 * 8);
        at[0] |= u32(letters) << length % 4 * 8;
        at[1] = u32(rest);
        at[2] = u32(rest >> 32);
#endif
        length += count;
    }
};

/// Makes the letters a part of the entry.
MACHINE void keep_letters(Machine& m, [[maybe_unused]] u32 site, const EntryLetters& letters) {
#ifdef MACHINE_ON_HOST
    if (m.platform.notes_writes)
        m.platform.note_text(m.pc, site, std::string_view(reinterpret_cast<const char*>(letters.first), letters.length).substr(entry_length(m)));
#endif
    entry_length(m) = letters.length;
}

MACHINE_RARE void send_entry(Machine& m, u32 site, u32 tag) {
    const Record entry{&m.own(word::entry)};
    const u32 length = entry[text_word::count] = least(entry[text_word::count], most_entry_letters);
    entry[text_word::tag] = tag;
    m.is_full = m.platform.emit(site, entry.first);
    for (u32 i = 0; i < text_word::letters + (length + 3) / 4; ++i) entry[i] = 0;
}

MACHINE bool end_writing(Machine& m);
/// Many steps may call it, and few do.
MACHINE_APART bool end_writing_apart(Machine& m) { return end_writing(m); }

/// Sends what has been written to a file, if anything. False if the step must pause.
MACHINE bool close_entry(Machine& m) { return m.own(library_word::writing) == 0 || end_writing_apart(m); }

/// The same before a new entry. As none starts once the ring is full, there is always room for one that has started.
MACHINE bool begin_entry(Machine& m) {
    if (!close_entry(m) || m.is_full) return false;
    entry_length(m) = 0;
    return true;
}

/// The letters of the text that the next entry takes.
MACHINE u32 next_letters(Machine& m) {
    return least(text_length(m) - least(m.own(word::text + 2), text_length(m)), most_entry_letters);
}

/// Moves on by those.
MACHINE_RARE void copy_text(Machine& m, u32 site) {
    EntryLetters letters(m);
    const u32 count = next_letters(m);
    const u32 first = m.own(word::text) + m.own(word::text + 2) / 4;
    for (u32 done = 0; done < count; done += 4) letters.add(m[first + done / 4], least(count - done, 4u));
    m.own(word::text + 2) += count;
    keep_letters(m, site, letters);
}

/// Makes ring entries of the text, and keeps it. False if the step must pause and then call it again.
MACHINE_RARE bool send_text(Machine& m, u32 site, u32 tag) {
    while (next_letters(m) != 0) {
        if (!begin_entry(m)) return false;
        copy_text(m, site);
        send_entry(m, site, tag);
    }
    m.own(word::text + 2) = 0;
    return true;
}

} // namespace replay::machine
