// Trace tables, as in tables.inc. Keys and rows are named by where they start in `tables`.

fn word_at(place: u32) -> u32 { return atomicLoad(&tables[place]); }
fn put_word(place: u32, word: u32) { atomicStore(&tables[place], word); }
fn row_words() -> u32 { return job.key_words + 2; }
fn row_at(row: u32) -> u32 { return at(job.rows) + row * row_words(); }

fn copy_words(to: u32, source: u32, count: u32) {
    for (var k = 0u; k < count; k++) { put_word(to + k, word_at(source + k)); }
}

// Negative, zero or positive.
fn compare_keys(a: u32, b: u32) -> i32 {
    var order = 0;
    for (var k = job.key_words; k > 0 && order == 0; k--) {
        let ours = word_at(a + k - 1);
        let theirs = word_at(b + k - 1);
        order = i32(ours > theirs) - i32(ours < theirs);
    }
    return order;
}

fn hash_of(key: u32) -> u32 {
    var hash = 0u;
    for (var k = 0u; k < job.key_words; k++) {
        hash = (hash ^ word_at(key + k)) * 0x85ebca6b;
        hash = (hash ^ (hash >> 15)) * 0xc2b2ae35;
        hash ^= hash >> 16;
    }
    return hash;
}

var<workgroup> tile_slots: array<atomic<u32>, 2 * MOST_TILE_RECORDS>;
var<workgroup> counts: array<atomic<u32>, MOST_TILE_RECORDS>;

// These two give the item that has the slot, plus one. That is 0 if the exchange failed for no reason, as it may.
fn claim_tile_slot(slot: u32, item: u32) -> u32 {
    let result = atomicCompareExchangeWeak(&tile_slots[slot], 0u, item + 1);
    return select(result.old_value, item + 1, result.exchanged);
}

fn claim_slot(slot: u32, item: u32) -> u32 {
    let result = atomicCompareExchangeWeak(&tables[at(job.slots) + slot], 0u, item + 1);
    return select(result.old_value, item + 1, result.exchanged);
}

// The one record of a tile that stands for all with the key of this one.
fn owner_in_tile(record: u32, keys: u32) -> u32 {
    let key = keys + record * job.key_words;
    var found = 0u;
    for (var hash = hash_of(key);; hash += u32(found != 0)) {
        found = claim_tile_slot(hash & (job.slot_count - 1), record);
        if (found != 0 && compare_keys(key, keys + (found - 1) * job.key_words) == 0) { break; }
    }
    return found - 1;
}

fn owner_of_row(row: u32) -> u32 {
    var found = 0u;
    for (var hash = hash_of(row_at(row));; hash += u32(found != 0)) {
        found = claim_slot(hash & (job.slot_count - 1), row);
        if (found != 0 && compare_keys(row_at(row), row_at(found - 1)) == 0) { break; }
    }
    return found - 1;
}

var<workgroup> distinct: atomic<u32>;
var<workgroup> first_row: u32;

// A block takes a tile of one segment's records, and appends a row for each distinct key in it.
fn replay_combine_records(block: u32, thread: u32) {
    let tile = job.first_tile + block;
    let segment = tile / job.segment_tiles;
    let start = tile % job.segment_tiles * job.tile_records;
    let size = min(max(word_at(at(job.buffer_used) + segment), start) - start, job.tile_records);
    let keys = at(job.buffer_records) + (segment * job.buffer_room + start) * job.key_words;

    // WGSL promises zeros here, but lavapipe 22 leaves what the last block left.
    for (var i = thread; i < job.slot_count; i += THREADS) { atomicStore(&tile_slots[i], 0u); }
    for (var i = thread; i < size; i += THREADS) { atomicStore(&counts[i], 0u); }
    atomicStore(&distinct, 0u);
    workgroupBarrier();
    var owned = 0u;
    for (var i = thread; i < size; i += THREADS) {
        let owner = owner_in_tile(i, keys);
        atomicAdd(&counts[owner], 1u);
        owned += u32(owner == i);
    }
    let before = atomicAdd(&distinct, owned);
    workgroupBarrier();
    if (thread == 0) { first_row = atomicAdd(&tables[at(job.row_count)], atomicLoad(&distinct)); }
    workgroupBarrier();

    var row = row_at(first_row + before);
    for (var i = thread; i < size; i += THREADS) {
        let count = atomicLoad(&counts[i]);
        if (count == 0) { continue; }
        copy_words(row, keys + i * job.key_words, job.key_words);
        put_word(row + job.key_words, count);
        put_word(row + job.key_words + 1, 0);
        row += row_words();
    }
}

// A thread adds the count of its row to the row that owns its key.
fn replay_add_rows(block: u32, thread: u32) {
    let row = block * THREADS + thread;
    if (row >= job.size) { return; }
    let owner = owner_of_row(row);
    if (owner == row) { return; }
    let low = word_at(row_at(row) + job.key_words);
    let sum = row_at(owner) + job.key_words;
    let high = word_at(row_at(row) + job.key_words + 1) + u32(atomicAdd(&tables[sum], low) > ~low);
    if (high != 0) { atomicAdd(&tables[sum + 1], high); }
}

// A thread empties its slot, and appends the owner that was in it to the spare rows.
fn replay_collect_rows(block: u32, thread: u32) {
    let slot = block * THREADS + thread;
    if (slot >= job.slot_count) { return; }
    let found = word_at(at(job.slots) + slot);
    if (found == 0) { return; }
    let place = atomicAdd(&tables[at(job.row_count)], 1u);
    copy_words(at(job.spare) + place * row_words(), row_at(found - 1), row_words());
    put_word(at(job.slots) + slot, 0);
}

// One pass of a merge sort of distinct keys. A thread finds its row's place by a search in the neighbouring run.
fn replay_merge_rows(block: u32, thread: u32) {
    let row = block * THREADS + thread;
    if (row >= job.size) { return; }
    let other = ((row / job.run) ^ 1) * job.run;
    var low = other;
    for (var high = min(other + job.run, job.size); low < high;) {
        let middle = low + (high - low) / 2;
        if (compare_keys(row_at(middle), row_at(row)) < 0) { low = middle + 1; } else { high = middle; }
    }
    let place = row - row % (2 * job.run) + row % job.run + (low - other);
    copy_words(at(job.spare) + place * row_words(), row_at(row), row_words());
}

// For a table with a counter for each key: a thread empties the copies of one into the row of that number.
fn replay_sum_counters(block: u32, thread: u32) {
    let key = block * THREADS + thread;
    if (key >= job.size) { return; }
    var sum = Long();
    for (var i = 0u; i < job.buffer_copies; i++) {
        let counter = at(job.buffer_counters) + 2 * (key * job.buffer_copies + i);
        sum = plus(sum, Long(atomicExchange(&tables[counter], 0u), atomicExchange(&tables[counter + 1], 0u)));
    }
    put_word(row_at(key), key);
    put_word(row_at(key) + 1, sum.x);
    put_word(row_at(key) + 2, sum.y);
}
