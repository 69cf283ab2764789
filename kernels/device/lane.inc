// What generated code calls, for any kind of word.

#ifndef SELECT_BY_PRODUCT
#define SELECT_BY_PRODUCT SELECT
#define EQUAL_SMALL EQUAL
#define BIT_CLEAR(word, bit, masked) EQUAL(masked, K(0))
#endif

/// The LANES lanes of one thread, or the WIDTH lanes of one of its vectors.
struct Lane {
    u32* state;
    char* slices; ///< The same memory, as bit-sliced flags see it.
    const Launch* launch;
    u32 first;
    LaneSet active; ///< A bit for each lane that is running. The others compute too, but must leave no mark.
    bool full;      ///< Whether the ring, or a table's buffer, has passed its limit.
};

#ifdef DEVICE_MEMBER
/// A part gets no more of a GPU thread's lane than it needs.
struct PassedLane {
    u32* state;
    const Launch* launch;
    u32 first;
    DEVICE_MEMBER PassedLane(const Lane& lane) : state(lane.state), launch(lane.launch), first(lane.first) {}
    DEVICE_MEMBER operator Lane() const { return {state, nullptr, launch, first, 1, false}; }
};
#else
using PassedLane = const Lane&;
#endif

// Code works on a copy of its lanes, so that stores to the state cannot seem to change it.
INLINE Lane vector_of(Lane lane, u32 skipped) {
    ASSUME_GLOBAL(lane.state);
    lane.state += skipped;
    lane.slices += skipped / 8;
    lane.first += skipped;
    lane.active = lane.active >> skipped & ((LaneSet(1) << WIDTH) - 1);
    return lane;
}

#define BEGIN_WORDS                                                                                                    \
    _Pragma("GCC unroll 1") for (u32 skipped = 0; skipped < LANES; skipped += WIDTH) {                                 \
        Lane lane = vector_of(shared, skipped);                                                                        \
        [[maybe_unused]] const u32* const rom = lane.launch->rom;                                                      \
        [[maybe_unused]] const u32* const inputs = lane.launch->inputs;                                                \
        [[maybe_unused]] const F active = FLAG_OF(lane.active);
#define END_WORDS                                                                                                      \
    shared.full = lane.full;                                                                                           \
    }
#define BEGIN_FLAGS                                                                                                    \
    using F = LaneSet;                                                                                                 \
    const Lane lane = shared;

// The image's flags have packed copies while a split program runs. `table` has the offset, word and bit of each.
RARE void pack_flags(PassedLane passed, u32 table, u32 count) {
    Lane shared = passed;
    BEGIN_WORDS
    for (const u32* row = rom + table; row != rom + table + 3 * count; row += 3)
        KEEP_FLAG(row[1], row[2], TO_FLAG(GET(row[0])));
    END_WORDS
}

RARE void unpack_flags(PassedLane passed, u32 table, u32 count) {
    Lane shared = passed;
    BEGIN_WORDS
    for (const u32* row = rom + table; row != rom + table + 3 * count; row += 3)
        PUT(row[0], SPREAD(TAKE_FLAG(row[1], row[2]), K(1)));
    END_WORDS
}

#ifdef ONE_LANE
// The same for Packing::fields. The rows have a mask in place of the bit, and are in the order of their words. Several
// loads come before the first store, so that they wait for memory together.
constexpr u32 rows_at_once = 16;
#define FOR_ROWS                                                                                                       \
    for (u32 i = 0; i < rows_at_once; ++i)                                                                             \
        if (const u32* const row = lane.launch->rom + table + 3 * (first + i < count ? first + i : count - 1); true)

RARE void pack_fields(PassedLane passed, u32 table, u32 count) {
    const Lane lane = vector_of(passed, 0);
    for (u32 first = 0, word = 0, bits = 0; first < count; first += rows_at_once) {
        u32 fields[rows_at_once];
        FOR_ROWS fields[i] = GET(read_shared(row)) << lowest_one(read_shared(row + 2));
        FOR_ROWS {
            bits = (read_shared(row + 1) == word ? bits : 0) | fields[i];
            word = read_shared(row + 1);
            KEEP(word, bits);
        }
    }
}

RARE void unpack_fields(PassedLane passed, u32 table, u32 count) {
    const Lane lane = vector_of(passed, 0);
    for (u32 first = 0; first < count; first += rows_at_once) {
        u32 fields[rows_at_once];
        FOR_ROWS fields[i] = (GET(read_shared(row + 1)) & read_shared(row + 2)) >> lowest_one(read_shared(row + 2));
        FOR_ROWS PUT(read_shared(row), fields[i]);
    }
}
#endif

template <typename T>
INLINE T mix_low(T word, T salt) {
    T a = (word + salt) * HISTORY_FIRST;
    a = (a ^ a >> 15) * HISTORY_SECOND;
    return a ^ a >> 13;
}

template <typename T>
INLINE T mix_high(T word, T low) {
    const T b = (low + word) * HISTORY_THIRD;
    return b ^ b >> 16;
}

INLINE W divide64(W a_low, W a_high, W b_low, W b_high, u32 part) {
    W result = a_low;
    for (u32 i = 0; i < WIDTH; ++i) {
        const u64 a = u64(AT(a_high, i)) << 32 | AT(a_low, i);
        const u64 b = u64(AT(b_high, i)) << 32 | AT(b_low, i);
        AT(result, i) = u32((part < 2 ? a / b : a % b) >> part % 2 * 32);
    }
    return result;
}

/// `words` is the cycle and then the payload, of which lane `i` counts.
INLINE void add_to_history(u32* history, u32 key, const W* words, u32 payload_words, [[maybe_unused]] u32 i) {
    u32 salt = key + AT(words[0], i) * HISTORY_STAMP_LOW + AT(words[1], i) * HISTORY_STAMP_HIGH +
               history[0] * HISTORY_COUNT_STEP;
    for (u32 k = 0; k == 0 || k < payload_words; ++k, salt += HISTORY_INDEX_STEP) {
        const u32 word = k < payload_words ? AT(words[2 + k], i) : 0;
        const u32 low = mix_low(word, salt);
        history[2 * GROUP] += low;
        history[3 * GROUP] += mix_high(word, low);
    }
    if (++history[0] == 0) ++history[GROUP];
}

/// `words` is the same. Returns whether the ring has passed its limit.
RARE bool emit(u32* state, const Launch* launch, u32 first, u32 lanes, u32 site, u32 count_offset, u32 key,
               const W* words, u32 payload_words) {
    bool full = false;
    for (; lanes != 0; lanes &= lanes - 1) {
        const u32 i = lowest_one(lanes);
        if (count_offset != no_history) add_to_history(state + count_offset * GROUP + i, key, words, payload_words, i);
        if (launch->ring == nullptr) continue;
        const u32 size = entry_header_words + payload_words;
        const u32 position = reserve(&launch->summary->ring_used, size);
        u32* entry = launch->ring + position;
        entry[0] = first + i;
        entry[1] = site;
        for (u32 k = 0; k < 2 + payload_words; ++k) entry[2 + k] = AT(words[k], i);
        full |= position + size > launch->ring_limit;
    }
    return full;
}

#define EMIT(flag, site, count_offset, key, ...)                                                                       \
    if (ANY(flag)) {                                                                                                   \
        const W words[] = {__VA_ARGS__};                                                                               \
        lane.full |= emit(lane.state, lane.launch, lane.first, LANES_OF(flag), site, count_offset, key, words,         \
                          sizeof(words) / sizeof(W) - 2);                                                              \
    }

/// Takes the lowest lane out of a set.
INLINE u32 other_lanes(u32 lanes) { return WIDTH == 1 ? 0 : lanes & (lanes - 1); }

INLINE void add_to_counter(const Lane& lane, u32 lanes, u32 table, W count, W key) {
    for (; lanes != 0; lanes = other_lanes(lanes)) {
        const TableBuffer& buffer = lane.launch->tallies.tables[table];
        const u32 i = WIDTH == 1 ? 0 : lowest_one(lanes);
        const u32 copy = (lane.first + i) & (buffer.copies - 1);
        add_count(buffer.counters + u64(AT(key, i)) * buffer.copies + copy, AT(count, i));
    }
}

/// Returns whether the lanes' segment has reached its limit.
INLINE bool append_records(const Lane& lane, u32 lanes, u32 table, const W* key, u32 key_words) {
    const TableBuffer buffer = lane.launch->tallies.tables[table];
    const u32 segment = lane.first >> buffer.segment_shift;
    u32 position = 0;
    for (; lanes != 0; lanes = other_lanes(lanes)) {
        [[maybe_unused]] const u32 i = lowest_one(lanes);
        position = reserve_record(buffer.used + segment);
        u32* record = buffer.records + (u64(segment) * buffer.room + position) * key_words;
        for (u32 k = 0; k < key_words; ++k) record[k] = AT(key[k], i);
    }
    if (position + 1 < buffer.limit) return false;
    lane.launch->summary->tables_full = 1;
    return true;
}

#define COUNT(flag, table, count, key) add_to_counter(lane, LANES_OF(flag), table, count, key);
#define RECORD(flag, table, ...)                                                                                       \
    if (ANY(flag)) {                                                                                                   \
        const W key[] = {__VA_ARGS__};                                                                                 \
        lane.full |= append_records(lane, LANES_OF(flag), table, key, sizeof(key) / sizeof(W));                        \
    }
