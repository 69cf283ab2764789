"""Tries every design of the logikbench package with random inputs against Verilator."""

import argparse
import fnmatch
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness import icarus, verilator
from harness.program import ProgramError, run
from harness.rtl import ROOT, Sources

from campaigns.catalogue import logikbench_designs
from campaigns.random_inputs import FIRST_CYCLE, write_testbench
from campaigns.traces import first_difference, trace_of

MATCH = "matches Verilator"
UNDEFINED = "differs from Verilator only in bits where Icarus gives x or agrees with replay"
DIFFERENT = "DIFFERS"
NO_REFERENCE = "Verilator"  # Starts the causes for which there is nothing to compare with.


@dataclass(frozen=True)
class Settings:
    folder: Path
    backends: tuple[str, ...]
    cycles: int = 200
    seconds: int = 120
    gibibytes: int = 8

    def limits(self) -> tuple[str, ...]:
        """Processor time, so that a busy machine gives the same verdicts."""
        return ("prlimit", f"--cpu={self.seconds}", f"--data={self.gibibytes << 30}", "--core=0")


class Verdict(Exception):
    """Ends a design's trial early. The arguments are the cause and a detail."""


@contextmanager
def stage(name: str, settings: Settings) -> Iterator[None]:
    """Turns a program's failure into a verdict."""
    before = sum(os.times()[2:4])
    try:
        yield
    except ProgramError as error:
        if sum(os.times()[2:4]) - before >= settings.seconds * 0.95:
            raise Verdict(f"{name} takes over {settings.seconds} s", "") from None
        printed = error.result.stderr + error.result.stdout
        if re.search("bad_alloc|out of memory|memory exhausted", printed):
            raise Verdict(f"{name} needs over {settings.gibibytes} GiB", "") from None
        errors = [line for line in printed.splitlines() if "error" in line.lower()]
        raise Verdict(f"{name} fails", errors[0] if errors else printed[-300:]) from None


def reference(design: Sources, folder: Path, settings: Settings) -> tuple[Sources, list[str]]:
    """The testbench and Verilator's trace of it. Both are kept in the folder, as is a failure."""
    kept, objects = folder / f"verilator-{settings.cycles}.json", folder / "objects"
    known: dict[str, Any] = json.loads(kept.read_text()) if kept.exists() else {}
    if "trace" not in known and known.get("seconds", 0) < settings.seconds:
        try:
            with stage(NO_REFERENCE, settings):
                ports = verilator.top_ports(design, objects, settings.limits())
                shutil.rmtree(objects)
                bench = write_testbench(design, ports, settings.cycles, folder)
                model = verilator.build(bench, objects, options=["--no-assert"], limits=settings.limits())
                printed = run(*settings.limits(), model, settings.cycles, cwd=folder).stdout
            known = {"ports": [vars(port) for port in ports], "trace": trace_of(printed)}
        except Verdict as verdict:
            known = {"verdict": verdict.args, "seconds": settings.seconds}
        shutil.rmtree(objects, ignore_errors=True)
        kept.write_text(json.dumps(known))
    if "verdict" in known:
        raise Verdict(*known["verdict"])
    if len(known["trace"]) < settings.cycles - FIRST_CYCLE:
        raise Verdict(f"{NO_REFERENCE} stops early", "")
    ports = [verilator.Port(**port) for port in known["ports"]]
    return write_testbench(design, ports, settings.cycles, folder), known["trace"]


def icarus_excuses(bench: Sources, expected: list[str], got: list[str], folder: Path, settings: Settings) -> bool:
    try:
        printed = icarus.simulate(bench, [icarus.Clock("clk")], settings.cycles, folder, settings.limits())
    except ProgramError:
        return False
    texts = ["\n".join(trace) for trace in (expected, got, trace_of(printed))]
    if len(set(map(len, texts))) > 1:
        return False
    return all(ours == theirs or third in ("x", "z", ours) for theirs, ours, third in zip(*texts, strict=True))


def compare(design: Sources, folder: Path, settings: Settings) -> tuple[str, str]:
    bench, expected = reference(design, folder, settings)
    if not settings.backends:
        return "not run", ""
    replay, compiled = (*settings.limits(), "replay"), folder / "bench.design"
    compiled.unlink(missing_ok=True)
    with stage("replay compile", settings):
        run(*replay, "compile", *bench.arguments(), "--top", bench.top, "--clock", "clk", "-o", compiled)
    traces = []
    for backend in settings.backends:
        with stage(f"replay run on {backend}", settings):
            command = (*replay, "run", compiled, "--cycles", settings.cycles, "--backend", backend)
            traces.append(trace_of(run(*command, cwd=folder, env={"REPLAY_CXXFLAGS": "-O0"}).stdout))
        if difference := first_difference(traces[0], traces[-1]):
            return DIFFERENT, f"{backend} against {settings.backends[0]}: {difference}"
    if difference := first_difference(expected, traces[0]):
        return UNDEFINED if icarus_excuses(bench, expected, traces[0], folder, settings) else DIFFERENT, difference
    return MATCH, "its outputs never change" if len({line.split()[-1] for line in expected}) == 1 else ""


def try_design(settings: Settings, name: str) -> tuple[str, str]:
    """The cause under which the design is listed, and a detail."""
    folder = settings.folder.resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return compare(logikbench_designs()[name], folder, settings)
    except Verdict as verdict:
        return verdict.args[0], verdict.args[1]


def report(by_cause: dict[str, list[str]]) -> bool:
    """Prints the table, and says whether at least 90% match and none differs."""
    print("\n| Result | Designs | Names |\n|---|---|---|")
    for cause, names in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        print(f"| {cause} | {len(names)} | {'' if cause == MATCH else ', '.join(names)} |")
    built = sum(len(names) for cause, names in by_cause.items() if not cause.startswith(NO_REFERENCE))
    matched = len(by_cause.get(MATCH, []))
    print(f"\n{matched} of the {built} designs that Verilator builds and runs match it.")
    return matched >= 0.9 * built > 0 and DIFFERENT not in by_cause


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", default=["*"], help="designs to try, such as 'blocks/*'")
    parser.add_argument("--backends", nargs="*", default=["interp", "cpu"], help="with none, only Verilator runs")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/logikbench", help="keeps Verilator's results")
    parser.add_argument("--cycles", type=int, default=Settings.cycles)
    parser.add_argument("--seconds", type=int, default=Settings.seconds, help="processor time for each program")


def main(args: argparse.Namespace) -> bool:
    settings = Settings(args.folder, tuple(args.backends), args.cycles, args.seconds)
    names = [name for name in logikbench_designs() if any(fnmatch.fnmatch(name, glob) for glob in args.patterns)]
    by_cause = defaultdict(list)
    with ProcessPoolExecutor(args.jobs) as pool:
        for name, (cause, detail) in zip(names, pool.map(partial(try_design, settings), names), strict=True):
            print(f"{name}: {cause}" + (f" ({detail.strip()})" if detail else ""), flush=True)
            by_cause[cause].append(name)
    return report(by_cause)
