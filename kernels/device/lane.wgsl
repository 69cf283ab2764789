// What generated WGSL calls. lane.inc has the same for C++.

struct Lane {
    number: u32,
    base: u32,  // Of its words in `state`.
    full: bool, // Whether the ring, or a table's buffer, has passed its limit.
    step: u32,  // Where a program in steps goes on, or 0 if it has ended.
}
var<private> lane: Lane;

fn pack_flags(table: u32, count: u32) {
    for (var row = table; row != table + 3 * count; row += 3) {
        KEEP_FLAG(LOAD_ROM(row, 1), LOAD_ROM(row, 2), TO_FLAG(GET(LOAD_ROM(row, 0))));
    }
}

fn unpack_flags(table: u32, count: u32) {
    for (var row = table; row != table + 3 * count; row += 3) {
        PUT(LOAD_ROM(row, 0), SPREAD(TAKE_FLAG(LOAD_ROM(row, 1), LOAD_ROM(row, 2)), 1));
    }
}

fn mix_low(word: W, salt: W) -> W {
    let a = (word + salt) * HISTORY_FIRST;
    let b = (a ^ (a >> 15)) * HISTORY_SECOND;
    return b ^ (b >> 13);
}

fn mix_high(word: W, low: W) -> W {
    let b = (low + word) * HISTORY_THIRD;
    return b ^ (b >> 16);
}

// The ring entry or the record that is being written. Generated code passes its words one by one, so no loop turns.
struct Writing {
    next: u32,
    salt: u32,
    digest: vec2<u32>,
}
var<private> writing: Writing;

fn append_to_ring(word: W) {
    if (!is_zero(job.ring)) { atomicStore(&results[writing.next], word); }
    writing.next++;
}

fn add_to_digest(word: W) {
    let low = mix_low(word, writing.salt);
    writing.digest += vec2(low, mix_high(word, low));
    writing.salt += HISTORY_INDEX_STEP;
}

fn begin_entry(site: u32, count_offset: u32, key: u32, payload_words: u32, cycle_low: W, cycle_high: W) {
    writing.salt = key + cycle_low * HISTORY_STAMP_LOW + cycle_high * HISTORY_STAMP_HIGH +
                   GET(count_offset) * HISTORY_COUNT_STEP;
    writing.digest = vec2(0u);
    writing.next = 0;
    if (is_zero(job.ring)) { return; }
    let size = ENTRY_HEADER_WORDS + payload_words;
    let position = atomicAdd(&results[at(job.summary) + SUMMARY_ring_used], size);
    lane.full |= position + size > job.ring_limit;
    writing.next = at(job.ring) + position;
    append_to_ring(lane.number);
    append_to_ring(site);
    append_to_ring(cycle_low);
    append_to_ring(cycle_high);
}

fn add_to_entry(word: W) {
    add_to_digest(word);
    append_to_ring(word);
}

fn end_entry(count_offset: u32, payload_words: u32) {
    if (count_offset == NO_HISTORY) { return; }
    if (payload_words == 0) { add_to_digest(0); }
    let count = plus(Long(GET(count_offset), GET(count_offset + 1)), Long(1, 0));
    PUT(count_offset, count.x);
    PUT(count_offset + 1, count.y);
    PUT(count_offset + 2, GET(count_offset + 2) + writing.digest.x);
    PUT(count_offset + 3, GET(count_offset + 3) + writing.digest.y);
}

// A member of a TableBuffer, or the low word of one.
fn of_table(table: u32, member: u32) -> u32 {
    return atomicLoad(&tables[at(job.tallies_tables) + table * TABLE_WORDS + member]);
}

fn in_table(table: u32, pointer: u32) -> u32 { return at(Long(of_table(table, pointer), 0)); }

fn add_to_counter(table: u32, count: W, key: W) {
    let copies = of_table(table, TABLE_copies);
    let counter = in_table(table, TABLE_counters) + 2 * (key * copies + (lane.number & (copies - 1)));
    if (atomicAdd(&tables[counter], count) > ~count) { atomicAdd(&tables[counter + 1], 1u); }
}

fn begin_record(table: u32, key_words: u32) {
    let segment = lane.number >> of_table(table, TABLE_segment_shift);
    let position = atomicAdd(&tables[in_table(table, TABLE_used) + segment], 1u);
    writing.next = in_table(table, TABLE_records) + (segment * of_table(table, TABLE_room) + position) * key_words;
    if (position + 1 < of_table(table, TABLE_limit)) { return; }
    lane.full = true;
    atomicStore(&results[at(job.summary) + SUMMARY_tables_full], 1u);
}

fn add_to_record(word: W) {
    atomicStore(&tables[writing.next], word);
    writing.next++;
}
