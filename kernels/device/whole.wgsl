// A launch of a program that is all in one unit.
fn replay_batch(block: u32, thread: u32) {
    var left = 0u;
    if (find_lane(block, thread)) { left = begin_launch(); }
    let done = run(select(min(left, job.turns), left, IN_STEPS), (left != 0) | (lane.step != 0));
    end_launch(thread, done, left);
}
