"""What trace tables cost a recorded sweep: each table of the PicoRV32 coverage example alone, and cover points."""

import os
from functools import partial

from harness import sorter

from bench.measurements import RUN_FILE, Bench, best_seconds, heading, rate, row, seconds

RESET_CYCLES = 8
TABLES = {
    "cover": "Four cover points, one hit in nearly every cycle",
    "states": "An 8-bit key in every cycle",
    "fetches": "A 32-bit key at every instruction fetch",
    "results": "A 96-bit key that never repeats",
}

Rows = list[list[str]]


def require(what: str, counted: object, expected: object) -> None:
    if counted != expected:
        raise SystemExit(f"{what}: the table has {counted}, and should have {expected}")


def total(rows: Rows) -> int:
    return sum(int(each[-1]) for each in rows)


def check(bench: Bench, tables: dict[str, Rows], instances: int, cycles: int) -> None:
    """Against arithmetic and Verilator, and counters against records where both count the same event."""
    points = {name: int(count) for name, _, count in tables["cover"]}
    require("cycles after the reset", points["running"], instances * (cycles - RESET_CYCLES))
    require("traps", points["trapped"], 0)
    require("cycles in all states", total(tables["states"]), instances * cycles)
    require("fetches", total(tables["fetches"]), points["fetched"])
    require("fetches of the reset vector", tables["fetches"][0], ["0x00000000", str(instances)])
    require("results", (len(tables["results"]), total(tables["results"])), (points["reported"], points["reported"]))
    for seed in (0, instances // 3, instances - 1):
        rounds, key = bench.verilator(cycles, seed)["rounds"], f"{seed:#010x}"
        reported = [int(each[2], 16) for each in tables["results"] if each[0] == key]
        require(f"results of seed {seed}", reported, [sorter.after_rounds(seed, n + 1).result for n in range(rounds)])


def tables(bench: Bench) -> None:
    on_gpu = "cuda" in bench.replay.available_backends()
    backend, instances = ("cuda", 1 << 20) if on_gpu else ("cpu", 64 * len(os.sched_getaffinity(0)))
    cycles = bench.scaled(1 << 16 if on_gpu else 1 << 20)
    options = ("--backend", backend, "--every", cycles, "--instances")

    def measure(design: str) -> float:
        bench.record(design, 1, *options, min(instances, 4096))  # Fills the compile cache.
        sweep = partial(bench.record, design, cycles, *options, instances)
        return seconds(sweep) if on_gpu else best_seconds(sweep)[0]

    plain = measure("sorter")
    bench.check_sorter(cycles, instances - 1)
    digests = bench.replay.digests(RUN_FILE)
    title = f"PicoRV32 on {backend}, recording {instances:,} instances for {cycles:,} cycles"
    heading(title, "Counted", "Rows", "Seconds", "Instance-cycles/s", "Cost")
    row("No table", "", "", f"{plain:.2f}", rate(instances * cycles, plain), "")
    printed: dict[str, Rows] = {}
    for name, description in TABLES.items():
        elapsed = measure(f"traced-{name}")
        if bench.replay.digests(RUN_FILE) != digests:
            raise SystemExit(f"the table {name} changed the run's digests")
        rows = printed[name] = [line.split(",") for line in bench.replay("log", RUN_FILE, name).stdout.splitlines()[1:]]
        speed, cost = rate(instances * cycles, elapsed), f"{elapsed / plain - 1:+.1%}"
        row(description, f"{total(rows):,}", f"{len(rows):,}", f"{elapsed:.2f}", speed, cost)
    check(bench, printed, instances, cycles)
