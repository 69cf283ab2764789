// What real sources are made of. Every result is exact, so NumPy and a real GPU can both check the CPU's.
#include "cuda_runtime.h"
#include "vectors.cuh"
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <limits>
#include <string>
#include <vector>
#include <vectors.cuh>

using namespace std;
using std::uint32_t;

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        if ((call) != cudaSuccess) std::cerr << "failed" << std::endl;                                                 \
    } while (0)

struct Options {
    std::string name;
    int steps;
};
static Options options;
vector<float> host_copy;
cudaStream_t stream;
dim3 usual_block(16, 16);
void report(const Options& what);
const float spacing = 1.0f / sqrtf(128);
const float half_spacing = spacing / 2;
#define HALF_SPACING half_spacing
double started = omp_get_wtime();
const int most_rounds = 7, unit = 1; // Only model.toml names the first.

enum class Mode { add, multiply };

struct Arrays {
    const int* __restrict__ from;
    int* to;
    Mode mode;
    short factor;
    double scale;
    float3 shift;

    std::string describe() const { return std::to_string(factor); }
    BOTH int apply(int x) const { return mode == Mode::add ? x + factor : x * factor; }
};

namespace tables {
namespace {
__constant__ float weights[2][2];
} // namespace
__constant__ int primes[4] = {2, 3, 5, 7};
} // namespace tables
static __constant__ Arrays settings;
__device__ const int offset = 100;
static __device__ unsigned visits[2] = {5, 0};

extern "C" __global__ void number(int* in) { in[threadIdx.x] = (threadIdx.x * 37 + 11) % 101 - 50; }

/// Each thread of a grid of three dimensions writes its place.
static __global__ void __launch_bounds__(64, 2) places(uint32_t* out) {
    const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
        threadIdx.x | threadIdx.y << 4 | threadIdx.z << 8 | blockIdx.x << 12 | blockIdx.y << 16 | blockIdx.z << 20;
}

/// A running sum in dynamic shared memory. Threads beyond `n` leave before the barriers.
template <typename T, int rounds>
__global__ void scan(const T* in, T* out, int n) {
    extern __shared__ __align__(16) unsigned char raw[];
    static __shared__ int votes[3];
    T* const sums = reinterpret_cast<T*>(raw);
    const int i = threadIdx.x;
    if (i >= n) return;
    sums[i] = in[i];
    for (int round = 0; round < rounds; ++round) {
        __syncthreads();
        const T before = i >= 1 << round ? sums[i - (1 << round)] : 0;
        __syncthreads();
        sums[i] += before;
    }
    const int positive = __syncthreads_count(in[i] > 0);
    const int some = __syncthreads_or(in[i] == in[9]);
    const int all = __syncthreads_and(i != 70);
    if (i == n - 1) votes[0] = positive, votes[1] = some != 0, votes[2] = all != 0;
    __syncthreads();
    out[i] = sums[i];
    if (i < 3) out[n + i] = votes[i];
}

__global__ void warps(const int* in, int (*out)[128]) {
    const int i = threadIdx.x + blockDim.x * threadIdx.y;
    const int x = in[i];
    out[0][i] = __shfl_down_sync(0xffffffff, x, 3);
    out[1][i] = __shfl_down(x, 3, 8);
    out[2][i] = __shfl_up_sync(0xffffffff, x, 2, 16);
    out[3][i] = __shfl_xor_sync(0xffffffff, x, 5);
    out[4][i] = int(__shfl_sync(0xffffffff, x * 0.5, 35) * 2);
    out[5][i] = __ballot_sync(0xffffffff, x > 0);
    out[6][i] = __any_sync(0xffffffff, x == 50) + 2 * __all_sync(0xffffffff, x != -50);
    const unsigned odd = __ballot_sync(0xffffffff, i % 2);
    if (i % 2 == 1) out[7][i] = __shfl_xor_sync(odd, x, 2);
    __syncwarp();
}

__global__ void atomics(const int* in, int* out, float* real) {
    const int x = in[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&out[0], x);
    atomicMin(&out[1], x);
    atomicMax(&out[2], x);
    atomicXor(&out[3], x);
    atomicInc(reinterpret_cast<unsigned*>(&out[4]), 9);
    for (int seen = out[5], before = seen + 1; seen != before;) seen = atomicCAS(&out[5], before = seen, seen + 2);
    atomicAdd(real, 0.25f * x); // Exact, so in any order.
    atomicAdd(&visits[0], 1);
}

__global__ void apply(Arrays arrays, bool negates) {
    const int i = threadIdx.x;
    const int rest = int(arrays.scale * tables::weights[1][0] + length_squared(arrays.shift + arrays.shift));
    arrays.to[i] = (negates ? -1 : 1) * arrays.apply(arrays.from[i]) + rest + tables::primes[i % 4] + offset +
                   settings.apply(settings.from[0]);
}

__global__ void maths(const int* in, float (*out)[128]) {
    const int i = threadIdx.x;
    const float x = in[i] / 7.0f;
    assert(x < FLT_MAX);
    out[0][i] = std::sqrt(std::fabs(x)) / 3;
    out[1][i] = x * x + x;
    out[2][i] = fmaf(x, x, x);
    out[3][i] = fminf(floorf(x), std::max(x * x - 9, -2.0f)) + __saturatef(x);
    out[4][i] = __popc(in[i]) + __clz(in[i]) + __ffs(in[i]) + (__brev(in[i]) >> 28) + __float2int_rn(x);
    out[5][i] = float(sqrt(double(i)) * M_PI) + std::numeric_limits<float>::epsilon();
}

BOTH int on_device() {
#ifdef __CUDA_ARCH__
    return unit;
#else
    return 0;
#endif
}

BOTH int sign_of(Mode mode) {
    switch (mode) {
    case Mode::add: return 1;
    case Mode::multiply: return -1;
    }
}

// clang-format off
#ifdef NARROW
__global__ void moment(std::uint32_t* out, unsigned cycle, std::uint32_t seed, float instance, std::uint8_t* bytes) {
#else
__global__ void moment(std::uint64_t* out, unsigned cycle, std::uint64_t seed, float instance, std::uint8_t* bytes) {
#endif
    out[0] += std::min(std::int64_t(cycle), 1000L) * on_device() * sign_of(settings.mode);
    out[1] = std::max(seed, size_t(0)) + min(seed, size_t(0));
    out[2] = std::uint64_t(instance);
    bytes[cycle % 5] += 100;
}
// clang-format on

void report(const Options& what) { cout << what.name << '\n'; }

int main() {
    CHECK(cudaStreamCreate(&stream));
    places<<<1, usual_block, 0, stream>>>(nullptr);
    report(options);
}

// Names that the code after a source might have used.
#define real float
#define count 3
#define whole 1
#define fill 1
#define copy 1
#define mark 1
#define digest 1
#define entry 1
#define put 1
#define visibility 1
