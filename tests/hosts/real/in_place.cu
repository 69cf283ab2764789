// Kernels get numbers from the host by the way that the argument names. CHANGE_AT gives one step another number.
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int size = 256;

struct Source {
    float* values;
};

__global__ void damp(float* u) { u[threadIdx.x] *= 0.999f; }
__global__ void absorb(float* u, const float* from) { u[threadIdx.x] += from[threadIdx.x]; }
__global__ void absorb_source(float* u, Source source) { u[threadIdx.x] += source.values[threadIdx.x]; }
__global__ void absorb_stored(float* u, const float* const* from) { u[threadIdx.x] += (*from)[threadIdx.x]; }
__global__ void absorb_texture(float* u, cudaTextureObject_t from) {
    u[threadIdx.x] += tex2D<float>(from, threadIdx.x, 0);
}

float* values;
float value;
float static_values[1024];

void fill(void*) { values[3] = value; }

int main(int, char** argv) {
    const bool is_static = argv[2] != nullptr; // A second argument asks for memory whose address repeats.
    const std::string way = argv[1];
    const char* const changed = std::getenv("CHANGE_AT");
    int can_page = 0;
    cudaDeviceGetAttribute(&can_page, cudaDevAttrPageableMemoryAccess, 0);
    float *u, *copy, **stored, *seen;
    cudaMalloc(&u, size * sizeof(float));
    cudaMemset(u, 0, size * sizeof(float));
    cudaMalloc(&copy, size * sizeof(float));
    cudaMalloc(&stored, sizeof values);
    if (is_static && can_page)
        values = static_values;
    else if (way == "registered" || (way == "pageable" && can_page))
        values = static_cast<float*>(std::aligned_alloc(4096, 4096));
    else
        cudaHostAlloc(&values, 4096, way == "mapped" ? cudaHostAllocMapped : cudaHostAllocDefault);
    if (way == "registered") cudaHostRegister(values, 4096, cudaHostRegisterMapped);
    for (int i = 0; i < 1024; ++i) values[i] = 0;
    seen = values;
    if (way == "registered" || way == "mapped") cudaHostGetDevicePointer(&seen, values, 0);
    if (way == "stored") cudaMemcpy(stored, &values, sizeof values, cudaMemcpyHostToDevice);
    cudaResourceDesc resource{cudaResourceTypeArray};
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const cudaTextureDesc plain{};
    cudaTextureObject_t texture;
    cudaMallocArray(&resource.res.array.array, &format, size, 1);
    cudaCreateTextureObject(&texture, &resource, &plain, nullptr);

    for (int step = 0; step < 1000; ++step) {
        constexpr std::size_t bytes = size * sizeof(float);
        value = changed != nullptr && step == std::atoi(changed) ? -1.0f : float(step % 7);
        if (way == "function") {
            cudaLaunchHostFunc(nullptr, fill, nullptr);
            cudaMemcpyAsync(copy, values, bytes, cudaMemcpyHostToDevice);
            seen = copy;
        } else {
            fill(nullptr);
        }
        if (way == "array") {
            cudaMemcpy2DToArray(resource.res.array.array, 0, 0, values, bytes, bytes, 1, cudaMemcpyHostToDevice);
            absorb_texture<<<1, size>>>(u, texture);
        } else if (way == "struct") {
            absorb_source<<<1, size>>>(u, {seen});
        } else if (way == "stored") {
            absorb_stored<<<1, size>>>(u, stored);
        } else {
            absorb<<<1, size>>>(u, seen);
        }
        damp<<<1, size>>>(u);
        cudaDeviceSynchronize();
    }
    float result = 0;
    cudaMemcpy(&result, u + 3, sizeof result, cudaMemcpyDeviceToHost);
    std::printf("%a %s\n", result, can_page ? "pageable" : "pinned");
    return cudaGetLastError();
}
