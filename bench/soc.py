"""Any testbench, as it is, beside Verilator: from source to the end of its run, and the questions that follow."""

import argparse
import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.program import Replay, run

from bench import soc_verilator
from bench.measurements import REPEATS, Bench, heading, row, seconds
from bench.soc_verilator import Spent, spend

MEASUREMENTS = ("build", "cold", "run", "start", "edit", "wave", "find", "bisect", "others")
WINDOW = 1000
FEMTOSECONDS = {"fs": 1, "ps": 1e3, "ns": 1e6, "us": 1e9, "ms": 1e12, "s": 1e15}
Outputs = dict[str, bytes]


def absolute(name: str) -> Path:
    return Path(name).resolve()


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the part soc").add_argument
    add("--list", type=absolute, metavar="FILE", help="the file list, whose paths start from its own folder")
    add("--top", metavar="MODULE")
    add("--files", type=absolute, metavar="FOLDER", help="what the testbench reads; each run gets a copy")
    add("--plusargs", type=shlex.split, default=[], metavar="WORDS")
    add("--verilator-flags", type=shlex.split, default=[], metavar="WORDS", help="write it with =")
    add("--threads", type=int, nargs="+", default=[1], metavar="N", help="for run: on so many cores each")
    add("--builds", type=absolute, metavar="FOLDER", help="keeps Verilator's builds, for the next time")
    add("--measure", nargs="+", choices=MEASUREMENTS, default=MEASUREMENTS)
    add("--repeats", type=int, default=REPEATS, metavar="N", help="for all that take seconds")
    add("--edit", nargs=3, metavar=("FILE", "OLD", "NEW"), help="for edit and bisect; a copy of FILE is changed")
    add("--edit-plusargs", type=shlex.split, metavar="WORDS", help="those of the test after the edit")
    add("--find", metavar="EXPRESSION")
    add("--inject", metavar="FLIP", help="for bisect, in place of the edit")


def pinned(cores: int) -> tuple[str, ...]:
    allowed = sorted(os.sched_getaffinity(0))
    if cores > len(allowed):
        raise SystemExit(f"{cores} threads need as many cores, and there are {len(allowed)}")
    return "taskset", "-c", ",".join(map(str, allowed[:cores]))


def on_cores(cores: int) -> str:
    return f"on {cores} core{'s' * (cores > 1)}"


def require_equal(ours: Outputs, theirs: Outputs) -> None:
    if wrong := sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name)):
        raise SystemExit(f"replay and Verilator differ in: {', '.join(wrong)}")


def compare(title: str, theirs: float, ours: float, digits: int = 2) -> None:
    row(title, f"{theirs:,.{digits}f}", f"{ours:,.{digits}f}", f"{theirs / ours:.1f}x")


class Soc:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.recording, self.cache = scratch / "run.ckpt", scratch / "cache"

    def simulate(self, *command: object, cores: int = 1) -> tuple[Spent, Outputs]:
        """Always in the same folder, made anew."""
        work, printed = self.scratch / "work", self.scratch / "printed"
        shutil.rmtree(work, ignore_errors=True)
        if self.options.files:
            shutil.copytree(self.options.files, work)
        work.mkdir(exist_ok=True)
        spent = spend(work, *pinned(cores), *command, output=printed)
        files = {str(path.relative_to(work)): path.read_bytes() for path in work.rglob("*") if path.is_file()}
        return spent, {**files, "standard output": soc_verilator.OWN_LINES.sub(b"", printed.read_bytes())}

    def replay(self, cache: Path, *words: object, sources: Path | None = None, cores: int = 1) -> tuple[Spent, Outputs]:
        design = ("-f", sources or self.options.list, "--top", self.options.top, "--backend", "cpu", "--force")
        return self.simulate("env", f"REPLAY_CACHE={cache}", "replay", "run", *design, *words, cores=cores)

    def record(self, cores: int = 1) -> tuple[Spent, Outputs]:
        return self.replay(self.cache, *self.options.plusargs, "-o", self.recording, cores=cores)

    def first_cycle(self, cache: Path) -> Spent:
        return self.replay(cache, *self.options.plusargs, "--cycles", 1, "-o", self.scratch / "first.ckpt")[0]

    def verilator_arguments(self, sources: Path) -> tuple[object, ...]:
        return "-F", sources, "--top-module", self.options.top, *self.options.verilator_flags

    def verilated(self, threads: int = 1) -> tuple[Path, Spent]:
        folder = (self.options.builds or self.scratch) / f"threads-{threads}"
        arguments = (*self.verilator_arguments(self.options.list), "--threads", threads)
        return folder / "Model", soc_verilator.build_or_reuse(folder, arguments)

    def verilator(self, threads: int = 1) -> tuple[Spent, Outputs]:
        return self.simulate(self.verilated(threads)[0], *self.options.plusargs, cores=threads)

    @cached_property
    def first_run(self) -> tuple[Spent, Outputs]:
        """It fills the cache, and leaves the recording."""
        return self.record()

    @cached_property
    def cycles(self) -> int:
        _ = self.first_run
        return int(Replay().json("info", self.recording)["cycle"])

    def build(self) -> None:
        theirs, ours = self.verilated()[1], self.first_cycle(self.scratch / "empty")
        compare("From source to the first cycle: processor seconds", theirs.processor_seconds, ours.processor_seconds)
        compare("From source to the first cycle: peak MiB", theirs.mebibytes, ours.mebibytes, 0)

    def cold(self) -> None:
        (theirs, expected), (ours, outputs) = self.verilator(), self.first_run
        require_equal(outputs, expected)
        whole = self.verilated()[1].processor_seconds + theirs.processor_seconds
        compare(f"From source to the end, {self.cycles:,} cycles: processor seconds", whole, ours.processor_seconds)

    def run(self) -> None:
        cycles = self.cycles
        for threads in self.options.threads:
            times = []
            for _ in range(self.options.repeats):
                (theirs, expected), (ours, outputs) = self.verilator(threads), self.record(threads)
                require_equal(outputs, expected)
                times.append((theirs.seconds, ours.seconds))
            slow, fast = map(min, zip(*times, strict=True))
            title = f"Warm run {on_cores(threads)}"
            compare(f"{title}: seconds", slow, fast)
            row(f"{title}: cycles/s", f"{cycles / slow:,.0f}", f"{cycles / fast:,.0f}", f"{slow / fast:.1f}x")

    def start(self) -> None:
        _ = self.first_run
        least = min(self.first_cycle(self.cache).seconds for _ in range(self.options.repeats))
        row("Warm start to the first cycle: seconds", "", f"{least:.2f}", "")

    def with_copy(self, is_edited: bool) -> Path:
        """A file list that names a copy of the file to edit."""
        name, old, new = self.options.edit
        original, home = absolute(name), self.options.list.parent
        if (text := original.read_text(errors="surrogateescape")).count(old) != 1:
            raise SystemExit(f"{name} has {old!r} {text.count(old)} times, and an edit needs it once")
        copy = self.scratch / original.name
        copy.write_text(text.replace(old, new) if is_edited else text, errors="surrogateescape")

        def moved(word: str) -> str:
            if word.startswith("+incdir+"):
                return "+".join(["+incdir", *(str(home / folder) for folder in word.split("+")[2:] if folder)])
            path = (home / os.path.expandvars(word)).resolve()
            return str(copy) if path == original else str(path) if path.exists() and word != "//" else word

        lines = [" ".join(map(moved, line.split())) for line in self.options.list.read_text().splitlines()]
        if not any(str(copy) in line for line in lines):
            raise SystemExit(f"{self.options.list} does not itself name {name}")
        (self.scratch / "copy.f").write_text("\n".join([*lines, f"+incdir+{original.parent}\n"]))
        return self.scratch / "copy.f"

    def edit(self) -> None:
        plusargs = self.options.plusargs if self.options.edit_plusargs is None else self.options.edit_plusargs
        folder, cores = self.scratch / "edited", len(os.sched_getaffinity(0))
        for is_edited in (False, True):
            sources = self.with_copy(is_edited)
            built = soc_verilator.build(folder, self.verilator_arguments(sources), self.scratch / "ccache")
            theirs, expected = self.simulate(folder / "Model", *plusargs, cores=cores)
            words = (*plusargs, "-o", self.scratch / "edited.ckpt")
            ours, outputs = self.replay(self.scratch / "edit-cache", *words, sources=sources, cores=cores)
            require_equal(outputs, expected)
        title = f"Edit, and test for {Replay().json('info', words[-1])['cycle']:,} cycles"
        compare(f"{title}: seconds", built.seconds + theirs.seconds, ours.seconds)
        both = built.processor_seconds + theirs.processor_seconds
        compare(f"{title}: processor seconds", both, ours.processor_seconds)

    def answer(self, cores: int, *words: object, statuses: Sequence[int] = (0,)) -> float:
        """The seconds of a command, on a copy of the cache, which so has only the code of the runs themselves."""
        with tempfile.TemporaryDirectory() as own:
            shutil.copytree(self.cache, own, dirs_exist_ok=True)
            results = []
            command = (*pinned(cores), "replay", *words)
            elapsed = seconds(
                lambda: results.append(run(*command, cwd=self.scratch, env={"REPLAY_CACHE": own}, status=None))
            )
        if results[0].returncode not in statuses:
            raise SystemExit(f"replay {words[0]} ended with status {results[0].returncode}: {results[0].stderr}")
        return elapsed

    def ask(self, title: str, *words: object, statuses: Sequence[int] = (0,), is_shared: bool = True) -> None:
        """On one core, and if it `is_shared` among cores, on all."""
        for cores in sorted({1, len(os.sched_getaffinity(0)) if is_shared else 1}):
            elapsed = min(self.answer(cores, *words, statuses=statuses) for _ in range(self.options.repeats))
            row(f"{title} {on_cores(cores)}: seconds", "", f"{elapsed:.2f}", "")

    def verilator_traces(self, first: int, last: int) -> tuple[float, float]:
        """The seconds for the window alone, and with the way there."""
        folder = (self.options.builds or self.scratch) / "traced"
        soc_verilator.build_or_reuse(folder, self.verilator_arguments(self.options.list), soc_verilator.TRACING)
        length, unit = Replay().json("info", self.recording)["time"].split()
        times = [float(length) * FEMTOSECONDS[unit] * cycle / self.cycles for cycle in (first, last)]
        spent, outputs = self.simulate(folder / "Model", *times, self.scratch / "theirs.fst", *self.options.plusargs)
        return float(outputs["standard output"].split()[-1]), spent.seconds

    def wave(self) -> None:
        first = self.cycles // 2
        last = min(first + WINDOW, self.cycles)
        words = ("wave", self.recording, "--from", first, "--to", last, "-o", "window.fst")
        times = [(*self.verilator_traces(first, last), self.answer(1, *words)) for _ in range(self.options.repeats)]
        alone, whole, ours = map(min, zip(*times, strict=True))
        title = f"`wave` of all signals for {last - first:,} cycles {on_cores(1)}"
        compare(f"{title}: seconds", whole, ours)
        compare(f"{title}: seconds, without Verilator's way to the window", alone, ours)

    def others(self) -> None:
        middle = ("--at", self.cycles // 2)
        self.ask("`show` in the middle", "show", self.recording, *middle, is_shared=False)
        self.ask("`fork` in the middle", "fork", self.recording, *middle, "-o", "fork.ckpt", "--force", is_shared=False)
        self.ask("`log`", "log", self.recording, is_shared=False)
        self.ask("`verify`", "verify", self.recording)

    def find(self) -> None:
        title = f"A new `find` in {self.cycles:,} cycles"
        self.ask(title, "find", self.recording, self.options.find, statuses=(0, 1))

    def bisect(self) -> None:
        other, inject = self.scratch / "other.ckpt", self.options.inject
        sources = self.options.list if inject else self.with_copy(True)
        words = ("-f", sources, "--top", self.options.top, *self.options.plusargs, "--cycles", self.cycles, "-o", other)
        flip = ("--inject", inject) if inject else ()
        # The changed design may well fail its test.
        Replay(self.scratch / "work", {"REPLAY_CACHE": str(self.cache)})(
            "run", *words, *flip, "--backend", "cpu", status=None
        )
        report = ("--report", "report.html")
        self.ask("`bisect --report` of two recordings", "bisect", self.recording, other, *report, statuses=(1,))


def measure(bench: Bench, options: argparse.Namespace) -> None:
    if not (options.list and options.top):
        raise SystemExit("the part soc needs --list and --top")
    lacking = {
        "edit": "" if options.edit else "--edit",
        "find": "" if options.find else "--find",
        "bisect": "" if options.edit or options.inject else "--edit or --inject",
    }
    with tempfile.TemporaryDirectory(dir=bench.replay.folder) as scratch:
        soc = Soc(options, Path(scratch))
        heading(options.list.stem, "Verilator", "replay, recording", "Gain")
        for name in filter(options.measure.__contains__, MEASUREMENTS):
            if lacking.get(name):
                row(f"{name}: skipped without {lacking[name]}", "", "", "")
            else:
                getattr(soc, name)()
