// Reading from files, strings and plusargs.
namespace replay::machine {

/// A Source of the letters of a string or a file. Only finish() tells the file how far it has come.
struct Reader {
    Machine& m;
    u32 file = 0;
    u32 position = 0;
    u32 size = 0;
    u32 bytes = 0; ///< The address of those from `start` to before `end`.
    u32 start = 0;
    u32 end = 0;
    u32 unread = 0;
    u32 left = none; ///< Letters that the field may still take.
    bool met_end = false;
    bool is_starved = false; ///< It has come to letters that the heap does not have.
    bool is_dry = false;     ///< It is only to find that out, so nothing may be made.

    MACHINE Reader(const String& string, u32 first, u32 last)
        : m(string.m), position(first), size(last), bytes(string.handle + String::header), end(last) {}

    MACHINE Reader(Machine& m, u32 file)
        : m(m), file(file), position(m[file + file_word::position]), size(size_of_file(m, file)),
          unread(m[file + file_word::unread]) {
        find_window();
    }

    MACHINE void find_window() {
        const u32 written = m[file + file_word::written];
        bytes = m[written != 0 ? written + written_word::kept : file + file_word::window];
        start = written != 0 ? 0 : m[file + file_word::window_start];
        end = start + least(size - start, written != 0 ? kept_bytes : window_bytes);
    }

    MACHINE_RARE int peek() {
        if (left == 0) return -1;
        if (unread != 0) return int(unread - 1) & 0xff;
        if (position >= size) return met_end = true, -1;
        if (position < start || position >= end) {
            is_starved = is_dry || !has_host(m) || m[file + file_word::written] != 0;
            if (is_starved) return -1;
            move_window(m, file, outside_file(m, m[file + file_word::name]), position);
            find_window();
        }
        return int(byte_at(m, bytes, position - start));
    }

    MACHINE void take() {
        if (left != none) --left;
        if (unread == 0) ++position;
        unread = 0;
    }

    MACHINE void finish() const {
        m[file + file_word::position] = position;
        m[file + file_word::unread] = unread;
        if (met_end) m[file + file_word::flags] |= has_met_end;
    }
};

MACHINE bool is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

MACHINE void skip_spaces(Reader& in) {
    while (is_space(in.peek())) in.take();
}

/// Editors on Windows put one before a file's text.
MACHINE void skip_byte_order_mark(Reader& in) {
    if (in.file != 0 && in.position == 0 && in.unread == 0 && in.size >= 3 && in.peek() == 0xef &&
        (in.m[in.bytes] & 0xffffff) == 0xbfbbef)
        in.position = 3;
}

MACHINE_RARE void multiply_add(const Value& value, u32 factor, u64 carry) {
    for (u32 i = 0; i < value.words(); ++i, carry >>= 32) value[i] = u32(carry += u64(value[i]) * factor);
    value.trim();
}

/// With `takes_unknown`, x, z and ? are digits that count as 0. False if there is no digit.
MACHINE_RARE bool read_integer(Reader& in, char letter, const Value& value, bool takes_unknown) {
    const u32 base = letter == 'b' ? 2 : letter == 'o' ? 8 : letter == 'h' ? 16 : 10;
    const bool is_negative = reals::take_minus(in);
    bool any = false;
    value.set(0);
    for (int next = 0; (next = in.peek()) >= 0; in.take()) {
        const u32 lower = in_case(u32(next), false);
        u32 digit = lower - '0' < 10 ? lower - '0' : lower - 'a' < 6 ? lower - 'a' + 10 : base;
        if (takes_unknown && (lower == 'x' || lower == 'z' || lower == '?') && (base != 10 || !any)) digit = 0;
        if (next == '_' && any) continue;
        if (digit >= base) break;
        multiply_add(value, base, digit);
        any = true;
    }
    if (is_negative) negate(value);
    return any;
}

/// Where a conversion leaves its result. It has no bits if that is not wanted.
struct Destination {
    Kind kind;
    Value value;
};

/// While there are letters, and with `stops` none that is white space.
MACHINE_RARE bool read_letters(Reader& in, const Destination& to, bool stops) {
    const bool is_string = to.kind == Kind::string && !in.is_dry;
    bool any = false;
    for (int next = 0; (next = in.peek()) >= 0 && !(stops && is_space(next)); in.take(), any = true) {
        if (!is_string) multiply_add(to.value, 256, u32(next));
        if (is_string && next != 0) put(in.m, char(next));
    }
    if (is_string) to.value.set(take_string(in.m));
    return any;
}

/// False if the letters are not what the specifier asks for. `unit` is that of a time.
MACHINE_RARE bool convert(Reader& in, char letter, const Destination& to, u32 unit) {
    to.value.set(0);
    if (letter == 's' || letter == 'c') return read_letters(in, to, letter == 's');
    const Value number{to.value.first, to.kind == Kind::string ? 0 : to.value.width};
    if (letter == 'u' || letter == 'z') {
        // A field's width counts bits here, but whole words are read.
        const u32 bits = in.left;
        const u32 words = bits != none ? words_of(bits) : most(number.words(), 1u);
        in.left = none;
        for (u32 i = 0; i < words * (letter == 'u' ? 4 : 8); ++i, in.take()) {
            if (in.peek() < 0) return number.set(0), false;
            const u32 index = letter == 'u' ? i / 4 : i / 8;
            if (index < number.words() && (letter == 'u' || i % 8 < 4)) number[index] |= u32(in.peek()) << i % 4 * 8;
        }
        if (bits / 32 < number.words()) number[bits / 32] &= low_bits(bits % 32);
        return number.trim(), true;
    }
    if (letter == 'b' || letter == 'o' || letter == 'd' || letter == 'h') {
        if (!read_integer(in, letter, number, true)) return false;
        if (to.kind == Kind::real) number.set(bits_of(to_real(number, true)));
        return true;
    }
    double real = 0;
    if ((letter != 'e' && letter != 'f' && letter != 'g' && letter != 't') || !read_real(in, real)) return false;
    if (letter == 't') {
        const TimeFormat format = time_format(in.m, none);
        const i32 decimals = i32(least(format.decimals, 32u));
        real = times_ten_to(reals::nearest(times_ten_to(real, decimals)), i32(format.unit - unit - u32(decimals)));
    }
    if (to.kind == Kind::real)
        number.set(bits_of(real));
    else
        set_rounded(number, real);
    return true;
}

/// Returns how many it has converted, or -1 if the input has ended before the first.
MACHINE_RARE i32 scan(Reader& in, const Call& call) {
    String format(in.m, call[2].word(0));
    i32 count = 0;
    const auto failed = [&] { return count == 0 && in.peek() < 0 ? -1 : count; };
    for (u32 operand = 5, at = 1; format.peek() >= 0;) {
        const int expected = format.peek();
        format.take();
        if (is_space(expected)) {
            skip_spaces(in);
            continue;
        }
        const bool is_skipped = expected == '%' && format.peek() == '*';
        if (is_skipped) format.take();
        const Specifier specifier = expected == '%' ? take_specifier(format) : Specifier{};
        const char letter = specifier.letter;
        if (expected == '%' && letter != 'c' && letter != 'm' && letter != 'u' && letter != 'z') skip_spaces(in);
        if (expected != '%' || letter == '%') {
            if (in.peek() != expected) return failed();
            in.take();
            continue;
        }
        Destination to{Kind::bits, {nullptr, 0}};
        if (!is_skipped) {
            const u32 width = call[operand + 1].word(0);
            if (operand >= call.count || u64(at) + words_of(width) > call.result.width / 32) return count;
            to = {Kind(call[operand].word(0)), {&call.result[at], width}};
            operand += 2;
            at += words_of(width);
        }
        if (letter == 'm') {
            const String scope(in.m, call[3].word(0));
            Reader name(scope, 0, scope.length);
            name.is_dry = in.is_dry;
            convert(name, 'c', to, 0);
        } else {
            if (in.peek() < 0) return failed();
            in.left = specifier.columns() != 0 ? specifier.width : letter == 'c' ? 1 : none;
            const bool matches = convert(in, letter, to, call[4].word(0));
            in.left = none;
            if (!matches) return letter == 'u' || letter == 'z' ? failed() : count;
        }
        if (!is_skipped) ++count;
    }
    return count;
}

/// Builtin::scan, and from Builtin::read_letter to Builtin::read_bytes.
MACHINE_RARE void read_from(Reader& in, const Call& call) {
    call.result.set(0);
    if (call.result.width < 32) return;
    if (call.builtin == Builtin::scan || call.builtin == Builtin::read_line) skip_byte_order_mark(in);
    const u32 number = call[1].word(0);
    u32 result = 0;
    switch (call.builtin) {
    case Builtin::scan: result = u32(scan(in, call)); break;
    case Builtin::read_letter:
        if ((result = u32(in.peek())) != none) in.take();
        break;
    case Builtin::unread:
        // The standard promises room for one letter. More fit if they are those that were read.
        if (in.unread != 0 && in.position > in.start &&
            byte_at(in.m, in.bytes, in.position - 1 - in.start) + 1 == in.unread)
            in.unread = 0, --in.position;
        if (number == none || in.unread != 0) {
            result = none;
        } else {
            in.unread = (number & 0xff) + 1;
            if (!in.is_dry) in.m[in.file + file_word::flags] &= ~has_met_end;
        }
        break;
    case Builtin::read_line:
        for (u32 count = 0, letter = 0; count < number && letter != '\n' && (letter = u32(in.peek())) != none;
             ++count) {
            if (!in.is_dry) put(in.m, char(letter));
            in.take();
        }
        if (!in.is_dry) result = take_string(in.m);
        break;
    default:
        for (const u32 count = least(number, call.result.width / 8 - 4); result < count && in.peek() >= 0; in.take())
            call.result.set_bits(32 + 8 * (count - 1 - result++), 8, u32(in.peek()));
    }
    call.result[0] = result;
}

MACHINE_RARE void put_lost_file(Machine& m, u32 name) {
    put(m, "only the first megabyte of '");
    put(m, String(m, name));
    put(m, "' can be read back in the run that writes it\n");
}

MACHINE_RARE Outcome read_builtin(Machine& m, const Call& call) {
    if (call.builtin == Builtin::scan && Kind(call[0].word(0)) == Kind::string) {
        const String string(m, call[1].word(0));
        if (!prepare_text(m, u64(string.length) + 16 * u64(call.count))) return Outcome::paused;
        Reader in(string, 0, string.length);
        return read_from(in, call), Outcome::done;
    }
    const u32 file = file_in(m, slot_of(call[call.builtin == Builtin::scan ? 1 : 0].word(0)));
    if (file == 0 || (m[file + file_word::flags] & may_read) == 0)
        return give_error(m, call, FileError::bad_descriptor, call.builtin < Builtin::read_line ? none : 0);
    Reader in(m, file);
    // The heap must be the same whether or not this pauses, so it first looks whether the window is enough.
    if (!has_host(m) && (in.position < in.start || in.end < in.size)) {
        Reader trial = in;
        trial.is_dry = true;
        read_from(trial, call);
        if (trial.is_starved) return pause_for_host(m);
    }
    if (!prepare_text(m, has_host(m) ? in.size : in.end - in.start)) return Outcome::paused;
    read_from(in, call);
    in.finish();
    if (!in.is_starved) return Outcome::done;
    put_lost_file(m, m[file + file_word::name]);
    return warn(m, Warning::fatal);
}

/// Whether the input starts with the text, or if that `is_format`, with what comes before its specifier.
MACHINE bool take_prefix(Reader& in, String& text, bool is_format) {
    for (; text.peek() >= 0; text.take(), in.take()) {
        if (is_format && text.peek() == '%') {
            if (text.position + 1 == text.length || text[text.position + 1] != '%') return true;
            text.take();
        }
        if (text.peek() != in.peek()) return false;
    }
    return true;
}

/// Builtin::test_plusarg and Builtin::value_plusarg.
MACHINE_RARE Outcome plusarg_builtin(Machine& m, const Call& call) {
    const String all(m, m.own(library_word::plusargs));
    const bool has_value = call.builtin == Builtin::value_plusarg;
    if (has_value && !prepare_text(m, all.length)) return Outcome::paused;
    for (u32 first = 0, end = 0; first < all.length && call.result.width >= (has_value ? 32 : 1); first = end + 1) {
        for (end = first; end < all.length && all[end] != 0;) ++end;
        Reader in(all, all[first] == '+' ? first + 1 : first, end);
        String format(m, call[0].word(0));
        if (!take_prefix(in, format, has_value)) continue;
        call.give(1);
        if (format.peek() < 0) return Outcome::done;
        format.take();
        const char letter = take_specifier(format).letter;
        convert(in, letter == 's' ? 'c' : letter, {Kind(call[1].word(0)), {&call.result[1], call.result.width - 32}},
                0);
        return Outcome::done;
    }
    return call.give(0);
}

/// A string's atoi() and its relatives.
MACHINE_RARE Outcome parse(Machine& m, const Call& call) {
    const String string(m, call[0].word(0));
    Reader in(string, 0, string.length);
    skip_spaces(in);
    double real = 0;
    if (call[1].word(0) == 'f') return read_real(in, real), call.give(bits_of(real));
    return read_integer(in, char(call[1].word(0)), call.result, false), Outcome::done;
}

} // namespace replay::machine
