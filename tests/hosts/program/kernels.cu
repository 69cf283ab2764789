// The kernels of solver.cpp, for nvcc and for the mock. EDIT_FROM makes `relax` wrong from that step on.
#ifdef MOCK_KERNEL
#define VARIABLE __attribute__((section(".nv.global")))
#define printf mock_printf
extern "C" void mock_printf(const char* format, int count, double value);
#else
#define VARIABLE __device__
#define MOCK_KERNEL(function, symbol)
#endif

#ifndef NAN_AT
#define NAN_AT (-1)
#endif

#ifndef VISITS
#define VISITS 0
#endif

struct Options {
    bool counts; // Padding follows.
    double damping;
    float** fields;
};

struct Table {
    int count;
    float factors[79]; // Those past the count hold anything.
};

VARIABLE float gain;               // The host sets it.
VARIABLE unsigned visits = VISITS; // The host never names it.

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void relax(float* to, const float* from, int size, float rate, int step) {
    const int i = INDEX;
    float value = from[i] + rate * (from[(i + 1) % size] - from[i]);
#ifdef EDIT_FROM
    if (step >= EDIT_FROM && i == 300) value *= 1.0001f;
#endif
    to[i] = step == NAN_AT && i == 77 ? value * 1e38f * 1e38f : value;
}

// It reaches its field only through a pointer in the device's memory.
__global__ void damp(Options options) {
    options.fields[0][INDEX] *= static_cast<float>(options.damping) * gain;
    if (INDEX == 0 && options.counts) options.fields[0][0] += ++visits % 3;
}

// The second word of the scratch is as a struct's padding: it holds anything, and nothing reads it.
__global__ void gather(float* scratch, const float* from, int size, Options options) {
    float sum = 0;
    for (int i = 0; i < size; ++i) sum += from[i];
    scratch[0] = sum;
    scratch[1] = reinterpret_cast<const unsigned char*>(&options)[1];
}

__global__ void report(float* total, const float* scratch) { *total = scratch[0]; }

__global__ void scatter(float* total, const float* from) { atomicAdd(total, from[INDEX] * (1 + INDEX % 7 * 1000)); }

__global__ void prime(float* field, Options options) { field[INDEX] *= static_cast<float>(options.damping); }

__global__ void nudge(float* field, float amount) { field[INDEX] += amount; }

__global__ void scale(float* field, Table table) {
    for (int i = 0; i < table.count; ++i) field[INDEX] *= table.factors[i];
}

__global__ void pile(float* total, const float* from, Table table) {
    atomicAdd(total, from[INDEX] * (1 + INDEX % 7 * 1000) * table.factors[table.count - 1]);
}

__global__ void pulse(float* field, int step, Options options) {
    if (step == 17) field[INDEX] *= static_cast<float>(options.damping);
}

// These two use their factor only when they are told to.
__global__ void spike(float* field, Table table, int use) {
    if (use == 1) field[INDEX] *= table.factors[table.count - 1];
    if (use == 2) printf("the factor is %d %a\n", use, table.factors[table.count - 1]);
}

__global__ void lift(float* field, int use, const float* factor) {
    if (use == 1) field[INDEX] *= *factor;
}

// So does this one, after its 20th step, which a graph could not tell it.
__global__ void clip(float* field, Table table) {
    if (visits == 20) field[INDEX] *= table.factors[table.count - 1];
}

// These read the host's memory in place: through an argument, a struct, or a pointer in memory.
struct Source {
    float* values;
};

__global__ void absorb(float* field, const float* from) { field[INDEX] += from[INDEX]; }

__global__ void absorb_source(float* field, Source source, int writes) {
    field[INDEX] += source.values[INDEX];
    if (writes != 0 && INDEX == 0) source.values[16] = field[0];
}

__global__ void absorb_stored(float* field, const float* const* from) { field[INDEX] += (*from)[INDEX]; }

__global__ void keep(float** to, Source source) { *to = source.values; }

__global__ void announce(const float* field, int step) { printf("the kernel has %d %a\n", step, field[5]); }

MOCK_KERNEL(relax, _Z5relaxPfPKfifi)
MOCK_KERNEL(damp, _Z4damp7Options)
MOCK_KERNEL(gather, _Z6gatherPfPKfi7Options)
MOCK_KERNEL(report, _Z6reportPfPKf)
MOCK_KERNEL(scatter, _Z7scatterPfPKf)
MOCK_KERNEL(prime, _Z5primePf7Options)
MOCK_KERNEL(nudge, _Z5nudgePff)
MOCK_KERNEL(scale, _Z5scalePf5Table)
MOCK_KERNEL(pile, _Z4pilePfPKf5Table)
MOCK_KERNEL(pulse, _Z5pulsePfi7Options)
MOCK_KERNEL(spike, _Z5spikePf5Tablei)
MOCK_KERNEL(lift, _Z4liftPfiPKf)
MOCK_KERNEL(clip, _Z4clipPf5Table)
MOCK_KERNEL(absorb, _Z6absorbPfPKf)
MOCK_KERNEL(absorb_source, _Z13absorb_sourcePf6Sourcei)
MOCK_KERNEL(absorb_stored, _Z13absorb_storedPfPKPKf)
MOCK_KERNEL(keep, _Z4keepPPf6Source)
MOCK_KERNEL(announce, _Z8announcePKfi)
