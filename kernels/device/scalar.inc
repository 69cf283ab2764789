// Flags for a CPU thread that runs one lane: words that hold 0 or 1, which are never packed.
#define YES F(1)
#define NOT(flag) F((flag) ^ 1)
#define NEEDED(flag) ((flag) != 0)
#define SPREAD(flag, value) (W(flag) * (value))
#define SELECT(flag, a, b) ((flag) ? (a) : (b))
#define SELECT_FLAG(flag, a, b) ((flag) ? (a) : (b))
#define EQUAL(a, b) F((a) == (b))
#define LESS(a, b) F((a) < (b))
#define SIGNED_LESS(a, b) F(int(a) < int(b))
#define PARITY(a) F(count_ones(a) & 1)
#define TO_FLAG(word) F(word)
#define KEEP_FLAG(offset, bit, value) PUT(offset, W(value))
#define TAKE_FLAG(offset, bit) F(WORD(offset))
#define USUALLY(flag, value) F(__builtin_expect(flag, value))
#define CALL_PART(name)                                                                                                \
    PART void name(Lane&);                                                                                             \
    shared.full = lane.full;                                                                                           \
    name(shared);                                                                                                      \
    lane.full = shared.full;
