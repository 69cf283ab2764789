"""One instance over a whole GPU: systolic arrays and Rocket, beside Verilator and `cpu` on one core."""

import re
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import systolic, verilator
from harness.program import Replay, run

from bench import cores
from bench.inputs import baseline_flags
from bench.kept import kept
from bench.measurements import RUN_FILE, Bench, best_seconds, heading, row, seconds

MAIN = Path(__file__).with_name("systolic_main.cpp")
CYCLES = {32: 1 << 24, 64: 1 << 24, 256: 1 << 23}
VERILATED = (32, 64)  # Its build grows faster than the array.
INTRA = ("--backend", "cuda", "--schedule", "intra")


def compile_array(size: int, design: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Replay()("compile", systolic.write_configuration(size, Path(scratch) / "sim.toml"), "-o", design)


def verilate_array(size: int, flags: tuple[str, ...], program: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(
            verilator.build(systolic.sources(size), Path(scratch), MAIN, ("-O3", "--no-assert"), flags), program
        )


def build(folder: Path, processor: str) -> None:
    """It takes about ten minutes the first time."""
    flags = baseline_flags(processor)
    source = (systolic.FOLDER / "systolic.v").read_bytes()
    for size in CYCLES:
        shutil.copy(kept([source, b"%d" % size], partial(compile_array, size)), folder / f"systolic{size}.design")
    for size in VERILATED:
        recipe = [source, MAIN.read_bytes(), repr((size, verilator.version(), flags)).encode()]
        shutil.copy(kept(recipe, partial(verilate_array, size, flags)), folder / f"systolic{size}-verilator")


def recording_rate(bench: Bench, design: str, cycles: int, *options: object) -> float:
    """From the first batch to the last commit, as `run` reports it. Loading and compiling come before."""
    arguments = ("run", bench.inputs.design(design), "--cycles", cycles, "-o", RUN_FILE, "--force", *options)
    return cycles / float(re.findall(r" in ([\d.]+) s,", bench.replay(*arguments).stderr)[-1])


def plan(bench: Bench) -> str:
    stretch = bench.replay.json("info", RUN_FILE)["stretches"][-1]
    return str(stretch["build"].rpartition("; ")[2] if stretch["schedule"] == "intra" else stretch["backend"])


def verilator_rate(bench: Bench, size: int) -> float:
    """Its checksum of every product so far must be ours."""
    cycles = bench.scaled((1 << 28) // size**2)
    model = partial(run, bench.inputs.folder / f"systolic{size}-verilator", cycles)
    bench.record(f"systolic{size}", cycles, *INTRA)
    if bench.replay.show(RUN_FILE, cycles, "checksum") != {"checksum": int(model().stdout)}:
        raise SystemExit(f"the array of {size} has another checksum than Verilator's at cycle {cycles}")
    return cycles / best_seconds(model)[0]


def arrays(bench: Bench) -> None:
    heading("Systolic array", "Cycles", "Whole command", "Cycles/s", "Verilator", "Gain", "Plan")
    theirs = {size: verilator_rate(bench, size) for size in VERILATED}
    for size, full_length in CYCLES.items():
        cycles, start = max(bench.scaled(full_length), 5 * size), time.perf_counter()
        ours = recording_rate(bench, f"systolic{size}", cycles, *INTRA)
        elapsed = time.perf_counter() - start
        if bench.replay.show(RUN_FILE, cycles, "results") != {"results": systolic.results(size, cycles)}:
            raise SystemExit(f"the array of {size} has wrong products at cycle {cycles}")
        built = min(size, max(VERILATED))
        peer = theirs[built] * (built / size) ** 2
        shown = f"{peer:,.0f}" + ("" if built == size else f", scaled from {built}")
        gain = f"{ours / peer:,.0f}x"
        row(f"{size} x {size}", f"{cycles:,}", f"{elapsed:.1f} s", f"{ours:,.0f}", shown, gain, plan(bench))


def irregular(bench: Bench) -> None:
    rocket, folder, cycles = cores.CORES[-1], bench.inputs.folder, bench.scaled(300_000)
    heading(f"{rocket.title}, {cycles:,} cycles", "Cycles/s", "Runs as")
    theirs = partial(rocket.verilator, folder, cycles, 0)
    row("Verilator", f"{cycles / seconds(theirs):,.0f}", "")
    digests = set()
    for name, options in (("cpu", ("--backend", "cpu")), ("cuda", INTRA)):
        row(name, f"{recording_rate(bench, rocket.name, cycles, *options):,.0f}", plan(bench))
        digests.add(bench.replay.digests(RUN_FILE))
    if len(digests) != 1 or bench.replay.show(RUN_FILE, cycles, "result", "rounds") != theirs():
        raise SystemExit(f"{rocket.title} differs between cpu, intra and Verilator: {digests}")


def choices(bench: Bench) -> None:
    heading("With no --backend", "Cycles", "Cycles/s", "Ends as")
    for design, cycles in (("rocket", bench.scaled(1 << 21)), ("systolic64", bench.scaled(1 << 24))):
        row(design, f"{cycles:,}", f"{recording_rate(bench, design, cycles):,.0f}", plan(bench))


def measure(bench: Bench) -> None:
    if not bench.replay.backends()["cuda"]["available"]:
        return print("\nPart intra is skipped: cuda is unavailable.")
    if not bench.inputs.design("systolic32").exists():
        return print("\nPart intra is skipped: the bundle was made without --intra.")
    arrays(bench)
    irregular(bench)
    choices(bench)
