// One batch of one thread's lanes. `run` takes them all through the same number of cycles, at least one, so it is
// called again each time that one of them stops.
ENTRY {
    const Launch& batch = ENTRY_LAUNCH;
    const u32 first_lane = ENTRY_LANE;
    if (first_lane >= batch.lanes) return;
    u32* state = batch.state + u64(first_lane / GROUP) * GROUP * batch.lane_words + first_lane % GROUP;
    Lane lane{state, &batch, first_lane, 0, false};

    u64 total = 0;
    for (u32 left = batch.cycles;;) {
        u64 slowest = ~0ull;
        u32 running = 0;
        u32 cycles = left;
        lane.active = 0;
        for (u32 i = 0; i < WIDTH && first_lane + i < batch.lanes; ++i) {
            if (state[STATUS_WORD * GROUP + i] != 0) continue;
            ++running;
            const u64 cycle = u64(state[(CYCLE_WORD + 1) * GROUP + i]) << 32 | state[CYCLE_WORD * GROUP + i];
            const u64 stop = batch.stops[first_lane + i];
            if (cycle >= stop) continue;
            lane.active |= 1u << i;
            if (cycle < slowest) slowest = cycle;
            if (stop - cycle < cycles) cycles = u32(stop - cycle);
        }
        if (lane.active == 0 || left == 0 || lane.full) {
            summarize(batch.summary, total, slowest, running);
            return;
        }
        const u32 done = run(lane, cycles);
        left -= done;
        total += u64(done) * count_ones(lane.active);
    }
}
