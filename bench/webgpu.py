"""The same sweeps on cuda and on webgpu. On a machine with one GPU, that is the same card."""

import re
from functools import partial

from bench.cores import CORES, Core
from bench.measurements import RUN_FILE, Bench, heading, rate, row, seconds

SWEEPS = {
    "sorter": ((1 << 16, 1 << 19), (1 << 19, 1 << 16)),
    "vexriscv": ((1 << 16, 1 << 17),),
    "rocket": ((6144, 1 << 11), (1 << 14, 1 << 11)),
}


def batch_seconds(bench: Bench, core: Core, cycles: int, instances: int, backend: str) -> float:
    """As `run` reports them, which leaves out starting, compiling and loading."""
    options = ("--cycles", cycles, "--instances", instances, "--backend", backend, "-o", RUN_FILE, "--force")
    summary = bench.replay("run", core.design(bench.inputs.folder), *options).stderr
    return float(re.findall(r"in ([\d.]+) s", summary)[-1])


def against_cuda(bench: Bench) -> None:
    backends = bench.replay.backends()
    if not backends["cuda"]["available"]:
        return print("\nPart webgpu is skipped: cuda is unavailable.")
    if not backends["webgpu"]["available"]:
        raise SystemExit(f"webgpu is unavailable beside cuda: {backends['webgpu']['detail']}")
    print(f"\nwebgpu: {backends['webgpu']['detail']}")
    heading(
        "Recording, a seed each",
        "Instances",
        "Cycles",
        "cuda",
        "webgpu",
        "Share",
        "First webgpu run of one cycle, seconds",
    )
    for core in CORES:
        compiled = seconds(partial(batch_seconds, bench, core, 1, 1, "webgpu"))
        batch_seconds(bench, core, 1, 1, "cuda")
        for instances, unscaled in SWEEPS[core.name]:
            cycles, times, digests = bench.scaled(unscaled), [], []
            for backend in ("cuda", "webgpu"):
                times.append(batch_seconds(bench, core, cycles, instances, backend))
                digests.append(bench.replay.digests(RUN_FILE))
            if digests[0] != digests[1]:
                raise SystemExit(f"{core.title}: cuda has {digests[0]}, webgpu has {digests[1]}")
            rates = (rate(instances * cycles, elapsed) for elapsed in times)
            row(core.title, f"{instances:,}", f"{cycles:,}", *rates, f"{times[0] / times[1]:.0%}", f"{compiled:.1f}")
