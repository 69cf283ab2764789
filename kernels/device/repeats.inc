// Runs the cycles of a program whose repeats each have a place in a thread. The generated code before this gives:
//
//   prepare   takes a thread's row of the table into its registers
//   step      one cycle: reads other repeats' variables from `now`, and writes its own to `next`
//   write     that cycle's stores to memories
//   publish   writes the repeats that the block owns to a copy in the lane: all variables, or those that others read
//   take      reads from there the repeats that it only borrows, or all
//
// A block borrows every repeat that can reach its own within STRIDE cycles, so blocks meet only that often. What it
// borrows goes wrong from the outside in, and is fetched afresh then. Variables just beyond are its `ghosts`.

constexpr u32 held_ghosts = GHOST_ROWS < 2 ? GHOST_ROWS : 2;

struct Repeats {
    Lane lane;
    u32 role;
    u32 registers[REGISTERS];
    layers::Post ghosts[held_ghosts + 1];
    int now; ///< In bytes, the half of shared memory with the current values.
};

INLINE layers::Post ghost_in_row(const Lane& lane, u32 row) {
    return table_at<layers::Post>(lane, GHOST_TABLE)[row * TEAM_THREADS + thread_in_team()];
}

INLINE void take_copy(Repeats& self, const u32* copy, bool all) {
#pragma unroll
    for (u32 row = 0; row != GHOST_ROWS; ++row) {
        const layers::Post ghost = row < held_ghosts ? self.ghosts[row < held_ghosts ? row : 0] : ghost_in_row(self.lane, row);
        // Both halves, since even a value that is wrong must be one that the variable can have.
        if (ghost.source != ~0u) slot_at(ghost.source) = slot_at(HALF_BYTES + ghost.source) = copy[ghost.offset];
    }
    if (all || STRIDE > 1) take(self.role, self.registers, self.now, copy, all);
    __syncthreads();
}

/// The thread with the emits and the status knows when the lane must stop, and then returns the cycles until then. One
/// block alone stops there. Several must go on to the end.
INLINE u32 run_role(Repeats& self, u32 role, u32* arrivals, u32 cycles, bool effective) {
    u32 until_stop = 0;
    u32 done = 0;
    const auto goes_on_after = [&](int now) __attribute__((always_inline)) {
        const bool stops = step(role, self.registers, now, HALF_BYTES - now, self.lane, effective);
        self.now = HALF_BYTES - now;
        ++done;
        if (stops && effective) until_stop = done;
        effective &= !stops;
        if (SHARES_MEMORIES) meet(arrivals);
        write(role, self.registers, self.lane);
        if (BLOCKS == 1 && MAY_STOP) return !any_in_block(stops) && done != cycles;
        meet_block();
        return done != cycles;
    };
    // The code for each half has its addresses as constants.
    while ((self.now != 0 || goes_on_after(0)) && goes_on_after(HALF_BYTES)) {}
    return until_stop;
}

/// Where warps can meet from different places, each role has a loop of its own, and need not be looked up in each cycle.
INLINE u32 run_stride(Repeats& self, u32* arrivals, u32 cycles, bool effective) {
#if defined(WITH_PTX) && !SHARES_MEMORIES
#define ROLE(role)                                                                                                     \
    case role: return run_role(self, role, arrivals, cycles, effective);
    switch (self.role) {
        ROLES
    default: return run_role(self, ~0u, arrivals, cycles, effective);
    }
#else
    return run_role(self, self.role, arrivals, cycles, effective);
#endif
}

/// Between the variables' homes and a copy.
INLINE void move_variables(const Lane& lane, u32* copy, bool home) {
    for (u32 i = thread_in_team(); i < COPY_WORDS; i += TEAM_THREADS) {
        const layers::Post variable = table_at<layers::Post>(lane, HOME_TABLE)[i];
        u32& word = lane.state[variable.offset];
        if (variable.source == WORD_HOME) (home ? word : copy[i]) = home ? copy[i] : word;
        if (variable.source == FLAG_HOME) (home ? word : copy[i]) = home ? SPREAD(copy[i], K(1)) : TO_FLAG(word);
        if (variable.source == SUM_HOME && home) atomicAdd(&word, copy[i]);
        if (variable.source == SUM_HOME && !home) copy[i] = 0;
    }
}

INLINE u32 run_repeats(const Lane& lane, const layers::Header& header, u32 cycles) {
    u32* const arrivals = lane.state + header.arrivals;
    // Two copies take turns. Each is followed by a word that says when the lane stopped, if it did.
    u32* copy = lane.state + FIRST_COPY;
    u32* spare = lane.state + SECOND_COPY;
    move_variables(lane, copy, false);

    Repeats self{lane, table_at<u32>(lane, ROLE_TABLE)[thread_in_team()]};
    prepare(self.role, self.registers, table_at<u32>(lane, ROLE_TABLE) + thread_in_team(), lane);
    for (u32 row = 0; row != held_ghosts; ++row) self.ghosts[row] = ghost_in_row(lane, row);
    meet(arrivals);

    u32 done = 0;
    // If the lane stops within a stride, all blocks go back to its start, and take just so many cycles, with no effects.
    for (bool afresh = true, effective = true; done < cycles;) {
        take_copy(self, copy, afresh);
        const u32 stride = BLOCKS > 1 && cycles - done > STRIDE ? STRIDE : cycles - done;
        u32 until_stop = run_stride(self, arrivals, stride, effective);
        publish(self.role, self.registers, self.now, spare, STRIDE > 1);
        if (MAY_STOP && self.role == EFFECTS_ROLE && self.registers[0] != 0) spare[COPY_WORDS] = until_stop;
        meet(arrivals);
        until_stop = MAY_STOP ? spare[COPY_WORDS] : 0;
        if (until_stop != 0) cycles = done + until_stop;
        afresh = BLOCKS > 1 && until_stop != 0 && until_stop < stride;
        if (afresh) {
            effective = false;
            meet(arrivals);
            continue;
        }
        done += until_stop != 0 ? until_stop : stride;
        u32* const older = copy;
        copy = spare;
        spare = older;
    }
    publish(self.role, self.registers, self.now, copy, true);
    meet(arrivals);
    move_variables(lane, copy, true);
    meet(arrivals);
    return done;
}
