// The builtins that add to the text, and the library's warnings.
namespace replay::machine {

/// No specifier pads to more.
constexpr u32 most_columns = 0xffff;
/// The digits of the largest double, and more.
constexpr u32 longest_real = 400;

/// The letters of a value, as a Source.
struct ValueLetters {
    Value value;
    u32 left;

    MACHINE int peek() const { return left == 0 ? -1 : int(value.bits(8 * (left - 1)) & 0xff); }
    MACHINE void take() { --left; }
};

MACHINE Specifier bounded(Specifier specifier) {
    if (specifier.width != none) specifier.width = least(specifier.width, most_columns);
    if (specifier.decimals != none) specifier.decimals = least(specifier.decimals, most_columns);
    return specifier;
}

MACHINE Specifier specifier_in(const Value& bytes) {
    ValueLetters letters{bytes, most(bytes.width / 8, 1u) - 1};
    return bounded(take_specifier(letters));
}

/// A number as a Value, in words of the machine.
struct Scratch {
    Value value;

    MACHINE Scratch(Machine& m, u64 number) : value{&m.own(library_word::scratch), 64} { value.set(number); }
    MACHINE ~Scratch() { value.set(0); }
};

struct TimeFormat {
    u32 unit;
    u32 decimals;
    u32 columns;
    u32 suffix;
};

/// As $timeformat has left it, with other columns unless those are `none`.
MACHINE TimeFormat time_format(Machine& m, u32 columns) {
    const u32 unit = m.own(library_word::time_unit);
    if (columns == none) columns = unit == 0 ? 20 : m.own(library_word::time_columns);
    return {unit == 0 ? m.tables.precision : unit - 1, least(m.own(library_word::time_decimals), most_columns),
            least(columns, most_columns), m.own(library_word::time_suffix)};
}

MACHINE_RARE void put_real(Machine& m, const Specifier& specifier, double value) {
    Text text{m};
    const u32 start = text.size();
    write_real(value, specifier.letter, specifier.decimals == none ? 6 : specifier.decimals, text);
    for (u32 at = start; specifier.is_capital && at < text.size(); ++at) text.set(at, char(in_case(u32(text.at(at)), true)));
    if (specifier.zero && !specifier.left && specifier.columns() > 0 && reals::magnitude(value) < reals::infinity()) {
        const u32 sign = reals::is_negative(value) ? 1 : 0;
        pad(text, start + sign, specifier.columns() - sign, false, '0');
    }
    pad(text, start, specifier.columns(), specifier.left);
}

MACHINE_RARE void put_time(Machine& m, const TimeFormat& format, Kind kind, const Value& value, u32 unit) {
    Text text{m};
    const u32 start = text.size();
    const i32 exponent = i32(least(unit, 32u)) - i32(least(format.unit, 32u));
    if (kind == Kind::real) {
        put_real(m, {false, false, none, format.decimals, 'f'}, times_ten_to(real_in(value), exponent));
    } else {
        const Magnitude<Value> magnitude(value, kind == Kind::signed_bits);
        u64 number = magnitude.word(0) | u64(magnitude.word(1)) << 32;
        i32 shift = exponent + i32(format.decimals);
        for (; shift < 0; ++shift) number = number / 10 + (shift == -1 && number % 10 >= 5 ? 1 : 0);
        for (; format.decimals == 0 && shift > 0 && number <= ~u64(0) / 10; --shift) number *= 10;
        if (const Piece piece = piece_for({false, false, format.columns, format.decimals, 'd'}, 64, false);
            piece.base != 0 && shift == 0 && format.suffix == 0 && !magnitude.is_negative) {
            TextLetters letters{&m};
            return add_decimal(letters, piece, number);
        }
        if (magnitude.is_negative) put(m, '-');
        write_decimal(text, {false, false, 0, format.decimals, 'd'}, Scratch(m, number).value, false, u32(shift));
    }
    put(m, String(m, format.suffix));
    pad(text, start, format.columns, false);
}

/// Any value by any specifier. `unit` is that of a time.
MACHINE_RARE void put_any(Machine& m, Specifier specifier, Kind kind, const Value& value, u32 unit) {
    Text text{m};
    const char letter = specifier.letter;
    if (kind == Kind::string) {
        const String string(m, value.word(0));
        const u32 start = text.size();
        for (u32 i = 0; (letter == 'h' || letter == 'b') && i < string.length && !m.has_failed; ++i) {
            u32 byte = string[i];
            write_value(text, {false, false, none, none, letter}, Value{&byte, 8}, false);
        }
        if (letter != 'h' && letter != 'b') put(m, string);
        return pad(text, start, specifier.columns(), specifier.left);
    }
    if (letter == 't') return put_time(m, time_format(m, specifier.width), kind, value, unit);
    if (letter == 'e' || letter == 'f' || letter == 'g')
        return put_real(m, specifier, kind == Kind::real ? real_in(value) : to_real(value, kind == Kind::signed_bits));
    if (letter == 'u' || letter == 'z') {
        // Whole words, the least significant byte first. With four states, a word of unknown bits follows each.
        for (u32 i = 0; i < value.words(); ++i)
            for (u32 byte = 0; byte < (letter == 'u' ? 4u : 8u); ++byte) put(m, char(u64(value[i]) >> 8 * byte));
        return;
    }
    specifier.decimals = none;
    if (letter == 'p') specifier.width = specifier.columns();
    if (kind != Kind::real) return write_value(text, specifier, value, kind == Kind::signed_bits);
    if (letter == 'p') return put_real(m, {specifier.left, false, specifier.width, none, 'g'}, real_in(value));
    if (letter == 'd')
        return put_real(m, {specifier.left, specifier.zero, specifier.width, 0, 'f'},
                        reals::nearest(real_in(value)) + 0);
    const Scratch whole(m, 0);
    set_rounded(whole.value, real_in(value));
    write_value(text, specifier, whole.value, true);
}

/// No fewer than put_any() adds.
MACHINE u64 letters_for(Machine& m, const Specifier& specifier, Kind kind, const Value& value) {
    const TimeFormat time = time_format(m, none);
    return u64(value.width) + longest_real + specifier.columns() + (specifier.decimals + 1) + time.columns +
           time.decimals + String(m, time.suffix).length +
           (kind == Kind::string ? 8 * u64(String(m, value.word(0)).length) : 0);
}

/// With `is_dry` it only counts. Returns no fewer than the letters that it adds.
MACHINE_RARE u64 put_format(Machine& m, const Call& call, bool is_dry) {
    String format(m, call[0].word(0));
    u64 letters = format.length;
    const auto put_value = [&](const Specifier& specifier, Kind kind, const Value& value) {
        letters += letters_for(m, specifier, kind, value);
        if (!is_dry) put_any(m, specifier, kind, value, call[2].word(0));
    };
    u32 next = 3;
    while (format.peek() >= 0) {
        const u32 start = format.position;
        format.take();
        const Specifier specifier =
            format[start] == '%' ? bounded(take_specifier(format)) : Specifier{false, false, none, none, 0};
        if (specifier.letter == 'm') {
            put_value(specifier, Kind::string, call[1]);
        } else if (specifier.letter >= 'a' && specifier.letter <= 'z' && next < call.count) {
            put_value(specifier, Kind(call[next].word(0)), call[next + 1]);
            next += 2;
        } else if (!is_dry) {
            put(m, format, specifier.letter == '%' ? format.position - 1 : start, format.position);
        }
    }
    for (; next < call.count; next += 2) {
        const Kind kind = Kind(call[next].word(0));
        put_value({false, false, none, none, kind == Kind::real ? 'g' : 'd'}, kind, call[next + 1]);
    }
    return letters;
}

MACHINE_RARE Outcome set_time_format(Machine& m, const Call& call) {
    if (!prepare_text(m, call[4].width / 8)) return Outcome::paused;
    constexpr i32 seconds = 15;
    const bool is_string = Kind(call[3].word(0)) == Kind::string;
    if (!is_string) put_letters(m, call[4]);
    m.own(library_word::time_suffix) = is_string ? call[4].word(0) : take_string(m);
    m.own(library_word::time_unit) =
        call.count == 0 ? 0 : u32(least(most(i32(call[0].word(0)), -seconds), 2) + seconds + 1);
    m.own(library_word::time_decimals) = u32(most(i32(call[1].word(0)), 0));
    m.own(library_word::time_columns) = u32(most(i32(call[2].word(0)), 0));
    return Outcome::done;
}

/// The builtins whose names start with `put`, and Builtin::take_bits.
MACHINE_RARE Outcome print_builtin(Machine& m, const Call& call) {
    const Builtin builtin = call.builtin;
    const Value value = call[0];
    if (builtin == Builtin::take_bits) {
        call.result.set(0);
        for (u32 i = 0, length = text_length(m); i < length && 8 * u64(i) < call.result.width; ++i)
            call.result.set_bits(8 * i, least(8u, call.result.width - 8 * i), text_letter(m, length - 1 - i));
        return clear_text(m), Outcome::done;
    }
    if (builtin == Builtin::put_format) {
        if (!has_room(m, put_format(m, call, true) / 2)) return Outcome::paused;
        return put_format(m, call, false), Outcome::done;
    }
    if (builtin == Builtin::put_text) {
        if (!has_room(m, 2 * u64(value.words()))) return Outcome::paused;
        for (u32 bit = value.width / 8 * 8; bit > 0; bit -= 8) put(m, char(value.bits(bit - 8)));
        return Outcome::done;
    }
    const auto time_in = [&](u32 at) {
        return bounded({false, false, at < call.count ? call[at].word(0) : none, none, 't'});
    };
    Kind kind = call[1].word(0) != 0 ? Kind::signed_bits : Kind::bits;
    Specifier specifier;
    u32 unit = call[1].word(0);
    switch (builtin) {
    case Builtin::put_value: specifier = specifier_in(call[2]); break;
    case Builtin::put_time: specifier = time_in(3), unit = call[2].word(0); break;
    case Builtin::put_real_time: specifier = time_in(2), kind = Kind::real; break;
    case Builtin::put_fixed: specifier = bounded({false, false, call[4].word(0), call[3].word(0) % none, 't'}); break;
    default: specifier = specifier_in(call[1]), kind = builtin == Builtin::put_real ? Kind::real : Kind::string;
    }
    if (!has_room(m, letters_for(m, specifier, kind, value) / 2)) return Outcome::paused;
    if (builtin == Builtin::put_fixed)
        put_time(m, {call[2].word(0), specifier.decimals, specifier.columns(), 0}, Kind::bits, value, unit);
    else
        put_any(m, specifier, kind, value, unit);
    return Outcome::done;
}

enum class Warning : u32 { absent, plain, fatal };

/// Sends the text as a warning, tagged with the instruction. If this pauses, run_builtin() calls it again in place of the builtin.
MACHINE_RARE Outcome warn(Machine& m, Warning warning) {
    m.own(library_word::warning) = u32(warning);
    if (!send_text(m, m.tables.warning_site, m.pc)) return Outcome::paused;
    m.own(library_word::warning) = 0;
    clear_text(m);
    if (warning == Warning::fatal) fail(m, Fault::library);
    return Outcome::done;
}

} // namespace replay::machine
