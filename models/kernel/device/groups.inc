// Cooperative groups within a block, wherever the toolkit's own header is not to be had. They have no sync() for a grid,
// so code that needs one does not compile.
#if defined(__HIP__) ? !REPLAY_IS_HIP : !defined(__CUDACC_RTC__) || !__has_include(<cooperative_groups.h>)
#ifdef __HIP__ // hipRTC has its own, whose warps are whole wavefronts.
#define cooperative_groups replay_groups
#endif
namespace cooperative_groups {

class thread_block {
public:
    __device__ static void sync() { __syncthreads(); }
    __device__ static unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
    __device__ static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    __device__ static unsigned size() { return num_threads(); }
    __device__ static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    __device__ static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    __device__ static dim3 dim_threads() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    __device__ static dim3 group_dim() { return dim_threads(); }
};
__device__ inline thread_block this_thread_block() { return {}; }

class grid_group {
public:
    typedef unsigned long long Count;
    __device__ static Count block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + Count(gridDim.y) * blockIdx.z); }
    __device__ static Count num_blocks() { return Count(gridDim.x) * gridDim.y * gridDim.z; }
    __device__ static Count thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    __device__ static Count num_threads() { return num_blocks() * thread_block::size(); }
    __device__ static Count size() { return num_threads(); }
    __device__ static dim3 block_index() { return thread_block::group_index(); }
    __device__ static dim3 dim_blocks() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
};
__device__ inline grid_group this_grid() { return {}; }

/// The block, or some lanes of a warp.
class thread_group {
public:
    typedef unsigned long long Lanes;
    __device__ thread_group(thread_block) {}
    __device__ explicit thread_group(Lanes lanes) : lanes_(lanes) {}

    __device__ void sync() const { lanes_ == 0 ? thread_block::sync() : __syncwarp(lanes_); }
    __device__ unsigned num_threads() const { return lanes_ == 0 ? thread_block::size() : __popcll(lanes_); }
    __device__ unsigned size() const { return num_threads(); }
    __device__ unsigned thread_rank() const {
        return lanes_ == 0 ? thread_block::thread_rank() : __popcll(lanes_ & ((Lanes(1) << lane()) - 1));
    }

    __device__ static unsigned lane() { return thread_block::thread_rank() % warpSize; }
    __device__ static Lanes tile_of(unsigned size) { return ~Lanes(0) >> (64 - size) << lane() / size * size; }

protected:
    Lanes lanes_ = 0;
};

/// Some lanes of a warp, which are ranked from the lowest.
class coalesced_group : public thread_group {
public:
    __device__ explicit coalesced_group(Lanes lanes) : thread_group(lanes) {}

    /// It takes any struct, a word at a time. A rank that the group lacks gives the thread its own value.
    template <typename T> __device__ T shfl(T value, unsigned rank) const { return from(value, rank % size()); }
    template <typename T> __device__ T shfl_down(T value, unsigned step) const { return from(value, thread_rank() + step); }
    template <typename T> __device__ T shfl_up(T value, unsigned step) const { return from(value, thread_rank() - step); }
    template <typename T> __device__ T shfl_xor(T value, unsigned mask) const { return from(value, thread_rank() ^ mask); }
    __device__ int any(int vote) const { return __any_sync(lanes_, vote); }
    __device__ int all(int vote) const { return __all_sync(lanes_, vote); }
    __device__ auto ballot(int vote) const {
        const auto votes = __ballot_sync(lanes_, vote);
        auto ranked = votes & 0;
        Lanes rest = lanes_;
        for (unsigned rank = 0; rest != 0; rest &= rest - 1, ++rank) ranked |= (votes >> (__ffsll((long long)rest) - 1) & 1) << rank;
        return ranked;
    }

private:
    template <typename T> __device__ T from(T value, unsigned rank) const {
        Lanes rest = lanes_;
        for (unsigned i = rank < size() ? rank : thread_rank(); i > 0; --i) rest &= rest - 1;
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, &value, sizeof value);
        for (unsigned& word : words) word = __shfl_sync(lanes_, word, __ffsll((long long)rest) - 1);
        memcpy(&value, words, sizeof value);
        return value;
    }
};
__device__ inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned threads, typename Parent = void> class thread_block_tile : public coalesced_group {
    static_assert(threads > 0 && (threads & (threads - 1)) == 0 && threads <= (REPLAY_WARP == 0 ? 32 : REPLAY_WARP),
                  "a tile's size must be a power of two, and at most that of a warp");

public:
    __device__ explicit thread_block_tile(unsigned parent_size) : coalesced_group(tile_of(threads)), parent_size_(parent_size) {}
    template <typename Other> __device__ thread_block_tile(const thread_block_tile<threads, Other>& other)
        : thread_block_tile(other.meta_group_size() * threads) {}

    __device__ static constexpr unsigned num_threads() { return threads; }
    __device__ static constexpr unsigned size() { return threads; }
    __device__ static unsigned thread_rank() { return thread_block::thread_rank() % threads; }
    __device__ unsigned meta_group_rank() const { return thread_block::thread_rank() % parent_size_ / threads; }
    __device__ unsigned meta_group_size() const { return (parent_size_ + threads - 1) / threads; }

private:
    unsigned parent_size_;
};

template <unsigned threads, typename Parent> __device__ thread_block_tile<threads, Parent> tiled_partition(const Parent& parent) {
    return thread_block_tile<threads, Parent>(parent.size());
}
__device__ inline thread_group tiled_partition(const thread_group&, unsigned threads) {
    return thread_group(thread_group::tile_of(threads));
}
__device__ inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(1); }
template <typename Group> __device__ void sync(const Group& group) { group.sync(); }

#define REPLAY_FUNCTOR(name, result)                                                                                   \
    template <typename T> struct name { __device__ T operator()(T a, T b) const { return result; } };
REPLAY_FUNCTOR(plus, a + b) REPLAY_FUNCTOR(less, b < a ? b : a) REPLAY_FUNCTOR(greater, a < b ? b : a)
REPLAY_FUNCTOR(bit_and, a & b) REPLAY_FUNCTOR(bit_or, a | b) REPLAY_FUNCTOR(bit_xor, a ^ b)

template <typename T, typename Join = plus<T>> __device__ T inclusive_scan(const coalesced_group& group, T value, Join join = {}) {
    for (unsigned step = 1; step < group.size(); step *= 2) {
        const T before = group.shfl_up(value, step);
        if (group.thread_rank() >= step) value = join(value, before);
    }
    return value;
}
template <typename T, typename Join = plus<T>> __device__ T exclusive_scan(const coalesced_group& group, T value, Join join = {}) {
    const T before = group.shfl_up(inclusive_scan(group, value, join), 1);
    return group.thread_rank() == 0 ? T() : before;
}

/// Every thread gets the same result.
template <typename T, typename Join> __device__ T reduce(const coalesced_group& group, T value, Join join) {
    if (group.size() != warpSize) return group.shfl(inclusive_scan(group, value, join), group.size() - 1);
    for (unsigned step = warpSize / 2; step > 0; step /= 2) value = join(value, group.shfl_xor(value, step));
    return value;
}
template <unsigned threads, typename Parent, typename T, typename Join>
__device__ T reduce(const thread_block_tile<threads, Parent>& tile, T value, Join join) {
    for (unsigned step = threads / 2; step > 0; step /= 2) value = join(value, tile.shfl_xor(value, step));
    return value;
}

} // namespace cooperative_groups
#endif
