"""A GPU sweep of PicoRV32 under a testbench, beside the same sweep driven from sim.toml."""

from functools import partial
from pathlib import Path

from bench.cores import PICORV32
from bench.measurements import Bench, heading, rate, row, seconds

DESIGN = "sorter-testbench"


def measure(bench: Bench) -> None:
    if "cuda" not in bench.replay.available_backends():
        print("\nA testbench's sweep on a GPU is skipped: there is none.")
        return
    instances, cycles = PICORV32.gpu_sweeps[0][0], bench.scaled(PICORV32.gpu_sweeps[0][1])
    (Path(bench.replay.folder or ".") / "seeds.csv").write_text("+seed\n" + "".join(f"{i}\n" for i in range(instances)))
    sweeps = {
        "`sim.toml`": (PICORV32.name, ["--instances", str(instances)]),
        "A test that waits for the end": (DESIGN, ["--table", "seeds.csv"]),
        "A test that checks every round": (DESIGN, ["--table", "seeds.csv", "+check"]),
    }
    heading(f"{instances:,} instances, {cycles:,} cycles, driven by", "Seconds", "Instance-cycles/s", "Share")
    plain = 0.0
    for name, (design, options) in sweeps.items():
        bench.replay("run", bench.inputs.design(design), "--cycles", 16, "--backend", "cuda", "--schedule", "batch")
        elapsed = seconds(partial(bench.record, design, cycles, "--backend", "cuda", *options))
        for instance in (0, instances // 3, instances - 1):
            bench.check_sorter(cycles, instance)
        plain = plain or elapsed
        row(name, f"{elapsed:.2f}", rate(instances * cycles, elapsed), f"{plain / elapsed:.0%}")
