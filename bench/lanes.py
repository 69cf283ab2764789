"""Many instances at once: on a GPU, in one core's vectors, and by their number."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bench.cores import CORES, PICORV32, Core
from bench.measurements import RUN_FILE, Bench, best_seconds, heading, rate, row, seconds


def verilator_rate(bench: Bench, core: Core, processes: int) -> float:
    cycles = bench.scaled(8_000_000 // core.cost)
    with ThreadPoolExecutor(processes) as pool:
        one = partial(core.verilator, bench.inputs.folder, cycles)
        (elapsed,) = best_seconds(lambda: list(pool.map(one, range(processes))))
    return processes * cycles / elapsed


def check(bench: Bench, core: Core, cycles: int, instances: int) -> None:
    """The last recording must hold Verilator's results, and its instances must have done different work."""
    results = []
    for instance in sorted({0, instances // 3, instances - 1}):
        ours = bench.replay.show(RUN_FILE, cycles, "result", "rounds", instance=instance)
        if ours != (theirs := core.verilator(bench.inputs.folder, cycles, instance)):
            raise SystemExit(f"{core.title}, instance {instance}: replay has {ours}, Verilator has {theirs}")
        results.append(ours["result"])
    if bench.scale >= 1 and len(set(results)) < len(results):
        raise SystemExit(f"instances of {core.title} have the same result: {results}")


def with_cold_cache(bench: Bench, cache: str) -> Bench:
    return replace(bench, replay=replace(bench.replay, env={"REPLAY_CACHE": cache}))


def compile_seconds(bench: Bench, core: Core, *options: object) -> float:
    """What a first run takes over a second one."""
    first = partial(bench.replay, "run", core.design(bench.inputs.folder), "--cycles", 1, *options)
    return seconds(first) - seconds(first)


def sweep(bench: Bench, core: Core, cycles: int, instances: int, backend: str) -> float:
    """The rate of the whole command, recording at the default interval."""
    elapsed = seconds(partial(bench.record, core.name, cycles, "--backend", backend, "--instances", instances))
    check(bench, core, cycles, instances)
    return instances * cycles / elapsed


def gpu(bench: Bench) -> None:
    if "cuda" not in bench.replay.available_backends():
        print("\nSweeps on a GPU are skipped: there is none.")
        return
    processes = len(os.sched_getaffinity(0))
    heading("cuda, a seed each", "Instances", "Cycles", "Instance-cycles/s", f"{processes} Verilators", "Gain")
    compiles = []
    with tempfile.TemporaryDirectory() as cache:
        bench = with_cold_cache(bench, cache)
        for core in CORES:
            theirs = verilator_rate(bench, core, processes)
            compiles.append(compile_seconds(bench, core, "--backend", "cuda", "--schedule", "batch"))
            for instances, unscaled in core.gpu_sweeps:
                cycles = bench.scaled(unscaled)
                ours = sweep(bench, core, cycles, instances, "cuda")
                row(
                    core.title, f"{instances:,}", f"{cycles:,}", rate(ours, 1), rate(theirs, 1), f"{ours / theirs:.1f}x"
                )
    heading("Compile seconds", "NVRTC here", "Front end, where built", "Verilator and g++, where built")
    for core, elapsed in zip(CORES, compiles, strict=True):
        built = core.build_seconds(bench.inputs.folder)
        row(core.title, f"{elapsed:.1f}", f"{built['front end']:.1f}", f"{built['verilator']:.1f}")


def vectors(bench: Bench) -> None:
    instances, allowed = 128, os.sched_getaffinity(0)
    heading(
        f"cpu, one core, {instances} instances", "Cycles", "Instance-cycles/s", "Verilator", "Gain", "Compile seconds"
    )
    with tempfile.TemporaryDirectory() as cache:
        bench = with_cold_cache(bench, cache)
        for core in CORES:
            compiled = compile_seconds(bench, core, "--backend", "cpu", "--instances", instances * len(allowed))
            cycles = bench.scaled((1 << 22) // core.cost)
            os.sched_setaffinity(0, {max(allowed)})
            theirs, ours = verilator_rate(bench, core, 1), sweep(bench, core, cycles, instances, "cpu")
            os.sched_setaffinity(0, allowed)
            row(core.title, f"{cycles:,}", rate(ours, 1), rate(theirs, 1), f"{ours / theirs:.1f}x", f"{compiled:.1f}")


def by_number(bench: Bench) -> None:
    """Prints what bench.plot draws. These are the rates of the batches alone, as `run` reports them."""
    backends = [backend for backend in ("cpu", "cuda") if backend in bench.replay.available_backends()]
    processes = len(os.sched_getaffinity(0))
    one, many = verilator_rate(bench, PICORV32, 1), verilator_rate(bench, PICORV32, processes)
    print("\nengine,instances,rate")
    print(f"Verilator,1,{one:.3g}\nVerilator,{processes},{many:.3g}")
    for backend, cycles_alone, most in (("cpu", 1 << 21, 1 << 14), ("cuda", 1 << 19, 1 << 20)):
        for instances in (1 << power for power in range(0, most.bit_length(), 2) if backend in backends):
            full_at = processes * 8 if backend == "cpu" else 1 << 14
            cycles = bench.scaled(cycles_alone * full_at // max(instances, full_at))
            options = ("--backend", backend, "--schedule", "batch", "--instances", instances, "--cycles", cycles)
            summary = bench.replay("run", PICORV32.design(bench.inputs.folder), *options).stderr
            elapsed = float(re.findall(r"in ([\d.]+) s", summary)[-1])
            print(f"{backend},{instances},{instances * cycles / elapsed:.3g}", flush=True)
