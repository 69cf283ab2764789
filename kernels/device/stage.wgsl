// One stage of one turn. The lane's memory is all that reaches the next.
fn replay_batch(block: u32, thread: u32) {
    if (!find_lane(block, thread)) { return; }
    let step = GET(STEP_WORD);
    if (step == 0) { return; }
    lane.step = step;
    lane.full = GET(FULL_WORD) != 0;
    let before = GET(DONE_WORD);
    let done = run_any(GET(LEFT_WORD) - before);
    if (done != 0) { PUT(DONE_WORD, before + done); }
    if (lane.step != step) { PUT(STEP_WORD, lane.step); }
    if (lane.full) { PUT(FULL_WORD, 1); }
}
