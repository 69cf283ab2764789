// One batch of a lane that has a process machine. A cycle in which the machine has no part may run in the quiet
// program, which is that of a design without one. Any other goes step by step, and can stop after any step.

INLINE u64 cycle_of(const Lane& lane) { return read64(lane, CYCLE_WORD); }

/// How many cycles, up to `most`, pass before the one in which a timer is due.
INLINE u32 cycles_without_timer(const Lane& lane, u32 most) {
    const u64 due = (read64(lane, MACHINE_MEMORY + replay::machine::word::timer) - 1) / CYCLE_TICKS;
    const u64 cycle = cycle_of(lane);
    if (cycle < 2 || due <= cycle) return 0;
    return due - cycle < most ? u32(due - cycle) : most;
}

RARE void enter_cycle(Lane lane) {
    for (u32 i = 0; i < KEPT_COUNT; ++i) WORD(KEPT_WORDS + i) = 0;
    const u64 cycle = cycle_of(lane);
    const u64 now = cycle * CYCLE_TICKS;
    KEPT_WORD(restarts) = 1;
    write64(lane, KEPT_WORDS + kept::now, now);
    write64(lane, KEPT_WORDS + kept::end, now + CYCLE_TICKS);
    write64(lane, KEPT_WORDS + kept::cycle, cycle == 0 ? 0 : cycle - 1);
    for (u32 i = 0; i < CLOCK_COUNT; ++i) {
        const u32* const clock = lane.launch->rom + CLOCK_TABLE + 4 * i;
        const u64 half = clock[0] | u64(clock[1]) << 32;
        const u64 phase = clock[2] | u64(clock[3]) << 32;
        write64(lane, KEPT_WORDS + kept::edges + 2 * i, phase + (now < phase ? 1 : (now - phase) / half + 1) * half);
    }
    MACHINE_WORD(mid_cycle) = 1;
}

/// Returns how many cycles it has run without steps. If none, `cycles` is how many should go step by step, and
/// `patience` is the most of those before the quiet program is tried again.
INLINE u32 run_without_steps(Lane& lane, u32& cycles, u32& patience) {
    if (!SKIPS_IDLE_CYCLES && QUIET_PROGRAMS == 0) return 0;
    u32 quiet = cycles_without_timer(lane, cycles);
    if (SKIPS_IDLE_CYCLES && quiet != 0) return write64(lane, CYCLE_WORD, cycle_of(lane) + quiet), quiet;
    if (QUIET_PROGRAMS == 0) return 0;
    if (QUIET_PROGRAMS > 1) {
        if (quiet != 0) run_check(lane, 1);
        if (KEPT_WORD(signal) != 0) quiet = 0;
        KEPT_WORD(signal) = 0;
    }
    // Threads that took different programs would run one after the other.
    if (all_agree(quiet != 0)) {
        // Under a harness, its last turn may have left the cycle as it was.
        const u32 first = WORD(CYCLE_WORD);
        (void)run_quiet(lane, quiet);
        const u32 done = WORD(CYCLE_WORD) - first;
        if (done > 4 * patience) patience = 1;
        if (WORD(STATUS_WORD) == PAUSED_STATUS) WORD(STATUS_WORD) = 0;
        if (done != 0) return done;
    }
    if (cycles > patience) cycles = patience;
    if (patience < 4096) patience *= 2;
    return 0;
}

INLINE u32 run(Lane& lane, u32 cycles, u32& patience) {
    if (MACHINE_WORD(mid_cycle) != 0) {
        if (MACHINE_WORD(request) != 0) call_machine(lane);
        if (lane.full) return 0;
        cycles = 1;
    } else {
        if (const u32 done = run_without_steps(lane, cycles, patience)) return done;
        enter_cycle(lane);
    }
    return run_steps(lane, cycles); // In one place, as it is inlined.
}

ENTRY {
    const Launch& batch = ENTRY_LAUNCH;
    const u32 first_lane = ENTRY_LANE;
    if (first_lane >= batch.lanes) return;
    u32* state = batch.state + u64(first_lane / GROUP) * GROUP * batch.lane_words + first_lane % GROUP;
    Lane lane{state, reinterpret_cast<char*>(state), &batch, first_lane, 1, false};

    const u64 stop = batch.stops[first_lane];
    u32 left = batch.tallies.continues != 0 ? batch.tallies.cycles_left[first_lane] : batch.cycles;
    u64 total = 0;
    for (u32 patience = 1; WORD(STATUS_WORD) == 0 && !lane.full;) {
        if ((MACHINE_WORD(request) & replay::machine::needs_host) != 0) break;
        const u64 ahead = cycle_of(lane) < stop ? stop - cycle_of(lane) : 0;
        if (MACHINE_WORD(mid_cycle) == 0 && (left == 0 || ahead == 0)) break;
        const u32 done = run(lane, ahead < left ? u32(ahead) : left, patience);
        left -= done < left ? done : left;
        total += done;
        if (WORD(STATUS_WORD) == 0 && needs_pages(lane)) WORD(STATUS_WORD) = PAUSED_STATUS;
    }
    if (batch.tallies.cycles_left != nullptr) batch.tallies.cycles_left[first_lane] = left;
    if (MACHINE_WORD(mid_cycle) != 0) reserve(&batch.summary->paused, 1);
    const bool is_running = WORD(STATUS_WORD) == 0;
    summarize(batch.summary, total, is_running && cycle_of(lane) < stop ? cycle_of(lane) : ~0ull, is_running ? 1 : 0);
}
