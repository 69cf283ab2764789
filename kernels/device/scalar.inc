// Words and flags for a thread that runs one lane. Flags are words that hold 0 or 1: as bools they cost a GPU nearly
// twice the instructions, since it has few predicate registers.
constexpr u32 WIDTH = 1;
using W = u32;
using F = u32;

#define K(value) (value##u)
#define YES F(1)
#define NO F(0)
#define NOT(flag) F((flag) ^ 1)
#define ANY(flag) (flag)
#define NEEDED(flag) (flag)
#define SPREAD(flag, value) (W(flag) * (value))
#define SELECT(flag, a, b) ((flag) ? (a) : (b))
#define SELECT_FLAG(flag, a, b) ((flag) ? (a) : (b))
#define EQUAL(a, b) F((a) == (b))
#define LESS(a, b) F((a) < (b))
#define SIGNED_LESS(a, b) F(int(a) < int(b))
#define SIGNED_SHIFT(a, count) W(int(a) >> (count))
#define MULTIPLY_HIGH(a, b) multiply_high(a, b)
#define PARITY(a) F(count_ones(a) & 1)
#define TO_FLAG(word) F(word)

#define WORD(offset) lane.state[u64(offset) * GROUP]
#define GET(offset) WORD(offset)
#define PUT(offset, value) (WORD(offset) = (value))
#define KEEP(offset, value) PUT(offset, value)
#define KEEP_FLAG(offset, value) PUT(offset, W(value))
#define TAKE_FLAG(offset) F(WORD(offset))
#define LOAD(base, index) WORD(u64(base) + (index))
#define LOAD_SHARED(words, index) read_shared((words) + (index))
#define STORE(base, flag, index, data, mask)                                                                           \
    if (flag) LOAD(base, index) = (LOAD(base, index) & ~(mask)) | ((data) & (mask))

#define LANES_OF(flag) u32(flag)
#define FLAG_OF(lanes) F(lanes)
#define AT(word, i) (word)
