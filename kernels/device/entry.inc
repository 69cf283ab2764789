// One batch of one thread's lanes.

/// Takes all active lanes through the same number of cycles, at least one. `so_far` were run in this batch.
INLINE u32 run(Lane& lane, u32 cycles, [[maybe_unused]] u32 so_far) {
#ifdef POST_RESET_CYCLE
    bool post_reset = true;
    u32 before_wrap = cycles;
    for (LaneSet rest = lane.active; rest != 0 && post_reset; rest &= rest - 1) {
        const u32* const state = lane.state + lowest_one(rest);
        const u32 cycle = state[CYCLE_WORD * GROUP];
        if (~cycle < before_wrap) before_wrap = ~cycle;
        post_reset = cycle >= POST_RESET_CYCLE && before_wrap != 0;
        const u32* const table = lane.launch->rom + POST_RESET_TABLE;
        for (u32 i = 0; i < POST_RESET_COUNT; ++i) post_reset &= state[u64(table[2 * i]) * GROUP] == table[2 * i + 1];
    }
    // Threads that took different programs would run one after the other.
    if (all_agree(post_reset)) return run_post_reset(lane, before_wrap);
    // Looks again soon, and then ever less often.
    if (cycles > 16 && cycles - 16 > so_far) cycles = so_far + 16;
#endif
    return run_any(lane, cycles);
}

ENTRY {
    const Launch& batch = ENTRY_LAUNCH;
    const u32 first_lane = ENTRY_LANE;
    if (first_lane >= batch.lanes) return;
    u32* state = batch.state + u64(first_lane / GROUP) * GROUP * batch.lane_words + first_lane % GROUP;
    Lane lane{state, reinterpret_cast<char*>(state), &batch, first_lane, 0, false};

    u64 total = 0;
    for (u32 left = batch.tallies.continues != 0 ? batch.tallies.cycles_left[first_lane] : batch.cycles;;) {
        u64 slowest = ~0ull;
        u32 running = 0;
        u32 cycles = left;
        lane.active = 0;
        for (u32 i = 0; i < LANES && first_lane + i < batch.lanes; ++i) {
            if (state[STATUS_WORD * GROUP + i] != 0) continue;
            ++running;
            const u64 cycle = u64(state[(CYCLE_WORD + 1) * GROUP + i]) << 32 | state[CYCLE_WORD * GROUP + i];
            const u64 stop = batch.stops[first_lane + i];
            if (cycle >= stop) continue;
            lane.active |= LaneSet(1) << i;
            if (cycle < slowest) slowest = cycle;
            if (stop - cycle < cycles) cycles = u32(stop - cycle);
        }
        if (lane.active == 0 || left == 0 || lane.full) {
            if (batch.tallies.cycles_left != nullptr) batch.tallies.cycles_left[first_lane] = left;
            summarize(batch.summary, total, slowest, running);
            return;
        }
        const u32 done = run(lane, cycles, batch.cycles - left);
        left -= done;
        total += u64(done) * count_ones(lane.active);
    }
}
