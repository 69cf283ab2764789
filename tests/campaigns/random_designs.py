"""Compares every backend with Icarus Verilog on seeded random designs.

Designs are simulated in groups, to share the cost of starting each tool. Preparing a group needs slang and Icarus, and
leaves a design file and digests of what Icarus printed. Checking it needs only those, so it can be done elsewhere.
"""

import argparse
import hashlib
import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import icarus
from harness.program import ProgramError, Replay
from harness.rtl import ROOT, Sources

from campaigns.generator import random_clocks, random_source

CYCLES = 40
GROUP = 20  # The designs of a group share their clocks, so this number is part of what a seed means.
LIMITS = ("prlimit", "--cpu=60", "--core=0")


def digests(printed: str) -> dict[str, str]:
    """By seed, which starts each line. The order of different designs' lines is not defined."""
    lines = defaultdict(list)
    for line in printed.splitlines():
        lines[line.split()[0]].append(line)
    return {seed: hashlib.sha256("\n".join(own).encode()).hexdigest()[:16] for seed, own in lines.items()}


def prepare(seeds: range, folder: Path, keep_source: bool = False) -> list[str]:
    """Writes FIRST_SEED.design and .json, for seeds of one group. Returns the failures, narrowed to single seeds."""
    clocks = random_clocks(seeds[0] // GROUP)
    stem = folder.resolve() / str(seeds[0])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        source = stem.with_suffix(".sv") if keep_source else scratch / "random.sv"
        source.write_text(random_source(seeds))
        try:
            printed = icarus.simulate(Sources("top", [source]), clocks, CYCLES, scratch, LIMITS)
            flags = [clock.flag() for clock in clocks]
            Replay()("compile", source, "--top", "top", *flags, "-o", stem.with_suffix(".design"))
        except ProgramError as error:
            if len(seeds) == 1:
                return [f"seed {seeds[0]}: {error}"]
            halves = seeds[: len(seeds) // 2], seeds[len(seeds) // 2 :]
            return [failure for half in halves for failure in prepare(half, folder, keep_source)]
    if keep_source:
        stem.with_suffix(".icarus").write_text(printed)
    assert Counter(int(line.split()[0]) for line in printed.splitlines()) == dict.fromkeys(seeds, CYCLES)
    stem.with_suffix(".json").write_text(json.dumps(digests(printed)))
    return []


def check(design: Path, backend: str, replay: Replay) -> tuple[int, list[str]]:
    """The number of designs in a prepared group, and the failures among them."""
    expected = json.loads(design.with_suffix(".json").read_text())
    try:
        got = digests(replay("run", design, "--cycles", CYCLES, "--backend", backend).stdout)
    except ProgramError as error:
        return len(expected), [f"seed {seed} on {backend}: its group failed: {error}" for seed in expected]
    wrong = [seed for seed in expected if got.get(seed) != expected[seed]]
    return len(expected), [f"seed {seed} on {backend}: differs from Icarus" for seed in wrong]


def groups(first: int, count: int) -> list[range]:
    starts = range(first - first % GROUP, first + count, GROUP)
    return [range(max(start, first), min(start + GROUP, first + count)) for start in starts]


def check_all(designs: Sequence[Path], args: argparse.Namespace) -> bool:
    replay = Replay(env={"REPLAY_CXXFLAGS": args.cxxflags})
    backends = replay.available_backends() if args.backends is None else args.backends
    deadline = time.monotonic() + args.seconds
    tasks = [(design, backend) for design in designs for backend in backends]

    def check_in_time(task: tuple[Path, str]) -> tuple[int, list[str]]:
        return check(*task, replay) if time.monotonic() < deadline else (0, [])

    checked: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    with ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(check_in_time, tasks)
        skipped = 0
        for (_, backend), (count, failures) in zip(tasks, results, strict=True):
            checked[backend] += count
            failed[backend] += len(failures)
            skipped += count == 0
            print(*failures, sep="\n", end="\n" if failures else "", flush=True)
    for backend in backends:
        print(f"{backend}: {checked[backend] - failed[backend]} of {checked[backend]} designs match Icarus")
    if skipped:
        print(f"Time ran out before {skipped} of {len(tasks)} runs.")
    return not skipped and failed.total() == 0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--backends", nargs="*", help="default: all that are available; with none, only prepare")
    parser.add_argument("--prepare-in", type=Path, metavar="FOLDER", default=ROOT / "build/random")
    parser.add_argument("--prepared", type=Path, metavar="FOLDER", help="only check the groups that lie there")
    parser.add_argument("--keep-source", action="store_true", help="keep the Verilog and what Icarus printed")
    parser.add_argument("--cxxflags", default="-O0", help="for the generated C++, as in --cxxflags=-O2")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no more checks after this time")


def main(args: argparse.Namespace) -> bool:
    folder = args.prepared or args.prepare_in
    all_prepared = True
    if not args.prepared:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob("[0-9]*.design"):
            stale.unlink()
        with ThreadPoolExecutor(args.jobs) as pool:
            for failures in pool.map(
                lambda seeds: prepare(seeds, folder, args.keep_source), groups(args.first, args.count)
            ):
                all_prepared &= not failures
                print(*failures, sep="\n", end="\n" if failures else "", flush=True)
    designs = sorted(folder.glob("[0-9]*.design"), key=lambda design: int(design.stem))
    if not designs:
        print(f"No prepared designs in {folder}")
    return bool(designs) and check_all(designs, args) and all_prepared
