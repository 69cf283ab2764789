// Turns the records of a trace table into sorted rows with counts. Equal keys are brought together first, by hashing,
// so that the sort sees each key once. It needs only barriers and 32-bit atomics, and assumes no warp width.
using namespace replay::kernels;

static __device__ void copy_words(u32* to, const u32* from, u32 count) {
    for (u32 k = 0; k < count; ++k) to[k] = from[k];
}

/// Negative, zero or positive.
static __device__ int compare_keys(const u32* a, const u32* b, u32 key_words) {
    for (u32 k = key_words; k-- > 0;) {
        if (a[k] != b[k]) return a[k] < b[k] ? -1 : 1;
    }
    return 0;
}

/// The one item that stands for all with the key of `item`: whichever came first. A slot names an item, whose key
/// never changes, so keys of any width need no lock. `slot_count` is a power of two above the number of items.
static __device__ u32 owner_of(u32 item, const u32* items, u32 stride, u32 key_words, u32* slots, u32 slot_count) {
    const u32* key = items + u64(item) * stride;
    u32 hash = 0;
    for (u32 k = 0; k < key_words; ++k) {
        hash = (hash ^ key[k]) * 0x85ebca6bu;
        hash = (hash ^ hash >> 15) * 0xc2b2ae35u;
        hash ^= hash >> 16;
    }
    for (;; ++hash) {
        const u32 found = atomicCAS(&slots[hash & (slot_count - 1)], 0u, item + 1);
        if (found == 0) return item;
        if (compare_keys(key, items + u64(found - 1) * stride, key_words) == 0) return found - 1;
    }
}

// A block takes a tile of one segment's records, and appends a row for each distinct key in it.
extern "C" __global__ void replay_combine_records(const Reduction job) {
    __shared__ u32 slots[2 * most_tile_records];
    __shared__ u32 counts[most_tile_records];
    __shared__ u32 distinct;
    __shared__ u32 first_row;
    const u32 tile = job.first_tile + blockIdx.x;
    const u32 segment = tile / job.segment_tiles;
    const u32 start = tile % job.segment_tiles * job.tile_records;
    const u32 used = job.buffer.used[segment];
    if (start >= used) return;
    const u32 size = used - start < job.tile_records ? used - start : job.tile_records;
    const u32* keys = job.buffer.records + (u64(segment) * job.buffer.room + start) * job.key_words;

    for (u32 i = threadIdx.x; i < job.slot_count; i += blockDim.x) slots[i] = 0;
    for (u32 i = threadIdx.x; i < size; i += blockDim.x) counts[i] = 0;
    if (threadIdx.x == 0) distinct = 0;
    __syncthreads();
    for (u32 i = threadIdx.x; i < size; i += blockDim.x)
        atomicAdd(&counts[owner_of(i, keys, job.key_words, job.key_words, slots, job.slot_count)], 1u);
    __syncthreads();
    u32 owned = 0;
    for (u32 i = threadIdx.x; i < size; i += blockDim.x) owned += counts[i] != 0 ? 1 : 0;
    const u32 before = owned != 0 ? atomicAdd(&distinct, owned) : 0;
    __syncthreads();
    if (threadIdx.x == 0) first_row = atomicAdd(job.row_count, distinct);
    __syncthreads();

    u32* row = job.rows + u64(first_row + before) * (job.key_words + 2);
    for (u32 i = threadIdx.x; i < size; i += blockDim.x) {
        if (counts[i] == 0) continue;
        copy_words(row, keys + i * job.key_words, job.key_words);
        row[job.key_words] = counts[i];
        row[job.key_words + 1] = 0;
        row += job.key_words + 2;
    }
}

// A thread adds the count of its row to the row that owns its key.
extern "C" __global__ void replay_add_rows(const Reduction job) {
    const u32 row = u32(thread_number());
    if (row >= job.size) return;
    const u32 stride = job.key_words + 2;
    const u32 owner = owner_of(row, job.rows, stride, job.key_words, job.slots, job.slot_count);
    if (owner == row) return;
    const u32* count = job.rows + u64(row) * stride + job.key_words;
    u32* sum = job.rows + u64(owner) * stride + job.key_words;
    const u32 high = count[1] + (atomicAdd(&sum[0], count[0]) > ~count[0] ? 1 : 0);
    if (high != 0) atomicAdd(&sum[1], high);
}

// A thread empties its slot, and appends the owner that was in it to the spare rows.
extern "C" __global__ void replay_collect_rows(const Reduction job) {
    const u32 slot = u32(thread_number());
    if (slot >= job.slot_count || job.slots[slot] == 0) return;
    const u32 stride = job.key_words + 2;
    const u32 place = atomicAdd(job.row_count, 1u);
    copy_words(job.spare + u64(place) * stride, job.rows + u64(job.slots[slot] - 1) * stride, stride);
    job.slots[slot] = 0;
}

// One pass of a merge sort of distinct keys. A thread finds its row's place by a search in the neighbouring run.
extern "C" __global__ void replay_merge_rows(const Reduction job) {
    const u32 row = u32(thread_number());
    if (row >= job.size) return;
    const u32 stride = job.key_words + 2;
    const u32* key = job.rows + u64(row) * stride;
    const u32 other = (row / job.run ^ 1) * job.run;
    u32 low = other;
    for (u32 high = other + job.run < job.size ? other + job.run : job.size; low < high;) {
        const u32 middle = low + (high - low) / 2;
        if (compare_keys(job.rows + u64(middle) * stride, key, job.key_words) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const u32 place = row - row % (2 * job.run) + row % job.run + (low - other);
    copy_words(job.spare + u64(place) * stride, key, stride);
}

// For a table with a counter for each key: a thread empties the copies of one into the row of that number.
extern "C" __global__ void replay_sum_counters(const Reduction job) {
    const u32 key = u32(thread_number());
    if (key >= job.size) return;
    u64* copies = job.buffer.counters + u64(key) * job.buffer.copies;
    u64 sum = 0;
    for (u32 i = 0; i < job.buffer.copies; ++i) {
        sum += copies[i];
        copies[i] = 0;
    }
    u32* row = job.rows + u64(key) * 3;
    row[0] = key;
    row[1] = u32(sum);
    row[2] = u32(sum >> 32);
}
