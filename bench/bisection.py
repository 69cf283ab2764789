"""How long bisect takes to locate a bug that first matters after a billion cycles."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.measurements import Bench, best_seconds, heading, row, seconds
from bench.planted_bug import BIT

RUNS = {"good.ckpt": "sorter", "bad.ckpt": "sorter-bug"}
ROUNDS = 200_000  # Cycles in which the firmware surely meets the bug, and reports a result.


def check(bench: Bench, earliest: int) -> int:
    """The report must start with the planted line, and `show` must agree with its cycle and signals."""
    line = bench.inputs.design("sorter-bug").with_suffix(".txt").read_text()
    first = bench.replay("bisect", *RUNS, status=1).stdout.splitlines()[0]
    report = bench.replay.json("bisect", *RUNS, status=1)
    cycle: int = report["cycle"]
    names = [signal["name"] for signal in report["signals"]]
    before, after = ([bench.replay.show(run, at, *names) for run in RUNS] for at in (cycle - 1, cycle))
    is_exact = names and before[0] == before[1] and all(after[0][name] != after[1][name] for name in names)
    if not (is_exact and earliest <= cycle and first.partition(" in b")[0].endswith(line)):
        raise SystemExit(f"the bug is at {line}, from cycle {earliest} on, but bisect says: {first}")
    return cycle


def locate_bug(bench: Bench) -> None:
    # At a smaller scale, the counter of both runs gets a head start.
    bits = min(bench.scaled(1 << BIT).bit_length() - 1, BIT)
    head_start = [f"--inject=cpu.count_cycle[{bit}]@10" for bit in range(bits, BIT)]
    cycles = (1 << bits) + ROUNDS

    def record(run: str) -> float:
        flags = ("--cycles", cycles, "--backend", "cpu", "-o", run, "--force", *head_start)
        return seconds(partial(bench.replay, "run", bench.inputs.design(RUNS[run]), *flags))

    with ThreadPoolExecutor() as pool:
        recording = max(pool.map(record, RUNS))
    cycle = check(bench, 1 << bits)
    (warm,) = best_seconds(partial(bench.replay, "bisect", *RUNS, status=1))
    heading("PicoRV32, cycles", "The bug first matters at", "Recording one run", "`bisect`")
    row(f"{cycles:,}", f"{cycle:,}", f"{recording:.1f} s", f"{warm:.2f} s")
