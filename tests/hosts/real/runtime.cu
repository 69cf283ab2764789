// Goes through CUDA's runtime API: `runtime STEPS [RATE [LIMIT]]`. EDITED makes `relax` wrong in step 20.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <thrust/device_ptr.h>
#include <thrust/extrema.h>
#include <thrust/reduce.h>

constexpr int side = 128;
constexpr int size = side * side;

__constant__ float gain;
__device__ unsigned visits;
static __device__ float history[8];
#ifdef MANAGED_VARIABLE
__managed__ float shared_total;
#endif

__global__ void relax(float* to, const float* from, float rate, int step) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i] + rate * (from[(i + 1) % size] - from[i]);
#ifdef EDITED
    if (step == 20 && i == 300) to[i] += 1;
#endif
}

__global__ void excite(float* const* fields) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    fields[0][i] += gain * sinf(fields[0][i] * 3);
    if (i == 0) fields[0][0] += 1e-3f * (history[++visits % 8] += 1);
#ifdef MANAGED_VARIABLE
    if (i == 0) shared_total = fields[0][0];
#endif
}

__global__ void take(float* to, cudaTextureObject_t texture, const float* from) {
    *to = from[7] + tex1Dfetch<float>(texture, 9);
}

void solve(int id, int steps, float rate, const std::string& limit, std::string* printed) {
    cudaStream_t stream, other;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEvent_t done;
    cudaEventCreate(&done);
    float *u, *v, *rows, *pinned, *total, **fields;
    size_t pitch;
    cudaMalloc(&u, size * sizeof(float));
    cudaMallocAsync(&v, size * sizeof(float), stream);
    cudaMallocPitch(&rows, &pitch, 100 * sizeof(float), 4);
    cudaMallocHost(&pinned, size * sizeof(float));
    cudaMalloc(&fields, sizeof v);
    cudaMalloc(&total, sizeof(float));
    if (limit == "managed") cudaMallocManaged(&total, sizeof(float));
    if (limit == "mapped") cudaHostAlloc(&total, sizeof(float), cudaHostAllocMapped);
    for (int i = 0; i < size; ++i) pinned[i] = float((i * 37 + id) % 101) / 100;
    cudaMemcpyAsync(u, pinned, size * sizeof(float), cudaMemcpyDefault, stream);
    cudaMemcpyAsync(fields, &v, sizeof v, cudaMemcpyHostToDevice, stream);
    cudaMemset2DAsync(rows, pitch, 0, 100 * sizeof(float), 4, stream);
    cudaStreamSynchronize(stream);
    cudaResourceDesc resource{cudaResourceTypeLinear};
    resource.res.linear = {u, cudaCreateChannelDesc<float>(), size * sizeof(float)};
    const cudaTextureDesc plain{};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &plain, nullptr);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    if (id == 0) excite<<<side, side, 0, stream>>>(fields);
    cudaMemcpyAsync(u, v, size * sizeof(float), cudaMemcpyDeviceToDevice, stream);
    cudaMemcpyAsync(pinned, u, sizeof(float), cudaMemcpyDeviceToHost, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);

    for (int step = 0; step < steps; ++step) {
        relax<<<side, side, 0, stream>>>(v, u, step < 20 ? 0.25f : rate, step);
        if (id == 0 && step % 2 == 0) excite<<<side, side, 0, stream>>>(fields);
        cudaGraphLaunch(executable, stream);
        if (step % 10 != 9) continue;
        cudaEventRecord(done, stream);
        cudaStreamWaitEvent(other, done);
        take<<<1, 1, 0, other>>>(total, texture, v);
        float corner[2][2], taken;
        cudaMemcpy2DAsync(rows, pitch, u, side * sizeof(float), 100 * sizeof(float), 4, cudaMemcpyDefault, other);
        cudaMemcpy2DAsync(corner, sizeof corner[0], rows, pitch, sizeof corner[0], 2, cudaMemcpyDefault, other);
        cudaMemcpyAsync(&taken, total, sizeof taken, cudaMemcpyDefault, other);
        while (cudaStreamQuery(other) == cudaErrorNotReady) {
        }
        const thrust::device_ptr<float> all(u);
        const auto on = thrust::cuda::par.on(stream);
        char line[200];
        std::snprintf(line, sizeof line, "%d %d %a %a %a %a %td\n", id, step, pinned[0], corner[1][1], taken,
                      thrust::reduce(on, all, all + size), thrust::max_element(on, all, all + size) - all);
        *printed += line;
    }
    cudaFreeAsync(v, stream);
    cudaFree(u);
}

int main(int argc, char** argv) {
    const int steps = std::atoi(argv[1]);
    const float rate = argc > 2 ? float(std::atof(argv[2])) : 0.25f;
    const std::string limit = argc > 3 ? argv[3] : "";
    void* vast;
    std::printf("%s\n", cudaGetErrorName(cudaMalloc(&vast, size_t{1} << 50)));
    cudaGetLastError();
    const float small = 0.01f;
    cudaMemcpyToSymbol(gain, &small, sizeof small);
    std::string printed[2];
    std::thread second([&] {
        if (limit == "threads") solve(1, steps, rate, limit, &printed[1]);
    });
    solve(0, steps, rate, limit, &printed[0]);
    second.join();
    unsigned count;
    cudaMemcpyFromSymbol(&count, visits, sizeof count);
    std::printf("%s%s%u visits, %s\n", printed[0].c_str(), printed[1].c_str(), count,
                cudaGetErrorName(cudaGetLastError()));
}
