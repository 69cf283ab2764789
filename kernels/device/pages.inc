// Snapshots: finds the pages that changed, and packs them in the host's order. Nothing here depends on a warp's width.
using namespace replay::kernels;

static __device__ u64 thread_number() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

static __device__ u32 page_start(const Pages& job, u32 page) {
    return page == 0 ? 0 : job.head_words + (page - 1) * job.page_words;
}

static __device__ u32 page_size(const Pages& job, u32 page) {
    const u32 rest = job.image_words - page_start(job, page);
    return page == 0 ? job.head_words : rest < job.page_words ? rest : job.page_words;
}

/// The first lane's first word. Each next word is GROUP further on.
static __device__ const u32* page_in_group(const Pages& job, u64 group, u32 page) {
    return job.state + (group * job.lane_words + page_start(job, page)) * GROUP;
}

namespace xxh64 {

constexpr u64 prime1 = 0x9e3779b185ebca87ull;
constexpr u64 prime2 = 0xc2b2ae3d27d4eb4full;
constexpr u64 prime3 = 0x165667b19e3779f9ull;
constexpr u64 prime4 = 0x85ebca77c2b2ae63ull;
constexpr u64 prime5 = 0x27d4eb2f165667c5ull;

static __device__ u64 rotate(u64 x, u32 bits) { return x << bits | x >> (64 - bits); }
static __device__ u64 absorb(u64 sum, u64 input) { return rotate(sum + input * prime2, 31) * prime1; }

} // namespace xxh64

/// The second half of a key, as state/image/snapshot.cpp computes it.
struct Check {
    u64 sum;
    u64 salt;

    __device__ u64 add(u64 input) {
        salt += 0x9e3779b97f4a7c15ull;
        u64 x = input + salt;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
        x = (x ^ x >> 27) * 0x94d049bb133111ebull;
        sum += x ^ x >> 31;
        return input;
    }
};

static __device__ u64 pair_at(const u32* words, u32 i) { return words[i * GROUP] | u64(words[(i + 1) * GROUP]) << 32; }

/// XXH64 with seed 0. It adds what it reads to `check`.
static __device__ u64 digest_of(const u32* words, u32 size, Check& check) {
    using namespace xxh64;
    u64 hash = prime5;
    u32 i = 0;
    if (size >= 8) {
        u64 sums[4] = {prime1 + prime2, prime2, 0, 0 - prime1};
        for (; i + 8 <= size; i += 8) {
            for (u32 k = 0; k < 4; ++k) sums[k] = absorb(sums[k], check.add(pair_at(words, i + 2 * k)));
        }
        hash = rotate(sums[0], 1) + rotate(sums[1], 7) + rotate(sums[2], 12) + rotate(sums[3], 18);
        for (u32 k = 0; k < 4; ++k) hash = (hash ^ absorb(0, sums[k])) * prime1 + prime4;
    }
    hash += size * 4;
    for (; i + 2 <= size; i += 2) hash = rotate(hash ^ absorb(0, check.add(pair_at(words, i))), 27) * prime1 + prime4;
    if (i < size) hash = rotate(hash ^ check.add(words[i * GROUP]) * prime1, 23) * prime2 + prime3;
    hash = (hash ^ hash >> 33) * prime2;
    hash = (hash ^ hash >> 29) * prime3;
    return hash ^ hash >> 32;
}

// A thread for each page of each lane, with neighbours on neighbouring lanes. It leaves out what has not changed.
extern "C" __global__ void replay_hash_pages(const Pages job) {
    const u64 tile = thread_number() / GROUP;
    const u32 column = thread_number() % GROUP;
    const u64 group = tile / job.pages;
    const u32 page = tile % job.pages;
    const u64 lane = group * GROUP + column;
    if (lane >= job.lanes) return;

    const u32 size = page_size(job, page);
    Check check{size, 0};
    const u64 digest = digest_of(page_in_group(job, group, page) + column, size, check);
    const u64 slot = lane * job.pages + page;
    u64* key = job.keys + 2 * slot;
    job.places[slot] = page != 0 && key[0] == digest && key[1] == check.sum ? left_out : 0;
    key[0] = digest;
    key[1] = check.sum;
}

static __device__ bool same_keys(const Pages& job, u64 a, u64 b) {
    return job.keys[2 * a] == job.keys[2 * b] && job.keys[2 * a + 1] == job.keys[2 * b + 1];
}

// A thread for each segment. It also leaves out what equals a neighbour.
extern "C" __global__ void replay_place_pages(const Pages job) {
    const u64 slots = u64(job.lanes) * job.pages;
    const u64 first = thread_number() * segment_slots;
    if (first >= slots) return;
    u32 words = 0;
    u32 page = first % job.pages;
    for (u64 slot = first; slot < first + segment_slots && slot < slots; ++slot) {
        if (job.places[slot] != left_out) {
            const bool repeated = page != 0 && ((slot >= job.pages && same_keys(job, slot, slot - job.pages)) ||
                                                same_keys(job, slot, slot - 1));
            job.places[slot] = repeated ? left_out : words;
            if (!repeated) words += page_size(job, page);
        }
        if (++page == job.pages) page = 0;
    }
    job.sizes[thread_number()] = words;
}

// A block for each page of each group that the slots touch. Tiles pass through shared memory, so that both sides are
// coalesced.
extern "C" __global__ void replay_pack_pages(const Pages job) {
    __shared__ u32* targets[GROUP];
    constexpr u32 columns = 1024 / GROUP;
    __shared__ u32 tile[GROUP][columns + 1];
    const u64 group = job.first_slot / job.pages / GROUP + blockIdx.x / job.pages;
    const u32 page = blockIdx.x % job.pages;
    for (u32 column = threadIdx.x; column < GROUP; column += blockDim.x) {
        const u64 slot = (group * GROUP + column) * job.pages + page;
        targets[column] = nullptr;
        if (slot < job.first_slot || slot >= job.end_slot || job.places[slot] == left_out) continue;
        const u64 start = job.starts[slot / segment_slots] - job.starts[job.first_slot / segment_slots];
        targets[column] = job.packed + start + job.places[slot];
    }
    __syncthreads();
    bool any = false;
    for (u32 column = 0; column < GROUP; ++column) any |= targets[column] != nullptr;
    if (!any) return;

    const u32* words = page_in_group(job, group, page);
    const u32 size = page_size(job, page);
    for (u32 first = 0; first < size; first += columns) {
        for (u32 i = threadIdx.x; i < GROUP * columns; i += blockDim.x) {
            if (targets[i % GROUP] != nullptr && first + i / GROUP < size) tile[i % GROUP][i / GROUP] = words[first * GROUP + i];
        }
        __syncthreads();
        for (u32 i = threadIdx.x; i < GROUP * columns; i += blockDim.x) {
            u32* const target = targets[i / columns];
            if (target != nullptr && first + i % columns < size) target[first + i % columns] = tile[i / columns][i % columns];
        }
        __syncthreads();
    }
}

extern "C" __global__ void replay_fill(const Fill job) {
    if (thread_number() < job.count) job.items[thread_number()] = job.value;
}
