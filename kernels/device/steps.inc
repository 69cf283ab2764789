// What a program of steps does between two of them. It follows the prelude, in a kernel with a process machine.

#define MACHINE_WORD(name) WORD(MACHINE_MEMORY + replay::machine::word::name)
#define KEPT_WORD(name) WORD(KEPT_WORDS + kept::name)

/// The entry lies in the lane, and zeros follow it.
RARE bool emit_entry(u32* state, const Launch* launch, u32 first, u32 site, u32 count_offset, u32 key, const u32* entry) {
    const u64 size = replay::machine::text_word::letters + (entry[0] + 3) / 4;
    u64 sum = 0;
    for (u64 i = 0, salt = 0; i < size; i += 2) {
        u64 x = (entry[i * GROUP] | u64(entry[(i + 1) * GROUP]) << 32) + (salt += 0x9e3779b97f4a7c15ull);
        x = (x ^ x >> 32) * 0xbf58476d1ce4e5b9ull;
        sum += x ^ x >> 29;
    }
    const u32 words[] = {state[CYCLE_WORD * GROUP], state[(CYCLE_WORD + 1) * GROUP], u32(sum), u32(sum >> 32)};
    add_to_history(state + count_offset * GROUP, key, words, 2, 0);
    if (launch->ring == nullptr) return false;
    const u32 position = reserve(&launch->summary->ring_used, entry_header_words + u32(size));
    u32* __restrict__ const copy = launch->ring + position;
    copy[0] = first;
    copy[1] = site;
    copy[2] = words[0];
    copy[3] = words[1];
    for (u64 i = 0; i < size; ++i) copy[entry_header_words + i] = entry[i * GROUP];
    return position + entry_header_words + size > launch->ring_limit;
}

#ifdef MACHINE_ON_DEVICE
namespace replay::machine {
extern PART u32 serve_lane(u32* state, const Launch* launch, u32 first, const u32* tables, EmitEntry emit);
}
#define SERVE_LANE(lane, tables) replay::machine::serve_lane(lane.state, lane.launch, lane.first, tables, nullptr)
#else
#define SERVE_LANE(lane, tables) reinterpret_cast<const HostLaunch*>(lane.launch)->serve(lane.state, lane.launch, lane.first, tables, emit_entry)
#endif

#ifdef MACHINE_MEMORY
INLINE u64 read64(const Lane& lane, u32 offset) { return WORD(offset) | u64(WORD(offset + 1)) << 32; }

INLINE void write64(const Lane& lane, u32 offset, u64 value) {
    WORD(offset) = u32(value);
    WORD(offset + 1) = u32(value >> 32);
}

/// A lane that is `full` leaves its batch.
INLINE void call_machine(Lane& lane) { lane.full |= SERVE_LANE(lane, lane.launch->rom + MACHINE_TABLES) != 0; }

INLINE bool needs_pages(const Lane& lane) {
    return WORD(NEXT_FREE_WORD) > WORD(NEXT_FREE_WORD + 1) || (MACHINE_WORD(request) & replay::machine::needs_room) != 0;
}

/// Returns whether the program is to end.
INLINE bool attend(Lane& lane, u32& done, u32 cycles) {
    const u32 signal = KEPT_WORD(signal);
    KEPT_WORD(signal) = 0;
    if ((signal & kept::ends_cycle) != 0) {
        bool stops = ++done == cycles || (signal & kept::ends_instance) != 0 || lane.full || needs_pages(lane);
        stops |= SKIPS_IDLE_CYCLES && read64(lane, MACHINE_MEMORY + replay::machine::word::timer) / CYCLE_TICKS > read64(lane, KEPT_WORDS + kept::cycle) + 4;
        if (stops) MACHINE_WORD(mid_cycle) = 0;
        return stops;
    }
    if ((signal & kept::calls) != 0 && !lane.full) call_machine(lane);
    return lane.full || needs_pages(lane);
}
#endif
