"""What a large sweep costs besides simulating: its table, fanning a checkpoint out, and the export of its values."""

import time
from functools import partial
from pathlib import Path

from bench.inputs import TABLE_ROWS, table_seed
from bench.measurements import Bench, best_seconds, heading, rate, row, usage_of

BOOT = 8  # The example's reset, after which it reads its seed.


def measure(bench: Bench, output: Path, *arguments: object) -> tuple[str, str]:
    """A command's seconds and its peak memory in MiB."""
    start = time.perf_counter()
    usage = usage_of(bench.replay.folder, "replay", *arguments, output=output)
    return f"{time.perf_counter() - start:.2f}", f"{usage.ru_maxrss >> 10}"


def check_export(bench: Bench, output: Path, instances: int, cycles: int) -> None:
    checked = (0, instances // 3, instances - 1)
    with output.open() as lines:
        rows = {number: line.split(",") for number, line in enumerate(lines, -1) if number in (*checked, instances)}
    if set(rows) != set(checked):
        raise SystemExit(f"the export does not have a row for each of {instances} instances")
    for instance in checked:
        ours = {"result": int(rows[instance][3], 16), "rounds": int(rows[instance][4], 16)}
        if ours != (theirs := bench.verilator(cycles, table_seed(instance))):
            raise SystemExit(f"instance {instance} at cycle {cycles}: replay has {ours}, Verilator has {theirs}")


def sweep_commands(bench: Bench) -> None:
    backend = "cuda" if "cuda" in bench.replay.available_backends() else "cpu"
    instances = min(int((TABLE_ROWS if backend == "cuda" else 1 << 11) * bench.scale) + 1, TABLE_ROWS)
    cycles = 1 << 16  # Past the first round, so that each instance has a result of its own.
    output = Path(bench.replay.folder or ".") / "values.csv"

    def sweep(design: str, stop: int) -> None:
        bench.replay(
            "run", bench.inputs.design(design), "--cycles", stop, "--instances", instances, "--backend", backend
        )

    designs = {"sorter": "Its number", "sorter-table": f"A table of {TABLE_ROWS:,} rows"}
    for design in designs:
        sweep(design, 1)
    times = best_seconds(*(partial(sweep, design, cycles) for design in designs))
    heading(f"PicoRV32 on {backend}, {instances:,} instances, each seeded by", "Seconds", "Instance-cycles/s")
    for name, elapsed in zip(designs.values(), times, strict=True):
        row(name, f"{elapsed:.2f}", rate(instances * cycles, elapsed))

    heading(f"{instances:,} instances", "Seconds", "Peak MiB")
    bench.replay("run", bench.inputs.design("sorter-table"), "--cycles", BOOT, "--instance", 0, "-o", "boot.ckpt")
    row("fork --instances", *measure(bench, output, "fork", "boot.ckpt", "--instances", instances, "-o", "fan.ckpt"))
    for stop in (cycles, cycles + 1024):
        bench.replay("resume", "fan.ckpt", "--cycles", stop, "--every", cycles, "--backend", backend)
    for name, at in (("at a checkpoint", cycles), ("1,000 cycles after one", cycles + 1000)):
        show = ("show", "fan.ckpt", "--csv", "--at", at, "--backend", backend, "result", "rounds", "start")
        row(f"show --csv, {name}", *measure(bench, output, *show))
        check_export(bench, output, instances, at)
