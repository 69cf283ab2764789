// Passes structs with random padding by value, and prints from a kernel. The environment can change each member.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

constexpr int size = 256;

struct Options {
    bool is_on;
    double factor;
    int step;
};

struct Table {
    int count;
    float factors[79]; // Those past the count hold anything.
};

__global__ void prime(float* u, Options options) { u[threadIdx.x] = threadIdx.x * options.factor; }

__global__ void pulse(float* u, Options options, int step) {
    if (options.is_on && step == options.step) u[threadIdx.x] *= options.factor;
}

__global__ void damp(float* u, Options options) { u[threadIdx.x] = u[threadIdx.x] * options.factor + 1; }

__global__ void scale(float* u, const __grid_constant__ Table table) {
    u[threadIdx.x] *= table.factors[threadIdx.x % table.count];
}

__global__ void announce(const float* u, int step) { printf("the kernel has %d %.9g\n", step, u[5]); }

double setting(const char* name, double otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::atof(text) : otherwise;
}

template <typename T>
T& noise() {
    static T value;
    static std::mt19937 random(std::random_device{}());
    for (std::size_t i = 0; i < sizeof value; ++i) reinterpret_cast<volatile char*>(&value)[i] = char(random());
    return value;
}

const Options& options(double factor, int step = 0) {
    Options& made = noise<Options>();
    made.is_on = true;
    made.factor = factor;
    made.step = step;
    return made;
}

const Table& table(double factor) {
    Table& made = noise<Table>();
    made.count = 2;
    made.factors[0] = 1.001f;
    made.factors[1] = float(factor);
    const void* const address = &factor;
    std::memcpy(&made.factors[3], &address, sizeof address);
    return made;
}

int main() {
    float* u;
    cudaMalloc(&u, size * sizeof(float));
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    prime<<<1, size, 0, stream>>>(u, options(setting("PRIME", 1.5)));
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    damp<<<1, size, 0, stream>>>(u, options(setting("DAMP", 0.99)));
    scale<<<1, size, 0, stream>>>(u, table(setting("NODE", 0.999)));
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphDestroy(graph);
    for (int step = 0; step < 1000; ++step) {
        cudaGraphLaunch(executable, stream);
        pulse<<<1, size, 0, stream>>>(u, options(2, int(setting("PULSE", 200))), step);
        scale<<<1, size, 0, stream>>>(u, table(step == 300 ? setting("SCALE", 0.999) : 0.999));
        if (step % 20 != 0) continue;
        announce<<<1, 1, 0, stream>>>(u, step);
        std::puts("the host has launched");
        float value = 0;
        step % 40 == 0 ? cudaStreamSynchronize(stream) : cudaMemcpy(&value, u, sizeof value, cudaMemcpyDeviceToHost);
        std::printf("the host has %.9g\n", value);
    }
    return cudaDeviceSynchronize();
}
