// Cooperative groups within a block. Each line writes one row of `out`.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__device__ int sum_over(cg::thread_group group, int* cells, int value) {
    const unsigned rank = group.thread_rank();
    for (unsigned half = group.size() / 2; half > 0; half /= 2) {
        cells[rank] = value;
        group.sync();
        if (rank < half) value += cells[rank + half];
        cg::sync(group);
    }
    return rank == 0 ? value : 0;
}

__global__ void groups(int (*out)[128]) {
    __shared__ int cells[64];
    const cg::thread_block block = cg::this_thread_block();
    const int t = block.thread_rank();
    const int i = cg::this_grid().thread_rank();
    const int x = (i * 37 + 11) % 101 - 50;
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    const auto eight = cg::tiled_partition<8>(warp);
    cells[t] = x;
    block.sync();
    out[0][i] = cells[63 - t];
    block.sync();
    out[1][i] = sum_over(block, cells, x);
    out[2][i] = sum_over(cg::tiled_partition(block, 16), cells + t / 16 * 16, x);
    out[3][i] = cg::reduce(warp, x, cg::plus<int>());
    out[4][i] = cg::reduce(eight, x, cg::greater<int>());
    out[5][i] = cg::inclusive_scan(eight, x);
    out[6][i] = cg::exclusive_scan(warp, x);
    out[7][i] = eight.shfl_down(x, 3) + 1000 * int(eight.shfl(x * 0.5, 2) * 2);
    out[8][i] = eight.ballot(x > 0);
    out[9][i] = 1000 * block.group_index().x + 100 * warp.meta_group_rank() + 10 * eight.meta_group_rank() +
                eight.thread_rank();
    if (t % 4 == 1) {
        const cg::coalesced_group some = cg::coalesced_threads();
        out[10][i] = 100 * some.size() + some.thread_rank() + 1000 * some.shfl(t, 1);
    }
}
