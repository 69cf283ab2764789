fn replay_fill(block: u32, thread: u32) {
    let item = block * THREADS + thread;
    if (item >= job.count.x) { return; }
    items[at(job.items) + 2 * item] = job.value.x;
    items[at(job.items) + 2 * item + 1] = job.value.y;
}
