"""Each measurement times whole commands with a warm compile cache, checks their results, and prints a table."""

import os
import random
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import sorter
from harness.program import ProgramError, Replay, Result

from bench.inputs import Inputs

REPEATS = 3
RUN_FILE = "bench.ckpt"


@dataclass(frozen=True)
class Bench:
    inputs: Inputs
    replay: Replay
    scale: float

    def scaled(self, cycles: int) -> int:
        return max(int(cycles * self.scale), 1024)

    def record(self, design: str, cycles: int, *options: object) -> None:
        self.replay("run", self.inputs.design(design), "--cycles", cycles, "-o", RUN_FILE, "--force", *options)

    def verilator(self, cycles: int, seed: int = 0) -> dict[str, int]:
        return sorter.run_verilator(self.inputs.baseline, cycles, seed)

    def check_sorter(self, cycles: int, instance: int) -> None:
        """The last recording must hold Verilator's result."""
        ours = self.replay.show(RUN_FILE, cycles, "result", "rounds", instance=instance)
        if ours != (theirs := self.verilator(cycles, instance)):
            raise SystemExit(f"instance {instance} at cycle {cycles}: replay has {ours}, Verilator has {theirs}")


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


def cost(folder: Path | None, *args: object, status: int = 0) -> Cost:
    """Watches the peak resident memory, since the kernel's own figure for a child would include this program's."""
    command, peak, start = [str(arg) for arg in args], 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors) as process:
            while process.poll() is None:
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    peak = int(found[1])
                time.sleep(0.001)
        elapsed = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if process.returncode != status:
            raise ProgramError(command, Result(process.returncode, "", errors.read()))
        return Cost(elapsed, peak / 1024, out.read())


def usage_of(folder: Path | None, *command: object, output: Path = Path(os.devnull)) -> resource.struct_rusage:
    """With its children. The system never reports a peak of memory below that of this process."""
    with output.open("wb") as file, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=file, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{command[0]} failed: {errors.read().decode(errors='replace')}")
    return usage


def best_seconds(*actions: Callable[[], object]) -> list[float]:
    """The actions take turns, so that a change in the machine's load touches them all."""
    rounds = [[seconds(action) for action in actions] for _ in range(REPEATS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def rate(cycles: float, elapsed: float) -> str:
    per_second = cycles / elapsed
    return f"{per_second / 1e9:.2f} G" if per_second >= 1e9 else f"{per_second / 1e6:.2f} M"


def monitors(bench: Bench) -> None:
    cycles = bench.scaled(50_000_000)
    names = {"bare": "No peripheral", "uart": "UART", "monitored": "UART and a Wishbone monitor on the RAM"}
    states = []
    for design in names:
        bench.record(design, cycles, "--backend", "cpu")
        states.append(bench.replay.show(RUN_FILE, cycles, "cpu.cpu.ctrl.o_ibus_adr", "ram.o_wb_rdt", "q"))
    if any(state != states[0] for state in states):
        raise SystemExit(f"the monitors changed the system's state: {states}")
    characters, transfers = (
        len(bench.replay("log", RUN_FILE, "console").stdout),
        bench.replay("log", RUN_FILE, "ram").stdout.count("\n") - 1,
    )
    times = best_seconds(*(partial(bench.record, design, cycles, "--backend", "cpu") for design in names))
    heading(f"SERV on cpu, recording, {cycles:,} cycles", "Seconds", "Cycles/s", "Cost")
    for name, elapsed in zip(names.values(), times, strict=True):
        row(name, f"{elapsed:.2f}", rate(cycles, elapsed), f"{elapsed / times[0] - 1:+.1%}")
    print(f"\nThe UART logged {characters:,} bytes, and the monitor {transfers:,} transfers.")


def wave(bench: Bench) -> None:
    cycles, window = bench.scaled(1_000_000_000), 1000
    bench.record("sorter", cycles, "--backend", "cpu")

    def write(start: int) -> None:
        bench.replay("wave", RUN_FILE, "--from", start, "--to", start + window, "-o", "window.fst")

    write(1)
    starts = [*random.Random(0).sample(range(cycles - window), 19), cycles - window]
    times = sorted(seconds(partial(write, start)) for start in starts)
    heading(f"Every signal for {window:,} of {cycles:,} cycles", "Median seconds", "Most seconds")
    row(f"replay wave, {len(starts)} places", f"{times[len(times) // 2]:.2f}", f"{times[-1]:.2f}")
