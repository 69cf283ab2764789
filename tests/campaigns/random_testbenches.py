"""Compares replay with Icarus Verilog on seeded random testbenches that have no races.

Every testbench runs on `interp`. Some also run on another backend, both straight and stopped at a random cycle with a
change of backend, and must then print the same bytes and end with the same digests.
"""

import argparse
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise, zip_longest
from pathlib import Path

from harness.program import ProgramError, Replay, run
from harness.rtl import ROOT

from campaigns.testbenches.program import random_testbench

SECONDS = 120


def in_fixed_order(printed: str) -> list[str]:
    """A line starts with its time and its thread. Threads have no order within a time step, and `$finish` may come
    before or after anything else in its own."""
    lines = []
    for _, group in groupby(printed.splitlines(), key=lambda line: line.split()[:1]):
        step = sorted(group, key=lambda line: line.split()[1:2])
        lines += [line for line in step if line.endswith(" finish")] or step
    return lines


def difference(expected: str, got: str) -> str | None:
    for want, have in zip_longest(in_fixed_order(expected), in_fixed_order(got)):
        if want != have:
            return f"Icarus prints {want!r}, and interp {have!r}"
    placed = re.findall(r"(?m)^(\d+) (.*) @(\d+)$", got)
    for (time, first, place), (later, second, next_place) in pairwise(placed):
        if time == later and int(place) > int(next_place):
            return f"at {time}, interp prints {first!r} before {second!r}"
    return None


def compare(seed: int, folder: Path, backends: Sequence[str], cxxflags: str) -> str | None:
    replay = Replay(folder, {"REPLAY_CXXFLAGS": cxxflags}, SECONDS)
    (folder / "tb.sv").write_text(random_testbench(seed))
    run("iverilog", "-g2012", "-s", "tb", "-o", "tb.vvp", "tb.sv", cwd=folder)
    expected = run("vvp", "-n", "tb.vvp", cwd=folder, timeout=SECONDS).stdout
    (folder / "icarus.txt").write_text(expected)
    printed = replay("run", "tb.sv", "--backend", "interp", "-o", "interp.ckpt").stdout
    (folder / "interp.txt").write_text(printed)
    if found := difference(expected, printed):
        return found
    rng = random.Random(seed)
    for backend in backends:
        digests = replay.digests("interp.ckpt")
        if replay("run", "tb.sv", "--backend", backend, "-o", f"{backend}.ckpt").stdout != printed:
            return f"{backend} and interp print different text"
        if replay.digests(f"{backend}.ckpt") != digests:
            return f"{backend} and interp end with different digests"
        if digests[0] < 2:
            continue
        first, second = rng.sample(["interp", backend], 2)
        stop, run_file = rng.randrange(1, digests[0]), f"{first}-{second}.ckpt"
        joined = replay("run", "tb.sv", "--backend", first, "--cycles", stop, "-o", run_file).stdout
        joined += replay("resume", run_file, "--backend", second).stdout
        if joined != printed or replay.digests(run_file) != digests:
            return f"it differs when stopped at cycle {stop} on {first} and resumed on {second}"
    return None


def check(seed: int, backends: Sequence[str] = (), cxxflags: str = "-O0", keep_in: Path | None = None) -> str | None:
    """What is wrong, if anything. The files of a failure go to a folder in `keep_in`."""
    with tempfile.TemporaryDirectory() as name:
        try:
            failure = compare(seed, Path(name), backends, cxxflags)
        except (ProgramError, subprocess.TimeoutExpired) as error:
            failure = str(error)
        if failure and keep_in:
            shutil.copytree(name, keep_in / str(seed), dirs_exist_ok=True)
    return failure and f"seed {seed}: {failure}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--backends", nargs="*", default=["cpu"], help="those besides interp (default: cpu)")
    parser.add_argument("--every", type=int, default=5, metavar="N", help="use them for seeds that N divides")
    parser.add_argument("--keep-in", type=Path, metavar="FOLDER", default=ROOT / "build/testbenches")
    parser.add_argument("--cxxflags", default="-O0", help="for the generated C++, as in --cxxflags=-O2")


def main(args: argparse.Namespace) -> bool:
    def check_seed(seed: int) -> str | None:
        return check(seed, args.backends if seed % args.every == 0 else (), args.cxxflags, args.keep_in)

    failed = 0
    with ThreadPoolExecutor(args.jobs) as pool:
        for failure in filter(None, pool.map(check_seed, range(args.first, args.first + args.count))):
            failed += 1
            print(failure, flush=True)
    print(f"{args.count - failed} of {args.count} testbenches match Icarus")
    return failed == 0
