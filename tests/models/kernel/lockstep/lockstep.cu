// Code that counts on a warp's lanes keeping in step. Each kernel writes one row of `out`, from the numbers in `in`.
typedef int Row[256];

__device__ int launches;
__constant__ int scale;

__global__ void number(int* in, int cycle) { in[threadIdx.x] = (threadIdx.x * 37 + 11 + cycle) % 101 - 50; }

__device__ int add(int a, int b) { return a + b; }

/// Barriers only above a warp, and no volatile.
template <int half>
__device__ void fold(int* cells, int (*join)(int, int)) {
    if (half > 16) __syncthreads();
    if (threadIdx.x >= half) return;
    cells[threadIdx.x] = join(cells[threadIdx.x], cells[threadIdx.x + half]);
    if constexpr (half > 1) fold<half / 2>(cells, join);
}

__global__ void nested(const int* in, Row* out) {
    __shared__ int cells[256];
    cells[threadIdx.x] = in[threadIdx.x];
    fold<128>(cells, add);
    if (threadIdx.x == 0) out[0][blockIdx.x] = cells[0] * scale;
}

__device__ void last_warp(volatile int* s, int t) {
    s[t] += s[t + 32];
    s[t] += s[t + 16];
    s[t] += s[t + 8];
    s[t] += s[t + 4];
    s[t] += s[t + 2];
    s[t] += s[t + 1];
}

__global__ void unrolled(const int* in, Row* out) {
    extern __shared__ int sums[];
    sums[threadIdx.x] = in[64 * blockIdx.x + threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 32) last_warp(sums, threadIdx.x);
    if (threadIdx.x == 0) out[1][blockIdx.x] = sums[0];
}

__global__ void scan(const int* in, Row* out) {
    __shared__ volatile int s[256];
    const int t = threadIdx.x + blockDim.x * threadIdx.y;
    s[t] = in[t];
    for (int step = 1; step < 32; step *= 2) {
        if (t % 32 >= step) s[t] += s[t - step];
    }
    out[2][t] = s[t];
}

__global__ void scan_in_a_region(const int* in, Row* out) {
    volatile int* const s = out[3];
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    s[t] = in[t];
    for (int step = 1; step < 32; step *= 2) {
        if (t % 32 >= step) s[t] = s[t] + s[t - step];
    }
}

/// The last lane publishes an index. Without it, the others would read far outside `in`.
__global__ void broadcast(const int* in, Row* out) {
    __shared__ volatile int chosen[8];
    const int t = threadIdx.x;
    if (t % 32 == 31) chosen[t / 32] = t + (1 << 28);
    out[4][t] = in[chosen[t / 32] - (1 << 28)];
}

/// Only the third block and those after it have a hazard, and each has changed state by then.
__global__ void late(const int* in, Row* out, int* counter) {
    __shared__ volatile int s[32];
    const int t = threadIdx.x;
    const int i = 32 * blockIdx.x + t;
    out[5][i] += 1;
    atomicAdd(t % 2 == 0 ? &launches : counter, 1); // They are the same.
    s[t] = in[i];
    out[6][i] = s[blockIdx.x < 2 ? t : 31 - t];
}

/// The lanes that skip the branch must not start the next round without the others.
__global__ void rounds(const int* in, Row* out) {
    __shared__ volatile int total;
    const int t = threadIdx.x;
    if (t == 5) total = 0;
    int seen = 0;
    int round = 0;
    while (round < 32) {
        seen += total;
        if (t == round++) total += in[t];
    }
    out[7][t] = seen;
}

struct Pair {
    int a, b, c;
};

__global__ void shift_structs(const int* in, Row* out) {
    __shared__ Pair s[33];
    const int t = threadIdx.x;
    s[t] = {in[t], t, -t};
    __syncthreads();
    s[t + 1] = s[t];
    __syncthreads();
    out[8][t] = s[t + 1].a + s[t + 1].b + s[t + 1].c;
}

__global__ void with_a_shuffle(const int* in, Row* out) {
    __shared__ volatile int s[256];
    const int t = threadIdx.x;
    s[t] = in[t];
    s[t] = __shfl_xor_sync(0xffffffff, s[t ^ 1], 2);
    out[9][t] = s[t ^ 4];
}

/// Lanes that spin for a lock must let its holder go on.
__global__ void locked(const int* in, Row* out) {
    __shared__ int lock;
    __shared__ volatile int total;
    if (threadIdx.x == 0) lock = 0, total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) continue;
    __threadfence_block();
    total += in[threadIdx.x];
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out[10][0] = total;
}
