// Words and flags for a CPU thread that runs GROUP lanes in vector registers. Without AVX2 the compiler's generic
// vectors do the same work on any processor.
#if defined(__AVX2__)
#include <immintrin.h>
#endif

constexpr u32 LANES = GROUP;
constexpr u32 WIDTH = GROUP < 16 ? GROUP : 16; // In one vector.
using LaneSet = u64;
typedef u32 W __attribute__((vector_size(4 * WIDTH), may_alias));
typedef int Signed __attribute__((vector_size(4 * WIDTH)));

#define K(value) (W{} + value##u)
#define AT(word, i) (word)[i]
#define SIGNED_SHIFT(a, count) W(Signed(a) >> Signed(count))

INLINE W numbers() {
    W result{};
#pragma GCC unroll 16
    for (u32 i = 0; i < WIDTH; ++i) result[i] = i;
    return result;
}

#if defined(__AVX512F__) && GROUP >= 16

using F = __mmask16;
#define V(word) __m512i(word)
#define YES F(~0ull)
#define NOT(flag) F(~(flag))
#define SELECT(flag, a, b) W(_mm512_mask_blend_epi32(flag, V(b), V(a)))
#define SPREAD(flag, value) W(_mm512_maskz_mov_epi32(flag, V(value)))
#define EQUAL(a, b) _mm512_cmpeq_epu32_mask(V(a), V(b))
#define LESS(a, b) _mm512_cmplt_epu32_mask(V(a), V(b))
#define SIGNED_LESS(a, b) _mm512_cmplt_epi32_mask(V(a), V(b))
#define TO_FLAG(word) _mm512_test_epi32_mask(V(word), V(word))
#define BITS_OF(flag) LaneSet(flag)
#define FLAG_OF(lanes) F(lanes)
#define PUT(offset, value) _mm512_mask_store_epi32(&GET(offset), active, V(value))

// Flags are bit-sliced: the row of a scratch word holds 32 of them, each with a bit for every lane of the group. Where F
// is a mask this reaches one vector's bits, and where it is a LaneSet all of them.
template <typename Flag>
struct __attribute__((may_alias)) Slice {
    Flag bits;
};
#define TAKE_FLAG(offset, bit) reinterpret_cast<Slice<F>*>(lane.slices + (u64(offset) * 32 + (bit)) * (GROUP / 8))->bits
#define KEEP_FLAG(offset, bit, value) (TAKE_FLAG(offset, bit) = (value))

INLINE W gather(const u32* words, W index) { return W(_mm512_i32gather_epi32(V(index), words, 4)); }

INLINE void scatter(u32* words, F lanes, W index, W data, W mask) {
    if (lanes == 0) return;
    const __m512i places = V(index * GROUP + numbers());
    if (!__builtin_constant_p(mask[0]) || mask[0] != ~0u)
        data = (data & mask) | (W(_mm512_mask_i32gather_epi32(V(data), lanes, places, words, 4)) & ~mask);
    _mm512_mask_i32scatter_epi32(words, lanes, places, V(data), 4);
}

#else

using F = W;
#define YES (~W{})
#define NOT(flag) (~(flag))
#define SPREAD(flag, value) ((flag) & (value))
#define EQUAL(a, b) W((a) == (b))
#define LESS(a, b) W((a) < (b))
#define SIGNED_LESS(a, b) W(Signed(a) < Signed(b))
#define TO_FLAG(word) (-(word))
#define FLAG_OF(lanes) TO_FLAG((W{} + u32(lanes)) >> numbers() & 1)
#define PUT(offset, value) KEEP(offset, SELECT(active, value, GET(offset)))
#define KEEP_FLAG(offset, bit, value) KEEP(offset, GET(offset) & ~(1u << (bit)) | (value) & 1u << (bit))
#define TAKE_FLAG(offset, bit) W(Signed(GET(offset) << (31 - (bit))) >> 31)

#if defined(__AVX2__) && GROUP == 8
#define SELECT(flag, a, b) W(_mm256_blendv_ps(__m256(b), __m256(a), __m256(flag)))
#define BITS_OF(flag) u32(_mm256_movemask_ps(__m256(flag)))
INLINE W gather(const u32* words, W index) {
    return W(_mm256_i32gather_epi32(reinterpret_cast<const int*>(words), __m256i(index), 4));
}
#else
#define SELECT(flag, a, b) SELECT_FLAG(flag, a, b)
INLINE u32 BITS_OF(F flag) {
    u32 bits = 0;
    for (u32 i = 0; i < WIDTH; ++i) bits |= flag[i] & 1u << i;
    return bits;
}
INLINE W gather(const u32* words, W index) {
    for (u32 i = 0; i < WIDTH; ++i) index[i] = words[index[i]];
    return index;
}
#endif

INLINE void scatter(u32* words, u32 lanes, W index, W data, W mask) {
    for (; lanes != 0; lanes &= lanes - 1) {
        const u32 i = lowest_one(lanes);
        u32& word = words[u64(index[i]) * GROUP + i];
        word = (word & ~mask[i]) | (data[i] & mask[i]);
    }
}

#endif

INLINE W MULTIPLY_HIGH(W a, W b) {
    typedef u64 Pairs __attribute__((vector_size(4 * WIDTH)));
    const Pairs even = (Pairs(a) & 0xffffffff) * (Pairs(b) & 0xffffffff);
    const Pairs odd = (Pairs(a) >> 32) * (Pairs(b) >> 32);
    return W(even >> 32 | (odd & 0xffffffff00000000));
}

INLINE F PARITY(W a) {
    a ^= a >> 16;
    a ^= a >> 8;
    a ^= a >> 4;
    return TO_FLAG(K(0x6996) >> (a & 15) & 1);
}

#define NO F{}
#define SELECT_FLAG(flag, a, b) F(((flag) & (a)) | (NOT(flag) & (b)))
#define LANES_OF(flag) (BITS_OF(flag) & lane.active)
#define ANY(flag) (LANES_OF(flag) != 0)
// Idle lanes count here: skipping their work would leave them with indices and divisors that are not safe.
#define NEEDED(flag) (BITS_OF(flag) != 0)

#define GET(offset) (*reinterpret_cast<W*>(lane.state + u64(offset) * GROUP))
#define KEEP(offset, value) (GET(offset) = (value))
#define LOAD(base, index) gather(lane.state + u64(base) * GROUP, (index) * GROUP + numbers())
#define LOAD_SHARED(words, index) gather(words, index)
#define STORE(base, flag, index, data, mask) scatter(lane.state + u64(base) * GROUP, LANES_OF(flag), index, data, mask)
