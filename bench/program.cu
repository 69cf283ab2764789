// `program CELLS STEPS`: diffuses heat between two arrays of floats, and prints a digest of the result.
#include <cstdio>
#include <cstdlib>

__global__ void ignite(float* u) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned mixed = (i * 0x9e3779b9U ^ i >> 7) * 0x85ebca6bU;
    u[i] = float((mixed ^ mixed >> 15) >> 8) / (1 << 24);
}

__global__ void diffuse(float* to, const float* from, unsigned cells) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i] + 1e-5f * (from[(i + 1) & (cells - 1)] - from[i]);
}

__global__ void add_up(unsigned* total, const float* u) {
    atomicAdd(total, __float_as_uint(u[(blockIdx.x * blockDim.x + threadIdx.x) * 256]));
}

int main(int /*argc*/, char** argv) {
    const unsigned cells = std::atoi(argv[1]);
    const long steps = std::atol(argv[2]);
    float* u[2];
    unsigned* total;
    for (float*& one : u) cudaMalloc(&one, cells * sizeof(float));
    cudaMalloc(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    ignite<<<cells / 256, 256>>>(u[0]);
    for (long step = 1; step <= steps; ++step) {
        diffuse<<<cells / 256, 256>>>(u[step % 2], u[1 - step % 2], cells);
        if (step % (steps / 100) != 0) continue;
        unsigned digest = 0;
        add_up<<<cells / 256 / 256, 256>>>(total, u[step % 2]);
        if (cudaMemcpy(&digest, total, sizeof digest, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
        std::printf("%ld%% %08x\n", step / (steps / 100), digest);
        std::fflush(stdout);
    }
}
