// How a launch begins and ends. Between launches, a lane keeps its place in the batch in words after its scratch.

// What the lanes of a block add to the Summary, word by word. `slowest` is inverted, since these start at 0.
var<workgroup> sums: array<atomic<u32>, SUMMARY_WORDS>;

fn cycle_now() -> Long { return Long(GET(CYCLE_WORD), GET(CYCLE_WORD + 1)); }

fn cycles_to_stop() -> u32 {
    let stop = Long(stops[at(job.stops) + 2 * lane.number], stops[at(job.stops) + 2 * lane.number + 1]);
    let distance = minus(stop, cycle_now());
    return select(0u, select(distance.x, 0xffffffffu, distance.y != 0), below(cycle_now(), stop));
}

fn ring_is_full() -> bool { return atomicLoad(&results[at(job.summary) + SUMMARY_ring_used]) > job.ring_limit; }

fn report(done: u32, before: u32, ran_out: bool) {
    let running = GET(STATUS_WORD) == 0;
    let within_run = lane.step != 0;
    let left = select(0u, before - done, within_run | (running & !ring_is_full()));
    PUT(LEFT_WORD, left);
    PUT(STEP_WORD, lane.step);

    let unfinished = within_run | (left != 0);
    let waiting = running & (cycles_to_stop() != 0);
    atomicAdd(&sums[SUMMARY_cycles], done);
    atomicAdd(&sums[SUMMARY_running], u32(running));
    atomicAdd(&sums[SUMMARY_waiting], u32(waiting));
    atomicAdd(&sums[SUMMARY_unfinished], u32(unfinished));
    atomicAdd(&sums[SUMMARY_paused], u32(unfinished & ran_out));
    // There is no atomic minimum of 64 bits, so the low word is that of the lanes with the high word that the host names.
    let cycle = cycle_now();
    atomicMax(&sums[SUMMARY_slowest], select(0u, ~cycle.x, waiting & (cycle.y == job.cycle_high)));
    atomicMax(&sums[SUMMARY_slowest + 1], select(0u, ~cycle.y, waiting));
}

fn add_to_summary(word: u32) {
    let sum = atomicLoad(&sums[word]);
    let place = at(job.summary) + word;
    if (word == SUMMARY_slowest || word == SUMMARY_slowest + 1) {
        atomicMin(&results[place], ~sum);
    } else if (atomicAdd(&results[place], sum) > ~sum) {
        // Only the low word of `cycles` can carry.
        atomicAdd(&results[place + 1], 1u);
    }
}

// Returns whether this thread has a lane.
fn find_lane(block: u32, thread: u32) -> bool {
    lane.number = block * THREADS + thread;
    lane.base = at(job.state) + lane.number / GROUP * GROUP * job.lane_words + lane.number % GROUP;
    return lane.number < job.lanes;
}

// Returns the cycles that the lane has left in this batch.
fn begin_launch() -> u32 {
    var left = 0u;
    if (is_zero(job.tallies_continues)) {
        left = select(0u, min(job.cycles, cycles_to_stop()), GET(STATUS_WORD) == 0);
    } else {
        // With the ring full, a lane only completes the cycle that it is in.
        lane.step = GET(STEP_WORD);
        lane.full = ring_is_full();
        left = select(GET(LEFT_WORD), 0u, lane.full & (lane.step == 0));
    }
    if (IN_STEPS && left != 0) { lane.step = max(lane.step, 1u); }
    return left;
}

// All threads of a block come here. Those with a lane had `left` cycles before the launch.
fn end_launch(thread: u32, done: u32, left: u32) {
    // WGSL promises zeros here, but lavapipe 22 leaves what the last block left.
    if (thread < SUMMARY_WORDS) { atomicStore(&sums[thread], 0u); }
    workgroupBarrier();
    if (lane.number < job.lanes) { report(done, left, select(done == job.turns, lane.step != 0, IN_STEPS)); }
    workgroupBarrier();
    if (thread < SUMMARY_WORDS) { add_to_summary(thread); }
}

// The first and the last unit of a staged program.
fn begin_stages(block: u32, thread: u32) {
    if (!find_lane(block, thread)) { return; }
    PUT(LEFT_WORD, begin_launch());
    PUT(STEP_WORD, lane.step);
    PUT(DONE_WORD, 0);
    PUT(FULL_WORD, u32(lane.full));
}

fn end_stages(block: u32, thread: u32) {
    var done = 0u;
    var left = 0u;
    if (find_lane(block, thread)) {
        lane.step = GET(STEP_WORD);
        done = GET(DONE_WORD);
        left = GET(LEFT_WORD);
    }
    end_launch(thread, done, left);
}
