// What a kernel model takes from HIP and CUDA lacks, as on an AMD GPU whose wavefronts have 32 threads.
#define __HIP__ 1
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];

// In a wavefront, whichever threads have come to an operation take part in it.
#define FORWARDED_SHUFFLE(name)                                                                                        \
    template <typename T> __device__ T name(T value, int step, int width) {                                            \
        return name##_sync(__activemask(), value, step, width);                                                        \
    }
FORWARDED_SHUFFLE(__shfl) FORWARDED_SHUFFLE(__shfl_up) FORWARDED_SHUFFLE(__shfl_down) FORWARDED_SHUFFLE(__shfl_xor)
__device__ inline unsigned long long forwarded_ballot(int vote) { return __ballot_sync(__activemask(), vote); }
#define __ballot forwarded_ballot
__device__ inline unsigned __lane_id() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; }

__device__ inline void forwarded_trap() { __trap(); }
#define __builtin_trap forwarded_trap
#define __builtin_amdgcn_fence(order, scope) __threadfence_block()
#define __builtin_amdgcn_wave_barrier() __syncwarp(__activemask())
#define __builtin_sqrtf sqrtf
#define __builtin_sqrt sqrt
#define asm(...) // It names AMD's registers.
