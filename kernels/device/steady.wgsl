// Chooses between a kernel's two programs. A block's threads all come here, and all take the same one: otherwise they
// would run one after the other.
var<workgroup> unsteady: atomic<u32>;

fn run(cycles: u32, works: bool) -> u32 {
    atomicStore(&unsteady, 0u);
    workgroupBarrier();
    var before_wrap = 0u;
    if (works) {
        before_wrap = min(cycles, ~GET(CYCLE_WORD));
        var steady = GET(CYCLE_WORD) >= STEADY_CYCLE && before_wrap != 0;
        for (var row = STEADY_TABLE; row != STEADY_TABLE + 2 * STEADY_COUNT; row += 2) {
            steady &= GET(LOAD_ROM(row, 0)) == LOAD_ROM(row, 1);
        }
        if (!steady) { atomicStore(&unsteady, 1u); }
    }
    workgroupBarrier();
    var done = 0u;
    if (works) {
        if (atomicLoad(&unsteady) == 0) { done = run_steady(before_wrap); } else { done = run_any(cycles); }
    }
    return done;
}
