// What HIP has and CUDA lacks, as on an AMD GPU whose wavefronts have 32 threads.
#define __HIP__ 1
#define __ballot(holds) static_cast<unsigned long long>(__ballot_sync(__activemask(), holds))
// A wavefront comes together again by itself after a branch, but a warp must be told who takes part. That is the whole
// of it, unless the caller has a set of this name.
constexpr unsigned long long together = ~0ull;
#define __shfl(value, thread) __shfl_sync(static_cast<unsigned>(together), value, thread)
// AMD's instruction, and not the one that NVIDIA's assembler gets wrong: see multiply_high in cuda.inc.
#define __umulhi wide_product_high

static __device__ __forceinline__ unsigned wide_product_high(unsigned a, unsigned b) {
    unsigned long long product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return static_cast<unsigned>(product >> 32);
}

static __device__ __forceinline__ unsigned __lane_id() {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}
