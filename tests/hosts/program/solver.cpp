// A GPU program for either vendor: `solver cuda|hip KERNELS`. Its settings are environment variables, named as the
// calls of setting() below. A step is two launches, and every tenth adds two more and prints a sum.
//
// On CUDA it gets the driver's functions as the runtime does, from the driver's table. On HIP it asks the loader,
// and with REGISTERED launches as hipcc's code does.
#include <bit>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <fstream>
#include <random>
#include <sstream>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

namespace {

constexpr int size = 1024;
bool is_hip = false;
void* context = nullptr;
void* module = nullptr;
void* stream = nullptr;
const char* image = nullptr;

double setting(const char* name, double otherwise = 0) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::atof(text) : otherwise;
}

void* find(const char* cuda, const char* hip) {
    static void* const library = dlopen(is_hip ? std::getenv("HIP_LIBRARY") : "libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (library == nullptr) {
        std::fputs("no driver\n", stderr);
        std::exit(3);
    }
    if (is_hip) return dlsym(RTLD_DEFAULT, hip);
    void* function = nullptr;
    const auto table =
        reinterpret_cast<int (*)(const char*, void**, int, cuuint64_t, void*)>(dlsym(library, "cuGetProcAddress_v2"));
    table(cuda, &function, 12080, setting("PER_THREAD") != 0 ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0,
          nullptr);
    return function;
}

template <typename... Args>
int attempt(const char* cuda, const char* hip, Args... args) {
    return reinterpret_cast<int (*)(Args...)>(find(cuda, hip))(args...);
}

template <typename... Args>
void call(const char* cuda, const char* hip, Args... args) {
    if (const int result = attempt(cuda, hip, args...)) {
        std::fprintf(stderr, "%s failed with %d\n", is_hip ? hip : cuda, result);
        std::exit(4);
    }
}

void enter() { is_hip ? call("", "hipSetDevice", 0) : call("cuCtxSetCurrent", "", context); }

template <typename T>
T* allocate(std::size_t count) {
    T* memory = nullptr;
    call("cuMemAlloc", "hipMalloc", &memory, count * sizeof(T));
    return memory;
}

/// As JAX and PyTorch's expandable segments do. HIP's structs start as CUDA's.
float* map_by_hand() {
    constexpr std::size_t bytes = 2 << 20;
    float* address = nullptr;
    call("cuMemAddressReserve", "hipMemAddressReserve", &address, 3 * bytes, 0UL, nullptr, 0ULL);
    call("cuMemAddressFree", "hipMemAddressFree", address, 3 * bytes);
    call("cuMemAddressReserve", "hipMemAddressReserve", &address, bytes, 2 * bytes, nullptr, 0ULL);
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    void* memory = nullptr;
    call("cuMemCreate", "hipMemCreate", &memory, bytes, &properties, 0ULL);
    call("cuMemMap", "hipMemMap", address, bytes, 0UL, memory, 0ULL);
    call("cuMemSetAccess", "hipMemSetAccess", address, bytes, &access, 1UL);
    return address;
}

void upload(void* to, const void* from, std::size_t bytes) {
    call("cuMemcpyHtoDAsync", "hipMemcpyHtoDAsync", to, from, bytes, stream);
    call("cuStreamSynchronize", "hipStreamSynchronize", stream);
}

float download(const float* from) {
    float value = 0;
    call("cuMemcpyDtoHAsync", "hipMemcpyDtoHAsync", &value, from, sizeof value, stream);
    call("cuStreamSynchronize", "hipStreamSynchronize", stream);
    return value;
}

struct Three {
    unsigned x, y = 1, z = 1;
};

/// With REGISTERED, a kernel is known by the address of its name.
template <typename... Args>
void launch_kernel(const char* name, unsigned blocks, unsigned threads, Args... args) {
    void* arguments[] = {&args...};
    if (setting("REGISTERED") != 0) {
        attempt("", "__hipRegisterFunction", module, name, name, name);
        return call("", "hipLaunchKernel", name, Three{blocks}, Three{threads}, arguments, std::size_t{0}, stream);
    }
    void* function = nullptr;
    call("cuModuleGetFunction", "hipModuleGetFunction", &function, module, name);
    call("cuLaunchKernel", "hipModuleLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments,
         nullptr);
}

void* graph_of(const auto& launch) {
    void* graph = nullptr;
    call("cuStreamBeginCapture", "hipStreamBeginCapture", stream, 2);
    launch();
    call("cuStreamEndCapture", "hipStreamEndCapture", stream, &graph);
    call("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags", &graph, graph, 0ULL);
    return graph;
}

struct Options {
    bool counts;
    double damping;
    float** fields;
};

struct Table {
    int count;
    float factors[79];
};

/// As PyTorch's arrays are: past its count it has an address, and stale numbers in more places as the steps go on.
Table table_for(int step) {
    const bool is_changed = step >= setting("FACTOR_FROM") && step < setting("FACTOR_FROM") + 2;
    Table table{2, {1.001F, static_cast<float>(is_changed ? setting("FACTOR", 0.999) : 0.999)}};
    const void* const address = &table;
    std::memcpy(&table.factors[3], &address, sizeof address);
    std::mt19937 stale(static_cast<unsigned>(1000 * setting("FILL") + step));
    for (int i = 0; i <= step / 8; ++i) table.factors[10 + i] = static_cast<float>(stale());
    return table;
}

/// They use a factor in the step USE_AT alone. That of `lift` is uploaded, in the lower half of a stale address.
void launch_the_rare(int step, float* field) {
    const int use = step == setting("USE_AT") ? static_cast<int>(setting("USE", 1)) : 0;
    if (setting("SPIKE") != 0) {
        static Table table{.count = 2, .factors = {}};
        if (setting("STALE", 1) != 0) table = table_for(0);
        table.factors[1] = static_cast<float>(step >= setting("SPIKE_FROM") ? setting("SPIKE") : 2);
        launch_kernel("_Z5spikePf5Tablei", 1, 8, field, table, use);
    }
    if (setting("LIFT") == 0) return;
    static auto* const factor = allocate<float>(2);
    const auto word = reinterpret_cast<std::uintptr_t>(&step) >> 32 << 32 |
                      std::bit_cast<unsigned>(static_cast<float>(setting("LIFT")));
    if (step == 0) upload(factor, &word, sizeof word);
    launch_kernel("_Z4liftPfiPKf", 1, 8, field, use, factor);
}

#include "host_memory.inc"

/// The kernels that only some tests have.
void launch_the_rest(int step, float* field, float* total) {
    launch_the_rare(step, field);
    if (setting("INDEXED") != 0 && step == 0) {
        const std::vector<const float*> words = indices();
        upload(allocate<float*>(words.size()), words.data(), words.size() * sizeof field);
    }
    if (setting("TEXTURE") != 0 && step == 0) make_texture(field);
    if (setting("GRAPH_WRITES") != 0) launch_a_writing_graph(field);
    if (setting("HOST") != 0) launch_from_the_host(step, field);
    static Options quiet; // Its padding is zeros.
    quiet.damping = setting("PULSE");
    if (setting("PULSE") != 0) launch_kernel("_Z5pulsePfi7Options", 1, 8, field, step, quiet);
    if (setting("TABLE") != 0 && step >= setting("TABLE_FROM") && step < setting("TABLE_TO", 1e9))
        launch_kernel("_Z5scalePf5Table", 1, 8, field, table_for(step));
    if (setting("PILE") != 0) launch_kernel("_Z4pilePfPKf5Table", size / 4, 4, total, field, table_for(step));
    if (setting("PRINT") == 0) return;
    launch_kernel("_Z8announcePKfi", 1, 1, field, step);
    std::puts("the host has launched");
    call("cuStreamSynchronize", "hipStreamSynchronize", stream);
    std::puts("the host has waited");
}

void load(const std::string& code) {
    void* gain = nullptr;
    if (std::size_t bytes = 0; setting("REGISTERED") == 0) {
        call("cuModuleLoadData", "hipModuleLoadData", &module, code.data());
        call("cuModuleGetGlobal", "hipModuleGetGlobal", &gain, &bytes, module, "gain");
    } else {
        static const void* const wrapper[] = {reinterpret_cast<void*>(0x148495046), code.data()};
        module = reinterpret_cast<void* (*)(const void*)>(find("", "__hipRegisterFatBinary"))(wrapper);
        static const char* const names[] = {"gain", "visits"};
        for (const char* name : names) attempt("", "__hipRegisterVar", module, name, name, name);
        call("", "hipGetSymbolAddress", &gain, names[0]);
    }
    const float one = 1;
    upload(gain, &one, sizeof one);
}

/// The ways to allocate, copy and ask that the steps do not use.
void use_the_rest(float* field) {
    float* spare = nullptr;
    call("cuMemAllocAsync", "hipMallocAsync", &spare, std::size_t{3} << 20, stream);
    call("cuMemsetD8Async", "hipMemsetD8Async", spare, 0, std::size_t{64}, stream);
    call("cuStreamSynchronize", "hipStreamSynchronize", stream);
    call("cuMemcpyDtoD", "hipMemcpyDtoD", spare + 1, field + 5, sizeof(float));
    call("cuCtxSynchronize", "hipDeviceSynchronize");
    std::printf("spare %a\n", download(spare + 1));
    call("cuMemFreeAsync", "hipFreeAsync", spare, stream);
    std::printf("refused %d\n", attempt("cuMemAlloc", "hipMalloc", &spare, std::size_t{1} << 50));
    if (setting("REST") < 2) return;

    float corner[2][2] = {};
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = reinterpret_cast<CUdeviceptr>(field);
    copy.srcPitch = 128;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = corner;
    copy.dstPitch = copy.WidthInBytes = sizeof corner[0];
    copy.Height = 2;
    is_hip ? call("", "hipMemcpy2D", corner, copy.dstPitch, field, copy.srcPitch, copy.WidthInBytes, copy.Height, 2)
           : call("cuMemcpy2D", "", &copy);
    std::printf("corner %a %a\n", corner[0][1], corner[1][1]);
}

/// Whether the release falls within the other thread's capture depends on how long that takes.
void release_beside_a_capture() {
    float* const first = allocate<float>(100);
    const std::jthread capturer([] {
        void* graph = nullptr;
        enter();
        call("cuStreamBeginCapture", "hipStreamBeginCapture", stream, 2);
        usleep(static_cast<unsigned>(1000 * setting("CAPTURE_FOR")));
        call("cuStreamEndCapture", "hipStreamEndCapture", stream, &graph);
    });
    usleep(100'000);
    call("cuMemFree", "hipFree", first);
    allocate<float>(100);
}

/// The stand-in lets no module go while a checkpoint is on its way, so the last one is whole on a busy machine too.
[[noreturn]] void crash() {
    void* spare = nullptr;
    call("cuModuleLoadData", "hipModuleLoadData", &spare, image);
    call("cuModuleUnload", "hipModuleUnload", spare);
    std::abort();
}

/// As an autotuner does, it lets a timer choose.
int tuned_threads() {
    void* event = nullptr;
    float time = 0;
    call("cuEventCreate", "hipEventCreate", &event, 0);
    while (attempt("cuEventQuery", "hipEventQuery", event) != 0) {
    }
    call("cuEventElapsedTime", "hipEventElapsedTime", &time, event, event);
    return 16 << static_cast<int>(time) % 5;
}

void solve(int id) {
    const double lag = setting("LAG");
    usleep(static_cast<unsigned>(1000 * lag * (lag < 0 ? id + 1 - setting("THREADS") : id)));
    enter();
    std::vector<float> start(size);
    for (int i = 0; i < size; ++i) start[i] = static_cast<float>((i * 37 + id) % 101 + setting("OFFSET"));
    if (setting("CAPTURE_FOR") != 0) release_beside_a_capture();
    if (setting("SHIFT") != 0) allocate<float>(77);
    float* u = allocate<float>(size);
    float* v = allocate<float>(size);
    float* scratch = allocate<float>(2);
    float* total = allocate<float>(1);
    float** fields = allocate<float*>(1);
    if (setting("RESERVED") != 0) u = map_by_hand();
    if (setting("MANAGED") != 0) call("cuMemAllocManaged", "hipMallocManaged", &v, size * sizeof(float), 1);
    if (setting("MAPPED") != 0) call("cuMemHostAlloc", "hipHostMalloc", &total, sizeof(float), 2);
    upload(u, start.data(), size * sizeof(float));
    upload(fields, &v, sizeof v);
    if (setting("POKE") != 0) upload(u + 9, start.data(), sizeof(float));
    if (const auto bits = static_cast<unsigned>(setting("MEMBER_BITS"))) { // The rest of its word is a stale address.
        const auto word =
            reinterpret_cast<std::uintptr_t>(&start) >> bits << bits | static_cast<unsigned>(setting("MEMBER"));
        upload(scratch, &word, sizeof word);
    }
    Options options;
    std::memset(&options, static_cast<int>(setting("FILL")), sizeof options);
    reinterpret_cast<char*>(&options)[1] = static_cast<char>(setting("PADDING")); // `gather` copies this byte.
    options.counts = id == setting("COUNTER");
    options.damping = setting("DAMPING", 0.999);
    options.fields = fields;
    static Options first; // Its padding is zeros.
    if (setting("PRIME") != 0) launch_kernel("_Z5primePf7Options", 1, 8, u, (first.damping = setting("PRIME"), first));
    const unsigned threads = setting("TUNE") != 0 ? tuned_threads() : 64;

    const auto advance = [&](int step) {
        if (step == setting("DAMPING_AT", -1)) options.damping = 0.5;
        const auto rate = static_cast<float>(step >= setting("RATE_FROM") ? setting("RATE", 0.25) : 0.25);
        launch_kernel("_Z5relaxPfPKfifi", size / threads, threads, v, u, size, rate, step); // RELAX
        launch_kernel("_Z4damp7Options", size / threads, threads, options);
        if (setting("NODE") == 0) return;
        static Table table{.count = 2, .factors = {}};
        if (setting("STALE", 1) != 0) table = table_for(0);
        table.factors[1] = static_cast<float>(setting("NODE"));
        launch_kernel("_Z4clipPf5Table", 1, 1, v, table);
    };
    void* const graph = setting("GRAPH") != 0 ? graph_of([&] { advance(0); }) : nullptr;
    std::string printed;
    for (int step = 0; step < setting("STEPS", 40); ++step) {
        if (step == setting("CRASH_AT", -1)) crash();
        if (step == setting("PAUSE_AT", -1) && id == 0) {
            std::fputs("paused\n", stderr);
            while (true) pause();
        }
        if (step == setting("EXTRA_AT", -1))
            launch_kernel("_Z5nudgePff", 1, 8, u, static_cast<float>(setting("NUDGE")));
        if (id == 0) launch_the_rest(step, u, total);
        graph != nullptr ? call("cuGraphLaunch", "hipGraphLaunch", graph, stream) : advance(step);
        call("cuStreamSynchronize", "hipStreamSynchronize", stream);
        call("cuMemcpyDtoD", "hipMemcpyDtoD", u, v, size * sizeof(float));
        call("cuCtxSynchronize", "hipDeviceSynchronize");
        if (step % 10 != 9) continue;
        launch_kernel("_Z6gatherPfPKfi7Options", 1, 1, scratch, u, size, options);
        launch_kernel("_Z6reportPfPKf", 1, 1, total, scratch);
        if (step >= setting("RACE_FROM", 1e9)) launch_kernel("_Z7scatterPfPKf", size / 4, 4, total, u);
        float sum = 0;
        const auto fetch = [&] { enter(), sum = download(total); };
        setting("HELPER") != 0 ? std::thread(fetch).join() : fetch();
        char line[64];
        std::snprintf(line, sizeof line, "%d step %d sum %a\n", id, step, sum);
        printed += line;
        if (setting("REST") != 0) use_the_rest(u);
    }
    std::fputs(printed.c_str(), stdout);
    if (setting("RESERVED") == 0) call("cuMemFree", "hipFree", u);
}

} // namespace

int main(int /*argc*/, char** argv) {
    is_hip = std::string(argv[1]) == "hip";
    call("cuInit", "hipInit", 0);
    if (!is_hip) call("cuDevicePrimaryCtxRetain", "", &context, 0);
    enter();
    call("cuStreamCreate", "hipStreamCreateWithFlags", &stream, 1);
    std::ostringstream bytes;
    bytes << std::ifstream(argv[2]).rdbuf();
    const std::string code = bytes.str();
    image = code.data();
    load(code);
    std::vector<std::jthread> others;
    for (int id = 1; id < setting("THREADS"); ++id) others.emplace_back(solve, id);
    solve(0);
    others.clear();
    return static_cast<int>(setting("STATUS"));
}
