__global__ void ramp(unsigned* x, float* y) {
    x[threadIdx.x] = x[threadIdx.x] * 3 + threadIdx.x;
    y[threadIdx.x] = y[threadIdx.x] * 0.5f + 0.1f * threadIdx.x;
}
