// Opening and writing files.
//
// What is written leaves as ring entries, from which the host makes the files. The start of each such file also stays
// in the heap, so that the design can read it back. Of any other file, the heap has a window that the host moves.
namespace replay::machine {

/// The low bits of the tag of a ring entry. The file's slot lies above them.
enum class FileEntry : u32 { data, name, create, reopen, seek, close, flush, standard_error };

/// A descriptor has this bit, and below it the file's number. Without it, each bit is a channel.
constexpr u32 descriptor_bit = 1u << 31;
/// Channel n has slot n, and file number n has slot `first_descriptor_slot + n`.
constexpr u32 first_descriptor_slot = 32;
constexpr u32 most_slots = first_descriptor_slot + 1024;
constexpr u32 kept_bytes = 4 * ((1u << 18) - 1);
constexpr u32 window_bytes = 4 * ((1u << 16) - 1);

/// A file that the instance has written, in the list at library_word::written_files.
namespace written_word {
constexpr u32 next = 0;
constexpr u32 name = 1;
constexpr u32 size = 2;
constexpr u32 kept = 3; ///< A block with its first `kept_bytes`.
constexpr u32 count = 4;
} // namespace written_word

/// An open file.
namespace file_word {
constexpr u32 name = 0;
constexpr u32 flags = 1;
constexpr u32 position = 2;
constexpr u32 written = 3; ///< 0 for a file from outside that is only read.
constexpr u32 size = 4;    ///< Of the file from outside.
constexpr u32 window = 5;
constexpr u32 window_start = 6;
constexpr u32 unread = 7;    ///< One more than the letter that $ungetc has put back.
constexpr u32 name_sent = 8; ///< Bytes, and one more once the host has opened it.
constexpr u32 host_position = 9;
constexpr u32 count = 10;
} // namespace file_word

enum FileFlags : u32 { may_read = 1, may_write = 2, appends = 4, has_met_end = 8, is_reopened = 16 };

/// As C numbers them.
enum class FileError : u32 { absent, no_file = 2, bad_descriptor = 9, denied = 13, is_folder = 21, bad_argument = 22, too_many = 24 };

/// 0 unless one is open there.
MACHINE u32 file_in(Machine& m, u32 slot) {
    const u32 files = m.own(library_word::open_files);
    return files != 0 && slot < block_words(m, files) ? m[files + slot] : 0;
}

/// Of a descriptor, or of the lowest channel that is not standard output.
MACHINE u32 slot_of(u32 descriptor) {
    if ((descriptor & descriptor_bit) != 0) return first_descriptor_slot + (descriptor - descriptor_bit);
    u32 slot = 1;
    while (slot < 31 && (descriptor >> slot & 1) == 0) ++slot;
    return slot;
}

MACHINE Outcome give_error(Machine& m, const Call& call, FileError error, u64 result) {
    m.own(library_word::file_error) = u32(error);
    return call.give(result);
}

MACHINE_RARE Outcome refuse_position(Machine& m, u32 name) {
    put(m, "positions in '");
    put(m, String(m, name));
    put(m, "' cannot reach 4 GiB\n");
    return warn(m, Warning::fatal);
}

MACHINE u32 size_of_file(Machine& m, u32 file) {
    const u32 written = m[file + file_word::written];
    return m[written != 0 ? written + written_word::size : file + file_word::size];
}

MACHINE_RARE u32 find_written(Machine& m, u32 name) {
    u32 written = m.own(library_word::written_files);
    for (u32 left = heap_limit; written != 0 && m[written + written_word::name] != name && left > 0; --left)
        written = m[written + written_word::next];
    return written;
}

/// Without a leading "./", so that a written file is found under either name. It uses the text.
MACHINE_RARE u32 plain_name(Machine& m, const String& name) {
    u32 first = 0;
    while (first + 2 < name.length && name[first] == '.' && name[first + 1] == '/' && name[first + 2] != '/')
        first += 2;
    put(m, name, first);
    return take_string(m);
}

/// Bytes that only the host has.
struct Outside {
    bool exists = false;
    const char* bytes = nullptr;
    u32 size = 0;
};

#ifdef MACHINE_ON_HOST
inline std::string host_string(const String& string) {
    std::string text;
    for (u32 i = 0; i < string.length; ++i) text += char(string[i]);
    return text;
}

inline bool has_host(Machine& m) { return m.platform.files != nullptr; }

inline Outside outside_file(Machine& m, u32 name) {
    const std::optional<std::string_view> contents = m.platform.files->contents(host_string(String(m, name)), m.pc);
    return contents ? Outside{true, contents->data(), u32(least<u64>(contents->size(), none))} : Outside{};
}

inline FileError write_error(Machine& m, u32 name) {
    const auto code = m.platform.files->contents(write_check + host_string(String(m, name)), m.pc);
    return code && !code->empty() ? FileError(u32(code->front())) : FileError::absent;
}
#else
MACHINE FileError write_error(Machine&, u32) { return FileError::absent; }
MACHINE bool has_host(Machine&) { return false; }
MACHINE Outside outside_file(Machine&, u32) { return {}; }
#endif

/// Whether a write at this position changes the kept bytes. After a seek, the gap that it leaves is kept too.
MACHINE bool is_kept(Machine& m, u32 written, u32 position) {
    return least(position, m[written + written_word::size]) < kept_bytes;
}

/// Notes that bytes, which `byte(index)` gives, have been written at a position.
template <typename Byte>
MACHINE void keep(Machine& m, u32 written, u32 position, u32 count, const Byte& byte) {
    const u32 end = u32(least(u64(position) + count, u64(none)));
    if (is_kept(m, written, position)) {
        const u32 words = (least(end, kept_bytes) + 3) / 4;
        u32 kept = m[written + written_word::kept];
        if (words > (kept == 0 ? 0 : block_words(m, kept)))
            m[written + written_word::kept] = kept = enlarged(m, kept, (1u << size_class(words)) - 1, BlockKind::plain);
        for (u32 at = position; at < least(end, kept_bytes); ++at) set_byte(m, kept, at, byte(at - position));
    }
    if (count != 0 && end > m[written + written_word::size]) m[written + written_word::size] = end;
}

MACHINE_RARE void move_window(Machine& m, u32 file, const Outside& outside, u32 start) {
    const u32 count = least(outside.size - least(start, outside.size), window_bytes);
    release(m, m[file + file_word::window]);
    const u32 window = allocate(m, (count + 3) / 4, BlockKind::plain);
    for (u32 i = 0; i < count; ++i) set_byte(m, window, i, u32(outside.bytes[start + i]));
    m[file + file_word::window] = window;
    m[file + file_word::window_start] = start;
}

MACHINE bool spells(const String& string, const char* text) {
    for (u32 i = 0; i < string.length; ++i)
        if (text[i] == 0 || string[i] != u32(text[i])) return false;
    return text[string.length] == 0;
}

MACHINE_RARE Outcome open_file(Machine& m, const Call& call) {
    const String mode(m, call[1].word(0));
    const bool is_channel = call.count < 2;
    const int how = is_channel ? 'w' : mode.peek();
    u32 flags = how == 'r' ? may_read : how == 'a' ? may_write | appends : may_write;
    for (u32 i = 1; i < mode.length; ++i) flags |= mode[i] == '+' ? may_read | may_write : 0;
    if (how != 'r' && how != 'w' && how != 'a') return give_error(m, call, FileError::bad_argument, 0);
    if (call[0].word(0) == 0) return give_error(m, call, FileError::no_file, 0);
    if (how != 'r' && spells(String(m, call[0].word(0)), "/dev/stdout"))
        return give_error(m, call, FileError::absent, is_channel ? 1 : descriptor_bit + 1);
    if (how != 'r' && !is_channel && spells(String(m, call[0].word(0)), "/dev/stderr"))
        return give_error(m, call, FileError::absent, descriptor_bit + 2);
    if (!has_host(m)) return pause_for_host(m);
    if (!prepare_text(m, u64(String(m, call[0].word(0)).length) + (how != 'w' ? kept_bytes : 4 * most_slots)))
        return Outcome::paused;

    constexpr u32 standard_files = 3;
    u32 slot = is_channel ? 1 : first_descriptor_slot + standard_files;
    while (slot < most_slots && file_in(m, slot) != 0) ++slot;
    if (slot >= (is_channel ? 31 : most_slots)) return give_error(m, call, FileError::too_many, 0);
    const u32 name = plain_name(m, String(m, call[0].word(0)));
    u32 written = find_written(m, name);
    if (const FileError error = written == 0 && (flags & may_write) != 0 ? write_error(m, name) : FileError::absent;
        error != FileError::absent)
        return give_error(m, call, error, 0);
    const Outside outside = how != 'w' && written == 0 ? outside_file(m, name) : Outside{};
    if (how == 'r' && written == 0 && !outside.exists) return give_error(m, call, FileError::no_file, 0);
    if (outside.size == none) return refuse_position(m, name);

    const u32 file = allocate(m, file_word::count, BlockKind::scanned);
    if (written != 0 && how == 'w') {
        m[written + written_word::size] = m[written + written_word::kept] = 0;
    } else if (written != 0) {
        flags |= is_reopened;
    } else if ((flags & may_write) != 0) {
        written = allocate(m, written_word::count, BlockKind::scanned);
        m[written + written_word::next] = m.own(library_word::written_files);
        m[written + written_word::name] = name;
        m.own(library_word::written_files) = written;
        keep(m, written, 0, outside.size, [&](u32 index) { return u32(outside.bytes[index]); });
    } else {
        move_window(m, file, outside, 0);
    }
    m[file + file_word::name] = name;
    m[file + file_word::flags] = flags;
    m[file + file_word::written] = written;
    m[file + file_word::size] = outside.size;
    if (flags == (may_write | appends | (flags & is_reopened))) m[file + file_word::position] = size_of_file(m, file);
    if ((flags & is_reopened) != 0) m[file + file_word::host_position] = size_of_file(m, file);

    u32& files = m.own(library_word::open_files);
    if (files == 0 || slot >= block_words(m, files))
        files = enlarged(m, files, (1u << size_class(slot + 1)) - 1, BlockKind::scanned);
    m[files + slot] = file;
    return give_error(m, call, FileError::absent,
                      is_channel ? 1u << slot : descriptor_bit + slot - first_descriptor_slot);
}

MACHINE u32 tag_of(FileEntry kind, u32 slot) { return u32(kind) | slot << 3; }

/// One entry, of up to `most_entry_letters`. False if it has paused.
template <typename Byte>
MACHINE bool send(Machine& m, u32 slot, FileEntry kind, u32 count, const Byte& byte) {
    if (!begin_entry(m)) return false;
    EntryLetters letters(m);
    for (u32 i = 0; i < count; ++i) letters.add(byte(i) & 0xff, 1);
    keep_letters(m, m.tables.file_site, letters);
    send_entry(m, m.tables.file_site, tag_of(kind, slot));
    return true;
}

MACHINE_RARE bool send_number(Machine& m, u32 slot, FileEntry kind, u32 count = 1, u64 number = 0) {
    return send(m, slot, kind, count, [&](u32 index) { return u32(number >> 8 * index); });
}

/// Has the host open a file for writing. If it is to keep what it held, that is written anew.
MACHINE_RARE Outcome start_file(Machine& m, u32 slot) {
    const u32 file = file_in(m, slot);
    if (file == 0 || (m[file + file_word::flags] & may_write) == 0) return Outcome::done;
    if (!has_room(m, 0)) return Outcome::paused;
    const String name(m, m[file + file_word::name]);
    for (u32 sent = m[file + file_word::name_sent]; sent <= name.length; m[file + file_word::name_sent] = sent) {
        const u32 count = least(name.length - sent, most_entry_letters);
        const bool is_new = (m[file + file_word::flags] & is_reopened) == 0;
        if (count != 0 ? !send(m, slot, FileEntry::name, count, [&](u32 index) { return name[sent + index]; })
                       : !send_number(m, slot, is_new ? FileEntry::create : FileEntry::reopen))
            return Outcome::paused;
        sent += most(count, 1u);
    }
    if (m[file + file_word::host_position] >= m[file + file_word::size]) return Outcome::done;
    if (!has_host(m)) return pause_for_host(m);
    const Outside outside = outside_file(m, name.handle);
    for (u32 sent = m[file + file_word::host_position]; sent < outside.size;
         m[file + file_word::host_position] = sent) {
        const u32 count = least(outside.size - sent, most_entry_letters);
        if (!send(m, slot, FileEntry::data, count, [&](u32 index) { return u32(outside.bytes[sent + index]); }))
            return Outcome::paused;
        sent += count;
    }
    return Outcome::done;
}

/// 0 unless the descriptor names just one file, which is open for writing.
MACHINE u32 writable_file(Machine& m, u32 descriptor) {
    const bool is_single = (descriptor & descriptor_bit) != 0 || (descriptor > 1 && (descriptor & (descriptor - 1)) == 0);
    const u32 file = is_single ? file_in(m, slot_of(descriptor)) : 0;
    return file != 0 && (m[file + file_word::flags] & may_write) != 0 ? file : 0;
}

/// Whether the entry is that of this descriptor, and has room for so many more letters.
MACHINE bool goes_on_writing(Machine& m, u32 descriptor, u32 letters) {
    return descriptor == m.own(library_word::writing) && descriptor != 0 &&
           u64(entry_length(m)) + letters <= most_entry_letters;
}

/// Makes that so, for a writable_file() and up to `most_entry_letters`. False if it has paused.
MACHINE_RARE bool begin_writing(Machine& m, u32 descriptor, u32 file, u32 letters) {
    if (goes_on_writing(m, descriptor, letters)) return true;
    if (!begin_entry(m)) return false;
    const u32 position =
        (m[file + file_word::flags] & appends) != 0 ? size_of_file(m, file) : m[file + file_word::position];
    if (position != m[file + file_word::host_position]) {
        send_number(m, slot_of(descriptor), FileEntry::seek, 8, position);
        m[file + file_word::host_position] = position;
        if (m.is_full) return false;
    }
    m.own(library_word::writing) = descriptor;
    m.own(library_word::file_error) = u32(FileError::absent);
    return true;
}

/// The file's position, size and kept bytes move on only now. It never pauses once the instance has failed.
MACHINE bool end_writing(Machine& m) {
    const u32 slot = slot_of(m.own(library_word::writing));
    const u32 count = least(entry_length(m), most_entry_letters);
    if (const u32 file = m.has_failed ? 0 : file_in(m, slot)) {
        const u32 position = m[file + file_word::host_position];
        const u32 written = m[file + file_word::written];
        if (!has_room(m, is_kept(m, written, position) ? least(position, kept_bytes) / 2 + count : 0)) return false;
        keep(m, written, position, count,
             [&](u32 index) { return byte_at(m, word::entry + text_word::letters, index); });
        m[file + file_word::position] = m[file + file_word::host_position] = u32(least(u64(position) + count, u64(none)));
    }
    m.own(library_word::writing) = 0;
    if (count != 0) send_entry(m, m.tables.file_site, tag_of(FileEntry::data, slot));
    return true;
}

/// False if it has paused.
MACHINE_RARE bool write_to(Machine& m, u32 slot) {
    if (slot == 0 || slot == first_descriptor_slot + 1) return send_text(m, m.tables.display_site, 0);
    if (slot == first_descriptor_slot + 2) return send_text(m, m.tables.file_site, u32(FileEntry::standard_error));
    const u32 descriptor = slot < first_descriptor_slot ? 1u << slot : descriptor_bit + slot - first_descriptor_slot;
    const u32 file = writable_file(m, descriptor);
    if (file == 0) {
        if (!close_entry(m)) return false;
        return m.own(library_word::file_error) = u32(FileError::bad_descriptor), true;
    }
    do {
        if (!begin_writing(m, descriptor, file, next_letters(m))) return false;
        copy_text(m, m.tables.file_site);
    } while (next_letters(m) != 0);
    m.own(word::text + 2) = 0;
    return true;
}

/// Builtin::write_file, Builtin::flush_file and Builtin::close_file, which may go to several channels.
MACHINE_RARE Outcome send_to_files(Machine& m, const Call& call) {
    if (!has_room(m, 0)) return Outcome::paused;
    const u32 descriptor = call[0].word(0);
    const bool is_single = (descriptor & descriptor_bit) != 0;
    for (u32& channel = m.own(library_word::channel); channel < (is_single ? 1u : 31u); ++channel) {
        if (!is_single && (descriptor >> channel & 1) == 0) continue;
        const u32 slot = is_single ? slot_of(descriptor) : channel;
        if (call.builtin == Builtin::write_file) {
            if (!write_to(m, slot)) return Outcome::paused;
        } else if (const u32 file = file_in(m, slot)) {
            const bool closes = call.builtin == Builtin::close_file;
            if ((m[file + file_word::flags] & may_write) != 0 &&
                !send_number(m, slot, closes ? FileEntry::close : FileEntry::flush))
                return Outcome::paused;
            if (closes) m[m.own(library_word::open_files) + slot] = 0;
        }
    }
    m.own(library_word::channel) = 0;
    clear_text(m);
    return Outcome::done;
}

MACHINE_RARE Outcome describe_error(Machine& m, const Call& call) {
    if (!prepare_text(m, 0)) return Outcome::paused;
    const u32 descriptor = call[0].word(0);
    const bool is_open = file_in(m, slot_of(descriptor)) != 0 || descriptor - descriptor_bit < 3;
    FileError error = FileError(m.own(library_word::file_error));
    // After a $fopen that has failed, 0 stands for that call.
    if (!is_open && (descriptor != 0 || error == FileError::absent)) error = FileError::bad_descriptor;
    if (is_open && error != FileError::bad_descriptor && error != FileError::bad_argument) error = FileError::absent;
    put(m, error == FileError::no_file          ? "No such file or directory"
           : error == FileError::bad_descriptor ? "Bad file descriptor"
           : error == FileError::denied         ? "Permission denied"
           : error == FileError::is_folder      ? "Is a directory"
           : error == FileError::bad_argument   ? "Invalid argument"
           : error == FileError::too_many       ? "Too many open files"
                                                : "");
    return call.give(u32(error) | u64(take_string(m)) << 32);
}

/// From Builtin::open_file to Builtin::seek.
MACHINE_RARE Outcome file_builtin(Machine& m, const Call& call) {
    if (call.builtin == Builtin::open_file) return open_file(m, call);
    if (call.builtin == Builtin::start_file) return start_file(m, slot_of(call[0].word(0)));
    if (call.builtin <= Builtin::close_file) return send_to_files(m, call);
    if (call.builtin == Builtin::file_error) return describe_error(m, call);
    const u32 file = file_in(m, slot_of(call[0].word(0)));
    if (call.builtin == Builtin::file_of) return call.give(file);
    if (call.builtin == Builtin::at_end) return call.give(file == 0 || (m[file + file_word::flags] & has_met_end) != 0);
    if (file == 0) return give_error(m, call, FileError::bad_descriptor, none);
    const i64 now = i64(m[file + file_word::position]) - (m[file + file_word::unread] != 0 ? 1 : 0);
    const bool tells = call.builtin == Builtin::tell;
    const u32 origin = tells ? 1 : call[2].word(0);
    // Writing goes on beyond the last position, but is no longer counted.
    const i64 base = origin == 0 ? 0 : origin == 1 ? now : size_of_file(m, file);
    const i64 position = i64((tells ? 0 : call[1].low64()) + u64(base));
    if (!has_room(m, 0)) return Outcome::paused;
    if (origin <= 2 && most(base, position) >= i64(none)) return refuse_position(m, m[file + file_word::name]);
    if (tells) return give_error(m, call, FileError::absent, u64(now));
    if (origin > 2 || position < 0) return give_error(m, call, FileError::bad_argument, none);
    m[file + file_word::position] = u32(position);
    m[file + file_word::unread] = 0;
    m[file + file_word::flags] &= ~has_met_end;
    return give_error(m, call, FileError::absent, 0);
}

} // namespace replay::machine
