// Heat that spreads through a plate whose edges wrap round. It is also a whole program: nvcc heat.cu && ./a.out
#include <cstdio>
#include <cuda_runtime.h>
#include <utility>
#include <vector>

namespace heat {

struct Plate {
    int width;
    int height;
    float rate; ///< The diffusivity, times the step in time, over the square of that in space.
};

/// Hot squares on a cold ground, with some grain.
__global__ void ignite(float* u, Plate plate) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= plate.width || y >= plate.height) return;
    const bool is_hot = (x * 8 / plate.width) % 4 == 1 && (y * 8 / plate.height) % 4 == 2;
    const unsigned grain = (x * 0x9e3779b1u ^ y * 0x85ebca6bu) * 0xc2b2ae35u >> 20;
    u[size_t(y) * plate.width + x] = (is_hot ? 100 : 0) + grain / 4096.0f;
}

template <typename Real>
__global__ void __launch_bounds__(256) diffuse(const Real* __restrict__ u, Real* __restrict__ next, Plate plate) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= plate.width || y >= plate.height) return;
    const auto at = [&](int column, int row) { return u[size_t(row) * plate.width + column]; };
    const Real around = at(x == 0 ? plate.width - 1 : x - 1, y) + at(x + 1 == plate.width ? 0 : x + 1, y) +
                        at(x, y == 0 ? plate.height - 1 : y - 1) + at(x, y + 1 == plate.height ? 0 : y + 1);
    next[size_t(y) * plate.width + x] = at(x, y) + plate.rate * (around - 4 * at(x, y));
}

/// Integers add up alike in any order. With FLOAT_ATOMICS, the sum depends on which warp comes first.
#if FLOAT_ATOMICS
using Total = float;
#else
using Total = unsigned long long;
#endif

/// In thousandths.
__global__ void add_up(const float* u, Total* total, size_t cells) {
    Total sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < cells; i += gridDim.x * blockDim.x)
        sum += Total(1000 * u[i]);
    for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

} // namespace heat

int main() {
    const heat::Plate plate{128, 96, 0.2f};
    std::vector<float> result(plate.width * plate.height);
    float* u = nullptr;
    float* next = nullptr;
    cudaMalloc(&u, result.size() * sizeof(float));
    cudaMalloc(&next, result.size() * sizeof(float));
    const dim3 block(64, 4);
    const dim3 grid(plate.width / 64, plate.height / 4);
    heat::ignite<<<grid, block>>>(u, plate);
    for (int cycle = 0; cycle < 40; ++cycle) {
        heat::diffuse<<<grid, block>>>(u, next, plate);
        std::swap(u, next);
    }
    cudaMemcpy(result.data(), u, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
    std::printf("u[30,24] = %.9g\n", result[30 * plate.width + 24]);
}
