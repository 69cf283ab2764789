// Moves images between the host's order, one after another, and a GPU's groups of lanes.
using namespace replay::kernels;

static_assert(GROUP == transpose_tile_words);

// A block moves a square of GROUP lanes by GROUP words through shared memory, so that both sides are coalesced.
extern "C" __global__ void replay_transpose(const Transpose job) {
    __shared__ u32 tile[GROUP][GROUP + 1];
    const u32 tiles = (job.image_words + GROUP - 1) / GROUP;
    const u64 group = job.first / GROUP + blockIdx.x / tiles;
    const u32 first_word = blockIdx.x % tiles * GROUP;
    const u32 x = threadIdx.x % GROUP;

    for (u32 step = 0; step < 2; ++step) {
        const bool on_state = (step == 0) != (job.to_state != 0);
        for (u32 y = threadIdx.x / GROUP; y < GROUP; y += blockDim.x / GROUP) {
            const u32 lane = on_state ? x : y;
            const u32 column = on_state ? y : x;
            const u64 image = group * GROUP + lane - job.first;
            const u32 word = first_word + column;
            if (image >= job.count || word >= job.image_words) continue;
            u32& place = on_state ? job.state[(group * job.lane_words + word) * GROUP + lane]
                                  : job.images[image * job.image_words + word];
            if (step == 0)
                tile[lane][column] = place;
            else
                place = tile[lane][column];
        }
        __syncthreads();
    }
}
