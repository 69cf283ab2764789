// Chooses between a kernel's two programs. A block's threads all come here, and all take the same one: otherwise they
// would run one after the other.
var<workgroup> in_reset: atomic<u32>;

fn run(cycles: u32, works: bool) -> u32 {
    atomicStore(&in_reset, 0u);
    workgroupBarrier();
    var before_wrap = 0u;
    if (works) {
        before_wrap = min(cycles, ~GET(CYCLE_WORD));
        var post_reset = GET(CYCLE_WORD) >= POST_RESET_CYCLE && before_wrap != 0;
        for (var row = POST_RESET_TABLE; row != POST_RESET_TABLE + 2 * POST_RESET_COUNT; row += 2) {
            post_reset &= GET(LOAD_ROM(row, 0)) == LOAD_ROM(row, 1);
        }
        if (!post_reset) { atomicStore(&in_reset, 1u); }
    }
    workgroupBarrier();
    var done = 0u;
    if (works) {
        if (atomicLoad(&in_reset) == 0) { done = run_post_reset(before_wrap); } else { done = run_any(cycles); }
    }
    return done;
}
