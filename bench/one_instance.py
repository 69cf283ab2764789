"""One instance of each processor on `cpu` beside Verilator: how fast it records, and how soon it starts."""

import os
import shutil
import tempfile
from dataclasses import replace
from functools import partial

from bench.cores import ALL_CORES, Core, child_seconds
from bench.measurements import RUN_FILE, Bench, best_seconds, heading, rate, row, seconds

CYCLES = 20_000_000  # Of PicoRV32.
THREADED_SHARE = 10  # Threads slow a small design down so much that they get fewer cycles.


def check(bench: Bench, core: Core, cycles: int, threaded: bool = False) -> None:
    """The last recording must hold Verilator's result."""
    ours = bench.replay.show(RUN_FILE, cycles, "result", "rounds")
    if ours != (theirs := core.verilator(bench.inputs.folder, cycles, 0, threaded)):
        raise SystemExit(f"{core.title} at cycle {cycles}: replay has {ours}, Verilator has {theirs}")


def speed(bench: Bench, core: Core) -> None:
    folder, cycles = bench.inputs.folder, bench.scaled(CYCLES // core.cost * min(core.cost, 2))
    record = partial(bench.record, core.name, cycles, "--backend", "cpu")
    bench.record(core.name, 1, "--backend", "cpu")
    theirs, ours = best_seconds(partial(core.verilator, folder, cycles, 0), record)
    check(bench, core, cycles)
    alone, threaded = rate(cycles, theirs), "too few cores"
    if (threads := core.threads(folder)) <= len(os.sched_getaffinity(0)):
        fewer = cycles // THREADED_SHARE
        check(bench, core, fewer, threaded=True)
        (elapsed,) = best_seconds(partial(core.verilator, folder, fewer, 0, True))
        threaded, theirs = f"{rate(fewer, elapsed)} on {threads}", min(theirs, elapsed * cycles / fewer)
    row(core.title, f"{cycles:,}", alone, threaded, rate(cycles, ours), f"{theirs / ours:.1f}x")


def start(bench: Bench, core: Core, from_source: bool) -> None:
    design = core.design(bench.inputs.folder)
    source = design.with_suffix(".toml") if from_source else design
    with tempfile.TemporaryDirectory() as cache:
        cold = replace(bench.replay, env={"REPLAY_CACHE": cache})
        before = child_seconds()
        elapsed = seconds(partial(cold, "run", source, "--cycles", 1, "--backend", "cpu"))
        ours = child_seconds() - before
    theirs = core.build_seconds(bench.inputs.folder)["verilator"]
    comparison = (f"{theirs:.1f}", f"{theirs / ours:.1f}x") if from_source else ()
    row(core.title, f"{elapsed:.1f}", f"{ours:.1f}", *comparison)


def one_instance(bench: Bench) -> None:
    heading("Cycles/s of one instance", "Cycles", "Verilator", "With --threads", "cpu, recording", "Against the better")
    for core in ALL_CORES:
        speed(bench, core)
    from_source = shutil.which("verilator") is not None
    title = f"From {'source' if from_source else 'a design file'} to compiled code, with a cold cache"
    comparison = ("Verilator's processor seconds", "Gain") if from_source else ()
    heading(title, "Seconds", "Processor seconds", *comparison)
    for core in ALL_CORES:
        start(bench, core, from_source)
