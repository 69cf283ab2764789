// The machine's library. The host and device code both compile this file, which therefore includes nothing.
#ifndef REPLAY_BUILTINS_HPP
#define REPLAY_BUILTINS_HPP

namespace replay::machine {

/// What a value is, where its width does not tell. It is also Step::key.
enum class Kind : unsigned { bits, signed_bits, string, real };

/// Queues and dynamic arrays are both lists. Strings are immutable, and equal ones have equal handles.
///
/// Operands are in brackets. A string or a container is given by its handle, unless its place is named. Indices and
/// counts are 64 bits and signed, and reals are doubles. Design files store these numbers: only append.
enum class Builtin : unsigned {
    // These add to the text that Code::print sends.
    put_text,  ///< (bytes), the first the most significant, all of them as they are.
    put_value, ///< (value, is signed, the bytes of a specifier such as "%-8h"), as format_value() does.
    /// (value, is signed, its unit as a power of ten of femtoseconds, columns or none), as $timeformat says.
    put_time,
    put_fixed, ///< (64-bit value, its unit, the unit to print in, decimals, columns), rounded to the nearest.
    take_bits, ///< The text, which it removes, as a vector: the last letter is the least significant.

    // These give a place. They take the container's place, the 64-bit signed index or the key, the element's width, and
    // one bit that is set if the place is to be written.
    element, ///< Of a queue or a dynamic array.
    entry,   ///< Of an associative array. A fifth operand is Step::key.

    put_string,    ///< (string, specifier if any)
    put_real,      ///< (real, specifier)
    put_real_time, ///< (real, its unit, columns or none)
    /// (format string, the string for %m, the unit of times, and then a Kind and a value for each argument)
    put_format,
    set_time_format, ///< (unit as $timeformat takes it, decimals, columns, Kind of the suffix, suffix), or nothing.
    take_string,     ///< The text, which it removes.

    string_of,   ///< (bytes), without those that are 0.
    length,      ///< (string)
    letter,      ///< (string, index)
    with_letter, ///< (string, index, byte): a string.
    substring,   ///< (string, first index, last index)
    change_case, ///< (string, whether to upper case)
    compare,     ///< (a, b, whether to ignore case): -1, 0 or 1.
    parse,       ///< (string, one of the letters b, o, d, h and f): the number that it starts with.

    real_add, ///< (a, b), as are the next five.
    real_subtract,
    real_multiply,
    real_divide,
    real_less,
    real_equal,
    real_function, ///< (a Real, a, b)
    to_real,       ///< (value, is signed)
    from_real,     ///< (real), rounded to the nearest integer.
    to_single,     ///< (real): the 32 bits of the nearest float.
    from_single,   ///< (those bits)
    real_time,     ///< (unit)
    random,        ///< (seed if any): $random, with the new seed above it.
    urandom,       ///< (seed if any): the same for $urandom.
    random_below,  ///< (64-bit limit)
    distribution,  ///< (a Distribution, seed, a, b), with the new seed above it.

    size, ///< (list or associative array)
    copy, ///< (list, an element's width), but not what its elements lead to.
    // These take a list's place and its element's width first.
    insert,  ///< (index, value), unless the index is out of range. Without an index, at the end.
    remove,  ///< (index): the element. Without an index, the last.
    reach,   ///< (index): adds an element if that is the next.
    resize,  ///< (count)
    append,  ///< (list)
    sort,    ///< (list of keys, their width, their Kind, whether to descend)
    shuffle, ///< Nothing more, as for the next.
    reverse,
    // These take a list and its element's width first.
    slice,     ///< (first index, last index): a list.
    list_bits, ///< (first index): elements from there on, the first the most significant, and then zeros.
    regroup,   ///< (count, whether the short group is the first): a list with its groups in reverse order.
    list_of,   ///< (value, an element's width), the most significant element first.

    // These take an associative array, or its place if they change it, and then a key and its Kind.
    exists,
    erase, ///< Without a key, all of them.
    /// (whether to go down, whether to start at the end and ignore the key): a key, and above it whether there is one.
    next_key,
    copy_entries, ///< (associative array, the key's width, its Kind)
    set_default,  ///< (place, value)

    /// (Kind::string, or any other for a descriptor; that source, format string, the string for %m, the unit of times,
    /// and then a Kind and a width for each argument): the count in one word, and each value from a word of its own.
    scan,
    test_plusarg,  ///< (string)
    value_plusarg, ///< (format string, Kind): a word that says whether it is there, and then the value.

    open_file,  ///< (name, mode if any): a descriptor, which must go to start_file next.
    start_file, ///< (descriptor), as are all down to read_bytes.
    write_file, ///< The text, which it removes.
    flush_file,
    close_file,
    at_end,
    tell,
    file_of,     ///< A word that differs for each time that a file has been opened, for as long as it is held.
    file_error,  ///< Its number, and above that its string.
    seek,        ///< (offset, origin)
    read_letter, ///< -1 at the end.
    unread,      ///< (letter)
    read_line,   ///< (most letters): a string.
    read_bytes,  ///< (count): how many there were in one word, and then those, the first the most significant.
    /// (the array's place, name, whether that is a string, first address, last address, is hex, element width, and for
    /// each dimension its lower bound, count, and whether it ascends)
    load_memory,
    load_list,    ///< The same. The first dimension is the list's.
    load_entries, ///< The same. In place of the first bound and count stand a key's width and Kind.

    // These talk to host code, which answers when the first word is to be received after some were sent.
    host_send,           ///< (values...), each in whole words.
    host_send_string,    ///< (string)
    host_receive,        ///< As many words as the result takes.
    host_receive_string, ///< A string.
};

} // namespace replay::machine

#endif
