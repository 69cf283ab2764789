// Picks the builtin to run.
namespace replay::machine {

/// As an instance starts, on the host. The text holds its plusargs, each with a zero after it.
MACHINE void start_library(Machine& m) { m.own(library_word::plusargs) = take_string(m); }

MACHINE Outcome step_into(Machine& m, const Call& call) {
    const Place whole = place_of(call[0]);
    const u32 width = call[2].word(0);
    if (call.builtin == Builtin::element) {
        List list(m, read_word(m, whole), width);
        if (call.count > 4 && !pin_element(list, call[1].low64())) return Outcome::paused;
        set_place(call.result, element_place(list, whole.variable, call[1].low64()));
        return Outcome::done;
    }
    const bool is_written = call[3].word(0) != 0;
    if (is_written && !prepare(m, entry_room(call[1].width, width))) return Outcome::paused;
    set_place(call.result, entry_place(m, whole, call[1], Kind(call[4].word(0)), width, is_written));
    return Outcome::done;
}

/// The machine has only the values of its arguments.
MACHINE_RARE bool asks_for_strength(String format) {
    while (format.peek() >= 0) {
        const bool is_specifier = format.peek() == '%';
        format.take();
        if (is_specifier && take_specifier(format).letter == 'v') return true;
    }
    return false;
}

MACHINE_APART Outcome run_builtin(Machine& m, const Call& call) {
    if (const u32 warning = m.own(library_word::warning)) return warn(m, Warning(warning));
    const Builtin builtin = call.builtin;
    if (builtin <= Builtin::take_bits) return print_builtin(m, call);
    if (builtin <= Builtin::entry) return step_into(m, call);
    if (builtin == Builtin::put_format && asks_for_strength(String(m, call[0].word(0)))) {
        if (!prepare_text(m, 0)) return Outcome::paused;
        return clear_text(m), put(m, "%v needs a format that is a literal\n"), warn(m, Warning::fatal);
    }
    if (builtin <= Builtin::put_format) return print_builtin(m, call);
    if (builtin == Builtin::set_time_format) return set_time_format(m, call);
    if (builtin <= Builtin::compare) return string_builtin(m, call);
    if (builtin == Builtin::parse) return parse(m, call);
    if (builtin <= Builtin::distribution) return number_builtin(m, call);
    if (builtin == Builtin::size) return call.give(call[0].word(0) == 0 ? 0 : m[call[0].word(0)]);
    if (builtin == Builtin::copy) return derive_list(m, call);
    if (builtin <= Builtin::reverse) return change_list(m, call);
    if (builtin <= Builtin::list_of) return derive_list(m, call);
    if (builtin <= Builtin::set_default) return entries_builtin(m, call);
    if (builtin != Builtin::write_file && !close_entry(m)) return Outcome::paused;
    if (builtin == Builtin::scan) return read_builtin(m, call);
    if (builtin <= Builtin::value_plusarg) return plusarg_builtin(m, call);
    if (builtin <= Builtin::seek) return file_builtin(m, call);
    if (builtin <= Builtin::read_bytes) return read_builtin(m, call);
    if (builtin <= Builtin::load_entries) return load_memory(m, call);
    if (builtin <= Builtin::host_receive_string) return host_builtin(m, call);
    return fail(m, Fault::damaged), Outcome::done;
}

} // namespace replay::machine
