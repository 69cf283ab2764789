// The stand-in's kernels, for CUDA and HIP. A block takes one span. The host compiles the structs too.
namespace replay::program::device {

using u32 = unsigned;
using u64 = unsigned long long;

struct Span {
    u64 address;
    u64 other;  ///< What it is compared with or copied from, or 0 for zeros.
    u64 offset; ///< Of its first byte in the whole that it is digested as a part of. A multiple of 4.
    u32 size;
    u32 real_width; ///< Of the numbers among which to look for a NaN or an infinity, or 0.
};

/// Of the words in which a span differs. Digests of parts add up. The others count words from the span's start.
struct Summary {
    u64 digest;
    u64 check;
    u32 first; ///< `nowhere` if there is none.
    u32 from_last; ///< `nowhere` less the last.
    u32 nonfinite;
    u32 unused;
};

constexpr u32 nowhere = ~0u;

struct Job {
    const Span* spans;
    Summary* summaries;
};

} // namespace replay::program::device

#ifndef REPLAY_STRUCTS_ONLY
using namespace replay::program::device;

static __device__ __forceinline__ u32 word_of(u64 address, u32 size, u32 index) {
    if (address == 0) return 0;
    if (address % 4 == 0 && 4 * index + 4 <= size) return reinterpret_cast<const u32*>(address)[index];
    u32 word = 0;
    for (u32 at = 4 * index; at < 4 * index + 4 && at < size; ++at)
        word |= u32(reinterpret_cast<const unsigned char*>(address)[at]) << at % 4 * 8;
    return word;
}

static __device__ __forceinline__ u64 stir(u64 x, u64 factor) {
    x = (x ^ x >> 31) * factor;
    x = (x ^ x >> 29) * 0x94d049bb133111ebull;
    return x ^ x >> 32;
}

/// `place` counts words from the first number. Only a double's upper word has its exponent.
static __device__ __forceinline__ bool is_nonfinite(u32 word, u64 place, u32 width) {
    if (width == 16) return (word & 0x7c00) == 0x7c00 || (word & 0x7c000000) == 0x7c000000;
    if (width == 32) return (word & 0x7f800000) == 0x7f800000;
    return width == 64 && place % 2 == 1 && (word & 0x7ff00000) == 0x7ff00000;
}

extern "C" __global__ void __launch_bounds__(1024) replay_compare(const Job job) {
    __shared__ Span span;
    __shared__ Summary all;
    if (threadIdx.x == 0) {
        span = job.spans[blockIdx.x];
        all = {0, 0, nowhere, nowhere, nowhere, 0};
    }
    __syncthreads();
    const Span own = span;
    Summary mine{0, 0, nowhere, nowhere, nowhere, 0};
    for (u32 i = threadIdx.x; 4 * i < own.size; i += blockDim.x) {
        const u32 word = word_of(own.address, own.size, i);
        if (word == word_of(own.other, own.size, i)) continue;
        const u64 place = own.offset / 4 + i;
        const u64 salted = (place + 1) * 0x9e3779b97f4a7c15ull + word;
        mine.digest += stir(salted, 0xbf58476d1ce4e5b9ull);
        mine.check += stir(salted, 0xff51afd7ed558ccdull);
        if (mine.first == nowhere) mine.first = i;
        mine.from_last = nowhere - i;
        if (mine.nonfinite == nowhere && is_nonfinite(word, place, own.real_width)) mine.nonfinite = i;
    }
    if (mine.first != nowhere) {
        atomicAdd(&all.digest, mine.digest);
        atomicAdd(&all.check, mine.check);
        atomicMin(&all.first, mine.first);
        atomicMin(&all.from_last, mine.from_last);
        atomicMin(&all.nonfinite, mine.nonfinite);
    }
    __syncthreads();
    if (threadIdx.x == 0) job.summaries[blockIdx.x] = all;
}

extern "C" __global__ void __launch_bounds__(1024) replay_copy(const Job job) {
    __shared__ Span span;
    if (threadIdx.x == 0) span = job.spans[blockIdx.x];
    __syncthreads();
    const Span own = span;
    const u32 words = own.address % 4 == 0 ? own.size / 4 : 0;
    for (u32 i = threadIdx.x; i < words; i += blockDim.x)
        reinterpret_cast<u32*>(own.address)[i] = word_of(own.other, own.size, i);
    for (u32 at = 4 * words + threadIdx.x; at < own.size; at += blockDim.x)
        reinterpret_cast<unsigned char*>(own.address)[at] = word_of(own.other, own.size, at / 4) >> at % 4 * 8;
}
#endif
