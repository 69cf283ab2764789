// One batch, with each lane spread over a team of blocks. If there are more lanes than teams, they take turns.

/// Returns the cycles that were run: at least one.
INLINE u32 run_spread(const Lane& lane, const layers::Header& header, u32 cycles) {
    const u32 bounds[] = {0, header.first_of_cycle, header.end_of_cycle, header.stages};
    u32 done = 0;
    // What comes before the cycles, each of them, and what comes after: in one loop, for one copy of the code.
    for (u32 section = 0; section < 3;) {
        run_stages(lane, header, section == 0 ? bounds[0] : section == 1 ? bounds[1] : bounds[2],
                   section == 0 ? bounds[1] : section == 1 ? bounds[2] : bounds[3]);
#ifdef STRIDE
        if (section++ == 1) done = run_repeats(lane, header, cycles);
#else
        if (section != 1 || ++done == cycles || (lane.state[STATUS_WORD] | lane.state[header.full]) != 0) ++section;
#endif
    }
    return done;
}

extern "C" __global__ void TEAM_SHAPE __launch_bounds__(BLOCK) replay_spread(const Launch batch) {
    const layers::Header header = *reinterpret_cast<const layers::Header*>(batch.rom);
    for (u32 number = blockIdx.x / BLOCKS; number < batch.lanes; number += gridDim.x / BLOCKS) {
        u32* const state = batch.state + u64(number) * batch.lane_words;
        ASSUME_GLOBAL(state);
        const Lane lane{state, nullptr, &batch, number, 1, false};
        const u64 cycle = u64(state[CYCLE_WORD + 1]) << 32 | state[CYCLE_WORD];
        const u64 stop = batch.stops[number];
        const u32 left = batch.tallies.continues != 0 ? batch.tallies.cycles_left[number] : batch.cycles;
        const bool runs = state[STATUS_WORD] == 0 && cycle < stop && left != 0;
        u32 done = 0;
        if (runs) {
            if (thread_in_team() == 0) state[header.full] = 0;
            meet(state + header.arrivals);
            done = run_spread(lane, header, stop - cycle < left ? u32(stop - cycle) : left);
        }
        if (thread_in_team() != 0) continue;
        const bool running = state[STATUS_WORD] == 0;
        if (batch.tallies.cycles_left != nullptr) batch.tallies.cycles_left[number] = left - done;
        summarize(batch.summary, done, running && cycle + done < stop ? cycle + done : ~0ull, running ? 1 : 0);
    }
}
