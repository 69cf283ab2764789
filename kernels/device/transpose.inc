// Moves images between the host's order, one after another, and a GPU's groups of lanes.
using namespace replay::kernels;

// A block moves a tile of GROUP lanes through shared memory, so that both sides are coalesced.
extern "C" __global__ void replay_transpose(const Transpose job) {
    constexpr u32 columns = transpose_tile_words;
    __shared__ u32 tile[GROUP][columns + 1];
    const u32 tiles = (job.image_words + columns - 1) / columns;
    const u64 group = job.first / GROUP + blockIdx.x / tiles;
    const u32 first_word = blockIdx.x % tiles * columns;

    for (u32 step = 0; step < 2; ++step) {
        const bool on_state = (step == 0) != (job.to_state != 0);
        for (u32 i = threadIdx.x; i < GROUP * columns; i += blockDim.x) {
            const u32 lane = on_state ? i % GROUP : i / columns;
            const u32 column = on_state ? i / GROUP : i % columns;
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
