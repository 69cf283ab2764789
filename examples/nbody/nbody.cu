// Gravity between all pairs of a rotating cloud of bodies, with a symplectic Euler step.
#include <cstdint>
#include <cuda_runtime.h>

constexpr int tile_size = 64;

/// From -1 to 1. Integers make the same bits on every device.
__device__ float draw(std::uint64_t& state) {
    std::uint64_t x = state += 0x9e3779b97f4a7c15ull;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return float((x ^ x >> 31) >> 40) / float(1 << 23) - 1;
}

/// A position's w is the body's mass.
__global__ void scatter(float4* position, float4* velocity, int n, std::uint64_t seed, std::uint64_t instance) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    std::uint64_t state = (seed * 0x100000001b3ull + instance) * 0x100000001b3ull + i;
    const float x = draw(state);
    const float y = draw(state);
    const float z = draw(state);
    position[i] = make_float4(x, y, z / 4, 1.0f / n);
    velocity[i] = make_float4(-y / 2, x / 2, 0, 0);
}

/// A pull's w is the potential at the body. Each tile of bodies passes through shared memory.
__global__ void attract(const float4* __restrict__ position, float4* __restrict__ pull, int n, float softening) {
    __shared__ float4 tile[tile_size];
    const int i = blockIdx.x * tile_size + threadIdx.x;
    const float4 self = position[min(i, n - 1)];
    float4 sum = make_float4(0, 0, 0, 0);
    for (int first = 0; first < n; first += tile_size) {
        tile[threadIdx.x] = position[min(first + int(threadIdx.x), n - 1)];
        __syncthreads();
        for (int j = 0; j < min(tile_size, n - first); ++j) {
            const float dx = tile[j].x - self.x;
            const float dy = tile[j].y - self.y;
            const float dz = tile[j].z - self.z;
#if USE_RSQRT
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening * softening);
#else
            const float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening * softening);
#endif
            const float weight = tile[j].w * inverse * inverse * inverse;
            sum.x += dx * weight;
            sum.y += dy * weight;
            sum.z += dz * weight;
            if (first + j != i) sum.w -= tile[j].w * inverse;
        }
        __syncthreads();
    }
    if (i < n) pull[i] = sum;
}

/// The kinetic and the potential energy. One warp adds them up, in a fixed order.
__global__ void measure(const float4* position, const float4* velocity, const float4* pull, float* energy, int n) {
    float kinetic = 0;
    float potential = 0;
    for (int i = threadIdx.x; i < n; i += 32) {
        const float4 v = velocity[i];
        kinetic += position[i].w * (v.x * v.x + v.y * v.y + v.z * v.z) / 2;
        potential += position[i].w * pull[i].w / 2;
    }
    for (int step = 16; step > 0; step /= 2) {
        kinetic += __shfl_down_sync(0xffffffff, kinetic, step);
        potential += __shfl_down_sync(0xffffffff, potential, step);
    }
    if (threadIdx.x != 0) return;
    energy[0] = kinetic;
    energy[1] = potential;
}

__global__ void drift(float4* position, float4* velocity, const float4* pull, int n, float dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    position[i].x += dt * (velocity[i].x += dt * pull[i].x);
    position[i].y += dt * (velocity[i].y += dt * pull[i].y);
    position[i].z += dt * (velocity[i].z += dt * pull[i].z);
}
