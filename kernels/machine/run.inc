// Runs threads, and with them one phase of a time step after another.
namespace replay::machine {

/// A thread while it runs.
struct Runner {
    Machine& m;
    u32 frame_address;
    u32* frame;
    u32 pc; ///< Of the next instruction.

    MACHINE Value at(u32 word, u32 width) const { return {frame + u64(word) * stride, width}; }
    MACHINE Value place_at(u32 word) const { return at(word, 32 * place_words); }
    MACHINE const Operand* operands(const Instruction& step) const {
        return m.table<Operand>(m.tables.operands) + step.b;
    }

    /// False if the image is damaged.
    MACHINE bool enter(u32 address, u32 next) {
        frame_address = address;
        pc = next;
        frame = next < m.tables.instruction_count ? m.run_of(address, function_at(m, next).frame_words) : nullptr;
        if (frame == nullptr) fail(m, Fault::damaged);
        return frame != nullptr;
    }

    MACHINE void save() const {
        const Record own = thread_at(m, m.thread);
        own[thread_word::frame] = frame_address;
        own[thread_word::pc] = pc;
    }

    /// Copies the operands to where there is room for `words`.
    MACHINE void pass(const Instruction& step, u32* to, u32 words) const {
        for (u32 index = 0, done = 0; index < step.c; ++index) {
            const Value value = at(operands(step)[index].at, operands(step)[index].width);
            for (u32 i = 0; i < value.words() && done < words; ++i) to[u64(done++) * stride] = value[i];
        }
    }
};

MACHINE bool count_turn(Machine& m) {
    if (++m.own(word::turns) <= most_turns) return true;
    fail(m, Fault::never_waits);
    return false;
}

enum class Next : u32 {
    step,
    other_thread,
    pause,    ///< The instruction is to be run again.
    see_logic ///< The call is over, and the thread goes on in the next.
};

MACHINE_RARE Next call_or_fork(Runner& r, const Instruction& step) {
    Machine& m = r.m;
    const Function& function = m.table<Function>(m.tables.functions)[step.a];
    if (!has_room(m, 0)) return Next::pause;
    const u32 address = new_frame(m, function);
    u32* const frame = m.run_of(address, function.frame_words);
    if (frame == nullptr || !count_turn(m)) return fail(m, Fault::damaged), Next::other_thread;
    r.pass(step, frame + frame_header_words * stride, function.frame_words - frame_header_words);
    if (step.code == Code::fork) {
        frame[stride] = no_caller;
        start_thread(m, address, function.first, step.to);
        return Next::step;
    }
    frame[0] = r.frame_address;
    frame[stride] = r.pc;
    r.frame_address = address;
    r.frame = frame;
    r.pc = function.first;
    return Next::step;
}

MACHINE_RARE Next give(Runner& r, const Instruction& step) {
    Machine& m = r.m;
    const Runner callee = r;
    const u32 back = r.frame[stride];
    if (back == no_caller) {
        if (!close_entry(m)) return Next::pause;
        r.pc = m.pc;
        r.save();
        end_thread(m, m.thread);
        return Next::other_thread;
    }
    if (!r.enter(r.frame[0], back)) return Next::other_thread;
    const Instruction* const call = m.table<Instruction>(m.tables.instructions) + back - 1;
    if (back == function_at(m, back).first || call->code != Code::call) return fail(m, Fault::damaged), Next::other_thread;
    callee.pass(step, r.frame + u64(call->to) * stride, words_of(call->width));
    release_frame(m, callee.frame_address, m.pc);
    return Next::step;
}

/// The instructions that suspend or end threads.
MACHINE_RARE Next schedule(Runner& r, const Instruction& step) {
    Machine& m = r.m;
    if (!close_entry(m) || !has_room(m, 0)) return Next::pause;
    if (step.code == Code::watch) {
        watch(m, step.a);
        // The next is nearly always the wait. No function ends with a watch.
        if ((&step)[1].code != Code::wait) return Next::step;
        m.pc = r.pc++;
        return r.save(), Next::other_thread;
    }
    r.save();
    switch (step.code) {
    case Code::watch_place: {
        const u32 number = place_of(r.place_at(step.a)).variable;
        if (number == in_box) watch(m, box_watch);
        if (number < m.tables.variable_count && m.variable(number).watch != none) watch(m, m.variable(number).watch);
        return Next::step;
    }
    case Code::delay:
        if (const u64 ticks = r.at(step.a, 64).low64()) {
            start_timer(m, m.thread, ticks);
        } else {
            const bool is_program = (m[m.thread + thread_word::flags] & in_program) != 0;
            enqueue(m, u32(is_program ? Region::reinactive : Region::inactive), m.thread);
        }
        break;
    case Code::yield: enqueue(m, step.a, m.thread); break;
    case Code::settle:
        if (m.has_changed) return Next::see_logic;
        return Next::step;
    case Code::join:
        if (step.a == 0 || m[m.thread + thread_word::children] == 0) return Next::step;
        if (step.a == none)
            m[m.thread + thread_word::flags] |= awaits_all;
        else
            m[m.thread + thread_word::awaited] = step.a;
        break;
    case Code::disable:
        for (u32 i = 0; i < step.c; ++i) disable(m, m.table<Scope>(m.tables.scopes)[step.b + i]);
        if (m.thread == 0) break;
        return r.enter(m[m.thread + thread_word::frame], m[m.thread + thread_word::pc]) ? Next::step : Next::other_thread;
    case Code::disable_fork: disable_fork(m); return Next::step;
    case Code::finish:
        ask_ending(m, Ending(step.a), Fault::none);
        if (Ending(step.a) == Ending::failure) return Next::step;
        m.has_failed = Ending(step.a) == Ending::halt;
        // IEEE 1800, 9.2.3: the final blocks that follow this one do not run.
        if ((m[m.own(word::running) + thread_word::flags] & is_final) != 0)
            while (!is_empty(m, u32(Region::postponed))) dequeue(m, u32(Region::postponed));
        break;
    default: break;
    }
    return Next::other_thread;
}

/// If the pieces are all of a text that the next instruction sends to one place, they go straight into the entry.
MACHINE_RARE Next format(Runner& r, const Instruction& step) {
    Machine& m = r.m;
    const Bundle& bundle = *bundle_of(m, m.pc);
    const Instruction& next = (&step)[1];
    const bool is_whole = text_length(m) == 0 && bundle.c <= most_entry_letters;
    const u32 descriptor = bundle.to == none ? 0 : r.at(bundle.to, 32)[0];
    const u32 file = is_whole ? writable_file(m, descriptor) : 0;
    if (file == 0 && (!is_whole || next.code != Code::print)) {
        if (!has_room(m, bundle.c / 2)) return Next::pause;
        return add_pieces(TextLetters{&m}, pieces_of(m, bundle), bundle.b, r.frame), Next::step;
    }
    if (file != 0 ? !begin_writing(m, descriptor, file, bundle.c) : !begin_entry(m)) return Next::pause;
    keep_letters(m, file != 0 ? m.tables.file_site : next.a, add_pieces(EntryLetters(m), pieces_of(m, bundle), bundle.b, r.frame));
    if (file == 0) send_entry(m, next.a, 0);
    ++r.pc;
    return Next::step;
}

/// Any instruction from Code::time on that is no jump.
MACHINE_RARE Next act(Runner& r, const Instruction& step) {
    Machine& m = r.m;
    switch (step.code) {
    case Code::time: r.at(step.to, 64).set(m.own64(word::now)); break;
    case Code::load: read(m, place_in(0, step.a, 0, step.width), r.at(step.to, step.width)); break;
    case Code::store: write(m, place_in(0, step.a, 0, step.width), r.at(step.b, step.width)); break;
    case Code::load_element: {
        const u32 element = element_for(m.variable(step.a), r.at(step.b, 32)[0], step.c);
        read(m, place_in(0, step.a, u64(element) * step.width, step.width), r.at(step.to, step.width));
        break;
    }
    case Code::format: return format(r, step);
    case Code::variable_place: {
        const PlacedVariable& variable = m.variable(step.a);
        set_place(r.place_at(step.to), {0, step.a, 0, 0, i64(u64(variable.count) * variable.width)});
        break;
    }
    case Code::frame_place:
        set_place(r.place_at(step.to), place_in(r.frame_address, none, 32 * u64(step.a), step.width));
        break;
    case Code::box_place: set_place(r.place_at(step.to), place_in(r.at(step.a, 32)[0], in_box, 0, step.width)); break;
    case Code::new_box:
        if (!prepare(m, words_of(step.width))) return Next::pause;
        r.at(step.to, 32)[0] = allocate(m, words_of(step.width), BlockKind::scanned);
        break;
    case Code::narrow: {
        Place place = place_of(r.place_at(step.to));
        narrow(place, *m.table<Select>(m.tables.constants + step.b), step.a == none ? 0 : i64(r.at(step.a, 64).low64()));
        set_place(r.place_at(step.to), place);
        break;
    }
    case Code::read: read(m, place_of(r.place_at(step.a)), r.at(step.to, step.width)); break;
    case Code::write:
    case Code::defer:
        // An element of one bit may take a byte, and lie across two pages.
        if (!has_room(m, step.width / 4)) return Next::pause;
        if (step.code == Code::write)
            write(m, place_of(r.place_at(step.a)), r.at(step.b, step.width));
        else
            defer(m, place_of(r.place_at(step.a)), r.at(step.b, step.width), step.c == none ? 0 : r.at(step.c, 64).low64());
        break;
    case Code::clear:
        if (step.b == 0) return clear(m, step.a) ? Next::step : Next::pause;
        if (!has_room(m, 0)) return Next::pause;
        defer(m, place_in(0, step.a, 0, 0), Value{nullptr, 0}, 0);
        break;
    case Code::call:
    case Code::fork: return call_or_fork(r, step);
    case Code::give: return give(r, step);
    case Code::builtin: {
        const Call call{Builtin(step.a), r.at(step.to, step.width), r.frame, r.operands(step), step.c};
        r.save();
        return run_builtin(m, call) == Outcome::done ? Next::step : Next::pause;
    }
    case Code::print:
        if (!send_text(m, step.a, 0)) return Next::pause;
        clear_text(m);
        break;
    default: return schedule(r, step);
    }
    return Next::step;
}

/// Until it waits or ends. False if the call of the machine must end first.
MACHINE_RARE bool run_thread(Machine& m, u32 thread) {
    Runner r{m, 0, nullptr, 0};
    m.thread = thread;
    m.own(word::running) = thread;
    const Record own = thread_at(m, thread);
    Next next = r.enter(own[thread_word::frame], own[thread_word::pc]) ? Next::step : Next::other_thread;
    while (next == Next::step && !m.has_failed) {
        m.pc = run_bundles(m, r.frame, r.pc);
        r.pc = m.pc + 1;
        const Instruction& step = m.table<Instruction>(m.tables.instructions)[m.pc];
        if (step.code >= Code::jump && step.code <= Code::jump_unless)
            fail(m, Fault::never_waits);
        else
            next = step.code >= Code::watch && step.code <= Code::yield ? schedule(r, step) : act(r, step);
    }
    if (m.has_failed) close_entry(m);
    if (next == Next::pause) {
        --r.pc;
        r.save();
    }
    if (next == Next::pause || next == Next::see_logic) return false;
    m.own(word::running) = 0;
    return true;
}

MACHINE bool has_stopped(Machine& m) { return m.own(word::ending) > u32(Ending::halt) || m.own(word::status) != 0; }

/// False if the call of the machine must end first.
MACHINE_RARE bool run_queue(Machine& m, Region region) {
    while (!is_empty(m, u32(region)) && !has_stopped(m)) {
        const u32 thread = dequeue(m, u32(region));
        const Record own = thread_at(m, thread);
        m.pc = own[thread_word::pc] - 1;
        if ((own[thread_word::flags] & is_dead) != 0)
            release(m, thread);
        else if (count_turn(m) && !run_thread(m, thread))
            return false;
    }
    return true;
}

MACHINE void move_queue(Machine& m, Region from, Region to) {
    while (!is_empty(m, u32(from)) && !m.has_failed) enqueue(m, u32(to), dequeue(m, u32(from)));
}

MACHINE bool has_run_dry(Machine& m) { return m.tables.runs_dry != 0 && m.own(word::timers + 1) == 0; }

MACHINE Phase next_phase(Machine& m) {
    constexpr u32 failed = 2; // Status::failed
    if (m.own(word::ending) > u32(Ending::halt)) m.own(word::status) = failed;
    if (m.own(word::status) != 0) return Phase::idle;
    if (m.own(word::running) != 0 || !is_empty(m, u32(Region::active))) return Phase::active;
    if (!is_empty(m, u32(Region::inactive))) return Phase::inactive;
    if (!is_empty(m, assignment_queue)) return Phase::commit;
    for (u32 queue = u32(Region::observed); queue < regions + 2; ++queue)
        if (!is_empty(m, queue)) return Phase::late;
    return m.own(word::ending) != 0 || has_run_dry(m) ? Phase::late : Phase::idle;
}

/// The time step is over but for its ending: final blocks start, or else the instance ends.
MACHINE_RARE void conclude(Machine& m) {
    if (m.own(word::ending) == 0) ask_ending(m, Ending::finish, Fault::no_events);
    const Ending ending = Ending(m.own(word::ending) - 1);
    if (ending >= Ending::failure || m.own(word::finals) == 0) {
        m.own(word::status) = least(u32(ending), u32(Ending::failure));
        if (ending == Ending::finals) m.own(word::ending) = m.own(word::cause) = 0;
    }
    for (u32& finals = m.own(word::finals); finals != 0 && ending < Ending::failure;) {
        const u32 thread = finals;
        finals = m[thread + thread_word::next];
        m[thread + thread_word::next] = 0;
        enqueue(m, u32(Region::postponed), thread);
    }
}

/// The first of the regions after the nonblocking assignments that has work.
MACHINE bool run_late(Machine& m) {
    if (!is_empty(m, u32(Region::observed))) return run_queue(m, Region::observed);
    if (is_empty(m, u32(Region::reactive))) move_queue(m, Region::reinactive, Region::reactive);
    if (!is_empty(m, u32(Region::reactive))) return run_queue(m, Region::reactive);
    if (!is_empty(m, assignment_queue + 1)) return commit(m, assignment_queue + 1);
    if (!is_empty(m, u32(Region::postponed))) return run_queue(m, Region::postponed);
    conclude(m);
    return true;
}

MACHINE void begin_call(Machine& m) {
    for (u32 first = 0; first < m.tables.sense_count; first += 32) {
        const u32 fired = m.own(word::senses + first / 32);
        m.own(word::senses + first / 32) = 0;
        for (u32 bit = 0; bit < 32 && fired >> bit != 0 && first + bit < m.tables.sense_count; ++bit)
            if ((fired >> bit & 1) != 0) fire(m, m.words[m.tables.senses + first + bit]);
    }
}

/// Does what word::request asks for, and goes on for as long as logic has no part in it. False if it has paused, and
/// must be called again with the request that it has left.
MACHINE_RARE bool serve(Machine& m) {
    u32& request = m.own(word::request);
    request &= ~(needs_host | needs_room);
    if (!has_room(m, 0)) return false;
    // After a pause it does not know what it had changed.
    m.has_changed = (request & has_begun) != 0;
    bool is_new = !m.has_changed;
    if (is_new) begin_call(m);
    for (;; is_new = true) {
        const Phase phase = Phase(request & phase_mask);
        request |= has_begun;
        const u64 moment = m.tables.has_own_time != 0 ? m.image[0] : m.own64(word::now); // That word counts cycles.
        if (m.own64(word::counted_at) != moment) m.own(word::turns) = 0;
        m.set_own64(word::counted_at, moment);
        if (is_new && phase == Phase::active) take_due_timers(m);
        if (is_new && phase == Phase::inactive) move_queue(m, Region::inactive, Region::active);
        bool is_done = m.own(word::running) == 0 || has_stopped(m) || run_thread(m, m.own(word::running));
        if (is_done && phase == Phase::commit) is_done = commit(m, assignment_queue);
        if (is_done && phase == Phase::late && is_new) is_done = run_late(m);
        if (is_done && phase <= Phase::inactive) is_done = run_queue(m, Region::active);
        if (!is_done && (m.is_full || (request & (needs_host | needs_room)) != 0)) return false;

        Phase next = next_phase(m);
        m.own(word::wants) = u32(next);
        if (m.has_changed || (request & logic_is_busy) != 0 || m.own(word::status) != 0) break;
        if (next == Phase::idle) {
            if (m.own64(word::timer) >= m.own64(word::horizon)) break;
            m.set_own64(word::now, m.own64(word::timer));
            next = Phase::active;
        }
        request = u32(next);
    }
    request = 0;
    m.set_own64(word::horizon, 0);
    return true;
}

} // namespace replay::machine
