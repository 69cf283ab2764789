// Words and memory for a thread that runs one lane.
#define ONE_LANE
constexpr u32 WIDTH = 1;
constexpr u32 LANES = 1;
using W = u32;
using F = u32;
using LaneSet = u32;

#define K(value) (value##u)
#define NO F(0)
#define ANY(flag) ((flag) != 0)
#define SIGNED_SHIFT(a, count) W(int(a) >> (count))
#define MULTIPLY_HIGH(a, b) multiply_high(a, b)

#define WORD(offset) lane.state[u64(offset) * GROUP]
#define GET(offset) WORD(offset)
#define PUT(offset, value) (WORD(offset) = (value))
#define KEEP(offset, value) PUT(offset, value)
#define TAKE_FIELD(offset, bit, width) (GET(offset) >> (bit) & ((1u << (width)) - 1))
#define KEEP_FIELD(offset, bit, width, value) KEEP_MASKED(offset, ((1u << (width)) - 1) << (bit), (value) << (bit))
#define KEEP_MASKED(offset, mask, value) KEEP(offset, (GET(offset) & ~(mask)) | ((value) & (mask)))
#define LOAD(base, index) WORD(u64(base) + (index))
#define LOAD_SHARED(words, index) read_shared((words) + (index))
#define STORE(base, flag, index, data, mask)                                                                           \
    if (flag) LOAD(base, index) = (LOAD(base, index) & ~(mask)) | ((data) & (mask))

#define LANES_OF(flag) ((flag) & 1)
#define FLAG_OF(lanes) TO_FLAG(lanes)
#define AT(word, i) (word)
