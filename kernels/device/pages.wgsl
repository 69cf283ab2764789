// Snapshots, as in pages.inc. A buffer has under 4 GiB, so slots and offsets fit in a word.

fn page_start(page: u32) -> u32 { return select(job.head_words + (page - 1) * job.page_words, 0u, page == 0); }

fn page_size(page: u32) -> u32 {
    return select(min(job.image_words - page_start(page), job.page_words), job.head_words, page == 0);
}

// The first word, in `state`. Each next one is GROUP further on.
fn page_of_lane(lane: u32, page: u32) -> u32 {
    return at(job.state) + (lane / GROUP * job.lane_words + page_start(page)) * GROUP + lane % GROUP;
}

const PRIME1 = Long(0x85ebca87, 0x9e3779b1);
const PRIME2 = Long(0x27d4eb4f, 0xc2b2ae3d);
const PRIME3 = Long(0x9e3779f9, 0x165667b1);
const PRIME4 = Long(0xc2b2ae63, 0x85ebca77);
const PRIME5 = Long(0x165667c5, 0x27d4eb2f);

// In these two, `bits` is from 1 to 31.
fn rotate(x: Long, bits: u32) -> Long { return (x << vec2(bits)) | (x.yx >> vec2(32 - bits)); }
fn fold(x: Long, bits: u32) -> Long { return x ^ Long((x.x >> bits) | (x.y << (32 - bits)), x.y >> bits); }

fn absorb(sum: Long, input: Long) -> Long { return times(rotate(plus(sum, times(input, PRIME2)), 31), PRIME1); }
fn merge(hash: Long, sum: Long) -> Long { return plus(times(hash ^ absorb(Long(), sum), PRIME1), PRIME4); }

// The second half of a key, as state/image/snapshot.cpp computes it.
var<private> check_sum: Long;
var<private> check_salt: Long;

fn checked(input: Long) -> Long {
    check_salt = plus(check_salt, Long(0x7f4a7c15, 0x9e3779b9));
    let x = times(fold(plus(input, check_salt), 30), Long(0x1ce4e5b9, 0xbf58476d));
    check_sum = plus(check_sum, fold(times(fold(x, 27), Long(0x133111eb, 0x94d049bb)), 31));
    return input;
}

fn pair_at(first: u32, i: u32) -> Long { return checked(Long(state[first + i * GROUP], state[first + (i + 1) * GROUP])); }

// XXH64 with seed 0.
fn digest_of(first: u32, size: u32) -> Long {
    var hash = PRIME5;
    var i = 0u;
    if (size >= 8) {
        var a = plus(PRIME1, PRIME2);
        var b = PRIME2;
        var c = Long();
        var d = minus(Long(), PRIME1);
        for (; i + 8 <= size; i += 8) {
            a = absorb(a, pair_at(first, i));
            b = absorb(b, pair_at(first, i + 2));
            c = absorb(c, pair_at(first, i + 4));
            d = absorb(d, pair_at(first, i + 6));
        }
        hash = plus(plus(rotate(a, 1), rotate(b, 7)), plus(rotate(c, 12), rotate(d, 18)));
        hash = merge(merge(merge(merge(hash, a), b), c), d);
    }
    hash = plus(hash, Long(size * 4, 0));
    for (; i + 2 <= size; i += 2) {
        hash = plus(times(rotate(hash ^ absorb(Long(), pair_at(first, i)), 27), PRIME1), PRIME4);
    }
    if (i < size) {
        hash = plus(times(rotate(hash ^ times(checked(Long(state[first + i * GROUP], 0)), PRIME1), 23), PRIME2), PRIME3);
    }
    hash = times(fold(times(Long(hash.x ^ (hash.y >> 1), hash.y), PRIME2), 29), PRIME3);
    return Long(hash.x ^ hash.y, hash.y);
}

fn key_of(slot: u32) -> vec4<u32> {
    let key = at(job.keys) + 4 * slot;
    return vec4(keys[key], keys[key + 1], keys[key + 2], keys[key + 3]);
}

// A thread for each page of each lane, with neighbours on neighbouring lanes. It leaves out what has not changed.
fn replay_hash_pages(block: u32, thread: u32) {
    let tile = (block * THREADS + thread) / GROUP;
    let page = tile % job.pages;
    let lane = tile / job.pages * GROUP + thread % GROUP;
    if (lane >= job.lanes) { return; }

    check_sum = Long(page_size(page), 0);
    let digest = digest_of(page_of_lane(lane, page), page_size(page));
    let slot = lane * job.pages + page;
    places[at(job.places) + slot] = select(0u, LEFT_OUT, (page != 0) & all(key_of(slot) == vec4(digest, check_sum)));
    let key = at(job.keys) + 4 * slot;
    keys[key] = digest.x;
    keys[key + 1] = digest.y;
    keys[key + 2] = check_sum.x;
    keys[key + 3] = check_sum.y;
}

// A thread for each segment. It also leaves out what equals a neighbour.
fn replay_place_pages(block: u32, thread: u32) {
    let segment = block * THREADS + thread;
    let slots = job.lanes * job.pages;
    if (segment * SEGMENT_SLOTS >= slots) { return; }
    var words = 0u;
    for (var slot = segment * SEGMENT_SLOTS; slot < min((segment + 1) * SEGMENT_SLOTS, slots); slot++) {
        let place = at(job.places) + slot;
        if (places[place] == LEFT_OUT) { continue; }
        let page = slot % job.pages;
        let key = key_of(slot);
        let repeated = page != 0 && ((slot >= job.pages && all(key == key_of(slot - job.pages))) || all(key == key_of(slot - 1)));
        places[place] = select(words, LEFT_OUT, repeated);
        words += select(page_size(page), 0u, repeated);
    }
    sizes[at(job.sizes) + segment] = words;
}

// A block for each page of each group that the slots touch.
fn replay_pack_pages(block: u32, thread: u32) {
    let page = block % job.pages;
    let lane = (job.first_slot.x / job.pages / GROUP + block / job.pages) * GROUP + thread % GROUP;
    let slot = lane * job.pages + page;
    if (slot < job.first_slot.x || slot >= job.end_slot.x) { return; }
    let place = places[at(job.places) + slot];
    if (place == LEFT_OUT) { return; }
    let start = starts[at(job.starts) + 2 * (slot / SEGMENT_SLOTS)] -
                starts[at(job.starts) + 2 * (job.first_slot.x / SEGMENT_SLOTS)];
    let first = page_of_lane(lane, page);
    for (var word = thread / GROUP; word < page_size(page); word += THREADS / GROUP) {
        packed_pages[at(job.packed) + start + place + word] = state[first + word * GROUP];
    }
}
