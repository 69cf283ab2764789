"""cocotb tests from their sources to their results, with nothing built or cached, beside Icarus and Verilator."""

import argparse
import math
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from harness.program import run
from harness.rtl import EXAMPLES

from bench.measurements import Bench, heading, row

Outcomes = tuple[list[str | None], float]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cocotb", nargs="+", type=Path, default=[], metavar="FOLDER", help="further tests with a Makefile, for cocotb"
    )
    parser.add_argument(
        "--no-verilator", action="store_true", help="for cocotb, where its builds take most of the time"
    )


def outcomes(results: Path) -> Outcomes:
    """The tests that have passed, and the simulated time of all."""
    root = ElementTree.parse(results)
    passed = [test for test in root.iter("testcase") if test.find("failure") is None and test.find("error") is None]
    stops = [float(one.get("value", "")) for one in root.iterfind(".//property[@name='sim_time_stop']")]
    return [test.get("name") for test in passed], max(stops)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def once(folder: Path, simulator: str, env: dict[str, str], by_runner: bool) -> tuple[float, float, Outcomes]:
    """Its seconds by the clock and on the processor."""
    with tempfile.TemporaryDirectory() as scratch:
        build = folder / "sim_build" if by_runner else Path(scratch, "build")
        shutil.rmtree(build, ignore_errors=True)
        # So that `replay` gets the parameters that a Makefile has for Icarus.
        names = ("SIM=icarus", "SIM_LOWERCASE=replay") if simulator == "replay" else (f"SIM={simulator}",)
        make = ("make", *names, f"SIM_BUILD={build}", f"COCOTB_RESULTS_FILE={build}/results.xml", "WAVES=0")
        env = env | {"SIM": simulator, "REPLAY_CACHE": f"{scratch}/cache", "CCACHE_DISABLE": "1", "PWD": str(folder)}
        start, used = time.perf_counter(), processor_seconds()
        run(*(("python", "run.py") if by_runner else make), cwd=folder, env=env | {"COCOTB_RANDOM_SEED": "1"})
        return time.perf_counter() - start, processor_seconds() - used, outcomes(build / "results.xml")


def compare(title: str, folder: Path, options: argparse.Namespace, by_runner: bool = False, **env: str) -> None:
    rounds = [[once(folder, name, env, by_runner) for name in ("replay", "icarus")] for _ in range(options.repeats)]
    for (_, _, ours), (_, _, theirs) in rounds:
        # Coroutines that wake in one time step may do so in another order, and then draw other random numbers.
        if not ours[0] or ours[0] != theirs[0] or not math.isclose(ours[1], theirs[1], rel_tol=0.05):
            raise SystemExit(f"{title}: replay has {ours}, and Icarus has {theirs}")
    best = [(min(one[0] for one in runs), min(one[1] for one in runs)) for runs in zip(*rounds, strict=True)]
    if not options.no_verilator:
        best.append(once(folder, "verilator", env | {"MAKEFLAGS": f"-j{os.cpu_count()}"}, by_runner)[:2])
    row(title, *(f"{wall:.2f} ({used:.2f})" for wall, used in best))


def measure(bench: Bench, options: argparse.Namespace) -> None:
    peers: Sequence[str] = ("Icarus",) if options.no_verilator else ("Icarus", "Verilator")
    heading("Seconds, and in brackets on the processor", "`replay`", *peers)
    example = shutil.copytree(EXAMPLES / "mac", bench.inputs.folder / "mac") / "cocotb"
    long = bench.scaled(200_000)
    compare("`examples/mac`, 10 cycles, by the runner", example, options, by_runner=True, PRODUCTS="10")
    compare("`examples/mac`, 4,000 cycles, by the runner", example, options, by_runner=True)
    compare(f"`examples/mac`, {long:,} cycles", example, options, PRODUCTS=str(long))
    for folder in options.cocotb:
        compare(str(folder), folder.resolve(), options)
