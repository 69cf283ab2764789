// Moves images between the host's order and a GPU's groups of lanes. A block takes TILE_WORDS words of one group.
fn replay_transpose(block: u32, thread: u32) {
    let tiles = (job.image_words + TILE_WORDS - 1) / TILE_WORDS;
    let group = job.first / GROUP + block / tiles;
    let image = group * GROUP + thread % GROUP - job.first;
    if (image >= job.count) { return; }
    let first_word = block % tiles * TILE_WORDS;
    let end = min(first_word + TILE_WORDS, job.image_words);
    for (var word = first_word + thread / GROUP; word < end; word += THREADS / GROUP) {
        let in_state = at(job.state) + (group * job.lane_words + word) * GROUP + thread % GROUP;
        let in_images = at(job.images) + image * job.image_words + word;
        if (is_zero(job.to_state)) { images[in_images] = state[in_state]; } else { state[in_state] = images[in_images]; }
    }
}
