// Threads, and all that they wait in: the queues of a time step, timers, and the lists of watches.
namespace replay::machine {

/// The words of a thread. A nonblocking assignment starts with the same three.
namespace thread_word {
constexpr u32 next = 0; ///< In a queue.
constexpr u32 flags = 1;
constexpr u32 timer = 2; ///< One more than its position among the timers, or 0.
constexpr u32 frame = 3;
constexpr u32 pc = 4;
constexpr u32 watching = 5;
constexpr u32 parent = 6;
constexpr u32 born_in = 7; ///< The parent's group.
constexpr u32 born_at = 8; ///< The instruction that forked it.
constexpr u32 group = 9;   ///< Counts its fork statements.
constexpr u32 awaited = 10; ///< Children that a join still waits for.
constexpr u32 children = 11;
constexpr u32 older = 12; ///< In the list of all threads.
constexpr u32 newer = 13;
constexpr u32 count = 14;
} // namespace thread_word

/// Beside the ForkFlags that last.
enum ThreadFlags : u32 {
    is_queued = 1,
    is_dead = 2,
    is_assignment = 4,
    awaits_all = 256,
    is_adopted = 512, ///< Its own parent has ended.
    is_doomed = 1024,
};

/// The lists of nonblocking assignments follow the regions: those of modules, and those of programs.
constexpr u32 assignment_queue = regions;

MACHINE bool is_empty(Machine& m, u32 queue) { return m.own(word::queues + 2 * queue) == 0; }

/// The words that threads and nonblocking assignments have in common.
MACHINE Record item_at(Machine& m, u32 item) { return record_at<thread_word::timer + 1>(m, item); }
MACHINE Record thread_at(Machine& m, u32 thread) { return record_at<thread_word::count>(m, thread); }

MACHINE void enqueue(Machine& m, u32 queue, u32 item) {
    const u32 last = m.own(word::queues + 2 * queue + 1);
    (is_empty(m, queue) ? m.own(word::queues + 2 * queue) : item_at(m, last)[thread_word::next]) = item;
    m.own(word::queues + 2 * queue + 1) = item;
    item_at(m, item)[thread_word::flags] |= is_queued;
}

MACHINE u32 dequeue(Machine& m, u32 queue) {
    const u32 item = m.own(word::queues + 2 * queue);
    const Record own = item_at(m, item);
    if ((m.own(word::queues + 2 * queue) = own[thread_word::next]) == 0) m.own(word::queues + 2 * queue + 1) = 0;
    own[thread_word::next] = 0;
    own[thread_word::flags] &= ~is_queued;
    return item;
}

// Timers are a binary heap. Each is its time, a serial number that keeps equal times in order, and its item.

struct Timer {
    u64 time;
    u32 serial;
    u32 item;

    MACHINE bool operator<(const Timer& other) const {
        return time != other.time ? time < other.time : i32(serial - other.serial) < 0;
    }
};

/// The words that their block starts with, so that no timer lies across two pages.
constexpr u32 timers_offset = 3;

MACHINE Record timer_words(Machine& m, u32 position) {
    return record_at<4>(m, m.own(word::timers) + timers_offset + 4 * position);
}

MACHINE Timer timer_at(Machine& m, u32 position) {
    const Record own = timer_words(m, position);
    return {own[0] | u64(own[1]) << 32, own[2], own[3]};
}

MACHINE void put_timer(Machine& m, u32 position, const Timer& timer) {
    const Record own = timer_words(m, position);
    own[0] = u32(timer.time);
    own[1] = u32(timer.time >> 32);
    own[2] = timer.serial;
    own[3] = timer.item;
    if (timer.item != 0) item_at(m, timer.item)[thread_word::timer] = position + 1;
}

/// Puts a timer in the hole at `position`, or wherever it belongs from there.
MACHINE_RARE void sift(Machine& m, u32 position, const Timer& timer) {
    const u32 count = least(m.own(word::timers + 1), heap_limit);
    for (; position != 0 && timer < timer_at(m, (position - 1) / 2); position = (position - 1) / 2)
        put_timer(m, position, timer_at(m, (position - 1) / 2));
    for (u32 child = 2 * position + 1; child < count; child = 2 * position + 1) {
        if (child + 1 < count && timer_at(m, child + 1) < timer_at(m, child)) ++child;
        if (!(timer_at(m, child) < timer)) break;
        put_timer(m, position, timer_at(m, child));
        position = child;
    }
    put_timer(m, position, timer);
}

MACHINE void note_first_timer(Machine& m) {
    m.set_own64(word::timer, m.own(word::timers + 1) == 0 ? ~u64(0) : timer_at(m, 0).time);
}

/// One beyond the end of time never fires.
MACHINE_RARE void start_timer(Machine& m, u32 item, u64 ticks) {
    const u64 now = m.own64(word::now);
    if (ticks >= ~now) return;
    const u32 count = m.own(word::timers + 1);
    if (m.own(word::timers) == 0 || timers_offset + 4 * (u64(count) + 1) > block_words(m, m.own(word::timers)))
        m.own(word::timers) = enlarged(m, m.own(word::timers), timers_offset + 8 * u64(count) + 28, BlockKind::scanned);
    m.own(word::timers + 1) = count + 1;
    sift(m, count, {now + ticks, m.own(word::timers + 2)++, item});
    note_first_timer(m);
}

MACHINE_RARE void remove_timer(Machine& m, u32 position) {
    if (position >= m.own(word::timers + 1)) return;
    const u32 item = timer_at(m, position).item;
    const u32 last = --m.own(word::timers + 1);
    const Timer moved = timer_at(m, last);
    put_timer(m, last, {0, 0, 0});
    if (position != last) sift(m, position, moved);
    item_at(m, item)[thread_word::timer] = 0;
    note_first_timer(m);
}

// The threads that wait for a watch form a ring of links, the oldest first.

namespace link_word {
constexpr u32 next = 0;
constexpr u32 previous = 1;
constexpr u32 head = 2; ///< The address of the word that leads to the ring.
constexpr u32 thread = 3;
constexpr u32 sibling = 4; ///< The thread's next link.
constexpr u32 count = 5;
} // namespace link_word

MACHINE Record link_at(Machine& m, u32 link) { return record_at<link_word::count>(m, link); }

MACHINE_RARE void watch(Machine& m, u32 number) {
    const u32 link = allocate(m, link_word::count, BlockKind::scanned);
    const u32 head = m.tables.watches + number;
    const u32 first = m.own(head) != 0 ? m.own(head) : m.own(head) = link;
    const u32 last = first == link ? link : link_at(m, first)[link_word::previous];
    const Record own = link_at(m, link);
    own[link_word::next] = first;
    own[link_word::previous] = last;
    link_at(m, first)[link_word::previous] = link;
    link_at(m, last)[link_word::next] = link;
    own[link_word::head] = head;
    own[link_word::thread] = m.thread;
    u32& watching = thread_at(m, m.thread)[thread_word::watching];
    own[link_word::sibling] = watching;
    watching = link;
}

MACHINE_RARE void stop_watching(Machine& m, u32 link) {
    while (link != 0 && !m.has_failed) {
        const Record own = link_at(m, link);
        const u32 next = own[link_word::next];
        const u32 previous = own[link_word::previous];
        const u32 sibling = own[link_word::sibling];
        link_at(m, previous)[link_word::next] = next;
        link_at(m, next)[link_word::previous] = previous;
        if (u32& head = m[own[link_word::head]]; head == link) head = next == link ? 0 : next;
        release_record<link_word::count>(m, link);
        link = sibling;
    }
}

/// Takes a thread out of all that it waits for.
MACHINE void stop_waiting(Machine& m, const Record& thread) {
    if (const u32 link = thread[thread_word::watching]) stop_watching(m, link);
    thread[thread_word::watching] = 0;
    if (const u32 timer = thread[thread_word::timer]) remove_timer(m, timer - 1);
    thread[thread_word::awaited] = 0;
    thread[thread_word::flags] &= ~awaits_all;
}

MACHINE_RARE void wake(Machine& m, u32 thread) {
    const Record own = thread_at(m, thread);
    stop_waiting(m, own);
    const u32 flags = own[thread_word::flags];
    if ((flags & is_queued) == 0) enqueue(m, u32((flags & in_program) != 0 ? Region::reactive : Region::active), thread);
}

MACHINE void fire(Machine& m, u32 number) {
    for (const u32& head = m.own(m.tables.watches + number); head != 0;) {
        const u32 link = head;
        wake(m, link_at(m, link)[link_word::thread]);
        if (head == link) return fail(m, Fault::damaged);
    }
}

MACHINE_RARE void take_due_timers(Machine& m) {
    note_first_timer(m);
    while (m.own(word::timers + 1) != 0 && m.own64(word::timer) <= m.own64(word::now) && !m.has_failed) {
        const u32 item = timer_at(m, 0).item;
        remove_timer(m, 0);
        const u32 flags = item_at(m, item)[thread_word::flags];
        if ((flags & is_assignment) != 0)
            enqueue(m, assignment_queue + ((flags & in_program) != 0 ? 1 : 0), item);
        else
            wake(m, item);
    }
}

MACHINE const Function& function_at(Machine& m, u32 pc) {
    return m.table<Function>(m.tables.functions)[m.words[m.tables.function_of + pc]];
}

/// The return address of a thread's first frame.
constexpr u32 no_caller = none;

MACHINE u32 new_frame(Machine& m, const Function& function) {
    if (function.fixed_frame == 0) return allocate(m, function.frame_words, BlockKind::scanned);
    if (m.own(function.fixed_frame + 1) == 0) return function.fixed_frame;
    return fail(m, Fault::large_frame), no_block;
}

/// `pc` is any instruction of its function.
MACHINE void release_frame(Machine& m, u32 frame, u32 pc) {
    const Function& function = function_at(m, pc);
    if (function.fixed_frame == 0) return release(m, frame);
    for (u32 i = 0; i < function.frame_words; ++i) m.own(function.fixed_frame + i) = 0;
}

/// Leaves the frames of a thread that lie within `kept`, which may be 0.
MACHINE_RARE void unwind(Machine& m, u32 thread, u32 kept) {
    u32 pc = m[thread + thread_word::pc];
    for (u32 frame = m[thread + thread_word::frame]; frame != kept && frame != 0 && pc < m.tables.instruction_count;) {
        const u32 caller = m[frame];
        const u32 back = m[frame + 1];
        release_frame(m, frame, pc);
        frame = caller;
        pc = back;
    }
    m[thread + thread_word::frame] = kept;
}

MACHINE_RARE void start_thread(Machine& m, u32 frame, u32 pc, u32 flags) {
    const u32 thread = allocate(m, thread_word::count, BlockKind::scanned);
    const u32 parent = (flags & detached) != 0 ? 0 : m.thread;
    const Record own = thread_at(m, thread);
    own[thread_word::frame] = frame;
    own[thread_word::pc] = pc;
    own[thread_word::born_at] = m.pc;
    if (parent != 0) {
        const Record above = thread_at(m, parent);
        if ((flags & starts_group) != 0) ++above[thread_word::group];
        own[thread_word::parent] = parent;
        own[thread_word::born_in] = above[thread_word::group];
        ++above[thread_word::children];
        flags |= above[thread_word::flags] & in_program;
    }
    own[thread_word::flags] = flags & (in_program | ends_program | is_final);
    if ((flags & ends_program) != 0) ++m.own(word::programs);
    if ((flags & is_final) != 0) {
        own[thread_word::next] = m.own(word::finals);
        m.own(word::finals) = thread;
    } else {
        const Region region = Region((flags & region_mask) % regions);
        enqueue(m, u32(region == Region::active && (flags & in_program) != 0 ? Region::reactive : region), thread);
    }
    own[thread_word::older] = m.own(word::threads);
    if (m.own(word::threads) != 0) m[m.own(word::threads) + thread_word::newer] = thread;
    m.own(word::threads) = thread;
}

/// The first that is asked for stays, unless a worse one follows.
MACHINE void ask_ending(Machine& m, Ending ending, Fault fault) {
    if (m.own(word::ending) > u32(ending)) return;
    if (m.own(word::ending) <= u32(Ending::failure))
        m.own(word::cause) = machine_cause | u32(fault) << fault_shift | (fault == Fault::none ? m.pc % most_instructions : 0);
    m.own(word::ending) = u32(ending) + 1;
}

MACHINE_RARE void end_thread(Machine& m, u32 thread) {
    stop_waiting(m, thread_at(m, thread));
    unwind(m, thread, 0);
    const u32 flags = m[thread + thread_word::flags];
    const u32 parent = m[thread + thread_word::parent];
    const u32 older = m[thread + thread_word::older];
    const u32 newer = m[thread + thread_word::newer];
    // Its descendants are all newer. `disable fork` in an ancestor must still find them.
    for (u32 other = newer; other != 0 && m[thread + thread_word::group] != 0; other = m[other + thread_word::newer]) {
        if (m[other + thread_word::parent] != thread) continue;
        m[other + thread_word::parent] = parent;
        m[other + thread_word::flags] |= is_adopted;
    }
    (newer != 0 ? m[newer + thread_word::older] : m.own(word::threads)) = older;
    if (older != 0) m[older + thread_word::newer] = newer;
    if (parent != 0 && (flags & is_adopted) == 0) {
        const bool is_last = --m[parent + thread_word::children] == 0;
        const u32 group = m[parent + thread_word::group];
        const bool is_awaited = m[thread + thread_word::born_in] == group && m[parent + thread_word::awaited] != 0;
        if ((is_awaited && --m[parent + thread_word::awaited] == 0) ||
            (is_last && (m[parent + thread_word::flags] & awaits_all) != 0))
            wake(m, parent);
    }
    if ((flags & ends_program) != 0 && --m.own(word::programs) == 0)
        ask_ending(m, Ending::finish, Fault::programs_ended);
    if (thread == m.thread) m.thread = 0;
    if ((flags & is_queued) != 0)
        m[thread + thread_word::flags] = is_queued | is_dead;
    else
        release(m, thread);
}

/// Ends the threads that are marked, and their descendants. `oldest` is no newer than any of them.
MACHINE_RARE void end_doomed(Machine& m, u32 oldest) {
    for (u32 thread = oldest; thread != 0; thread = m[thread + thread_word::newer]) {
        const u32 parent = m[thread + thread_word::parent];
        if (parent != 0 && (m[parent + thread_word::flags] & is_doomed) != 0) m[thread + thread_word::flags] |= is_doomed;
    }
    for (u32 thread = m.own(word::threads), older = 0; thread != 0; thread = older) {
        older = thread == oldest ? 0 : m[thread + thread_word::older];
        if ((m[thread + thread_word::flags] & is_doomed) != 0) end_thread(m, thread);
    }
}

MACHINE_RARE void disable_fork(Machine& m) {
    if (m[m.thread + thread_word::group] == 0) return;
    for (u32 other = m[m.thread + thread_word::newer]; other != 0; other = m[other + thread_word::newer])
        if (m[other + thread_word::parent] == m.thread) m[other + thread_word::flags] |= is_doomed;
    end_doomed(m, m.thread);
}

/// A thread's `pc` is that of its next instruction, and so is a return address. The running thread's must be current.
MACHINE_RARE void disable(Machine& m, const Scope& scope) {
    const auto is_within = [&](u32 next) { return next > scope.first && next <= scope.end; };
    u32 oldest = 0;
    for (u32 thread = m.own(word::threads); thread != 0; thread = m[thread + thread_word::older]) {
        oldest = thread;
        const bool is_forked = m[thread + thread_word::parent] != 0 || (m[thread + thread_word::flags] & is_adopted) != 0;
        if (is_forked && is_within(m[thread + thread_word::born_at] + 1)) {
            m[thread + thread_word::flags] |= is_doomed;
            continue;
        }
        u32 outermost = 0;
        u32 inner_pc = none; ///< Of the frame in which the thread is, if that is a callee's.
        u32 pc = m[thread + thread_word::pc];
        for (u32 frame = m[thread + thread_word::frame]; frame != 0; pc = m[frame + 1], frame = m[frame])
            if (is_within(pc)) outermost = frame;
        if (outermost == 0) continue;
        if (outermost != m[thread + thread_word::frame]) inner_pc = m[thread + thread_word::pc];
        // The threads for which it waits in a task were started within the scope too.
        const u32 group = m[thread + thread_word::group];
        const bool joins = m[thread + thread_word::awaited] != 0 && inner_pc != none;
        for (u32 other = thread; joins && other != 0; other = m[other + thread_word::newer])
            if (m[other + thread_word::parent] == thread && m[other + thread_word::born_in] == group)
                m[other + thread_word::flags] |= is_doomed;
        unwind(m, thread, outermost);
        m[thread + thread_word::pc] = scope.end;
        if (thread != m.thread) wake(m, thread);
    }
    end_doomed(m, oldest);
}

} // namespace replay::machine
