"""How fast `bisect` gets through a dump of all of PicoRV32, beside how fast Verilator writes it."""

import tempfile
from pathlib import Path

from harness import sorter
from harness.program import run

from bench.measurements import RUN_FILE, Bench, best_seconds, heading, row


def compare_dump(bench: Bench) -> None:
    cycles = bench.scaled(2_000_000)
    bench.record("sorter", cycles)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "reference.vcd")

        def write() -> None:
            run(bench.inputs.traced_baseline, cycles, file, cwd=sorter.FOLDER)

        def compare() -> None:
            if (compared := bench.replay.json("bisect", RUN_FILE, file)["compared"]["to"]) != cycles:
                raise SystemExit(f"the dump was compared up to cycle {compared}, and not {cycles}")

        times = best_seconds(write, compare)
        megabytes = file.stat().st_size / 1e6
    heading(f"A dump of {cycles:,} cycles, {megabytes:.0f} MB", "Seconds", "Cycles/s", "MB/s")
    for name, time in zip(("Verilator writes it", "`replay bisect` compares it"), times, strict=True):
        row(name, f"{time:.2f}", f"{cycles / time:,.0f}", f"{megabytes / time:.0f}")
