"""Mutates real designs, and checks bisect's cycle and signals against a plain comparison of every cycle.

The plain comparison reads waveforms of both runs and what they print, and takes the list of registers from Yosys.
"""

import argparse
import random
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import sorter
from harness.program import ProgramError, Replay, run
from harness.rtl import SERV, Sources

from campaigns.real_designs import bench_of
from campaigns.traces import trace_of

PERIOD = 10  # Nanoseconds.
KINDS = ("operator", "constant", "upset", "glitch")
OPERATORS = {
    "+": "-",
    "-": "+",
    "&": "|",
    "|": "&",
    "^": "|",
    "&&": "||",
    "||": "&&",
    "==": "!=",
    "!=": "==",
    "<<": ">>",
}
ASSIGNMENT = re.compile(r"\s*(?:assign\s+|wire\s+(?:\[[^]]*\]\s*)?)?(\w+)(?:\[[^]]*\])?\s*(<?=)\s*([^;/]+);")

Changes = list[dict[str, int]]  # For each cycle, the values that are new at its start.


@dataclass(frozen=True)
class Design:
    """A bench that prints one line in each cycle."""

    bench: Sources
    mutable: Sequence[Path]
    image: Path
    cycles: int


def serv() -> Design:
    parts = [SERV / f"servant/servant{part}.v" for part in ("", "_arbiter", "_gpio", "_mux", "_ram", "_timer")]
    core = sorted(SERV.glob("rtl/*.v"))
    return Design(bench_of("servant", *parts, *core), core, SERV / "sw/zephyr_hello.hex", 500)


def picorv32() -> Design:
    return Design(
        bench_of("picorv32", *sorter.SOURCES.files), sorter.SOURCES.files[:1], sorter.FOLDER / "sort.hex", 250
    )


DESIGNS = {make.__name__: make for make in (picorv32, serv)}


def state_of(bench: Sources, folder: Path) -> list[str]:
    """Registers, and memories as globs."""
    files = " ".join(map(str, bench.files))
    script = f"read_slang --ignore-initial --ignore-assertions --top {bench.top} {files}; flatten; write_rtlil state.il"
    run("yosys", "-q", "-p", script, cwd=folder)
    text = (folder / "state.il").read_text()
    registers = {name for port in re.findall(r"connect \\Q (.*)", text) for name in re.findall(r"\\(\S+)", port)}
    return [*sorted(registers), *(f"{name}[*]" for name in re.findall(r"memory .*\\(\S+)", text))]


def read_changes(vcd: str, cycles: int) -> Changes:
    header, _, body = vcd.partition("$enddefinitions")
    names: dict[str, list[str]] = {}
    scopes: list[str] = []
    for kind, rest in re.findall(r"\$(scope|upscope|var)\s(.*?)\$end", header, re.DOTALL):
        words = rest.split()
        if kind == "var":
            names.setdefault(words[2], []).append(".".join([*scopes[1:], words[3].removeprefix("\\")]))
        else:
            scopes = [*scopes, words[1]] if kind == "scope" else scopes[:-1]
    count, unit = re.findall(r"\$timescale\s+(\d+)\s*(\w+)", header)[0]
    period = PERIOD * {"ns": 1, "ps": 10**3, "fs": 10**6}[unit] // int(count)
    changes: Changes = [{} for _ in range(cycles + 1)]
    cycle = 0
    for line in body.splitlines():
        if line.startswith("#"):
            cycle = -(-int(line[1:]) // period)
        elif line.startswith(("b", "0", "1")):
            value, code = line[1:].split() if line[0] == "b" else (line[0], line[1:])
            changes[cycle].update(dict.fromkeys(names[code], int(value, 2)))
    return changes


@dataclass(frozen=True)
class Recording:
    file: Path
    every: int
    printed: list[str]
    changes: Changes


def differences(a: Recording, b: Recording) -> Iterator[dict[str, tuple[int, int]]]:
    """For each cycle, the state that differs then."""
    now_a: dict[str, int] = {}
    now_b: dict[str, int] = {}
    differing: set[str] = set()
    for new_a, new_b in zip(a.changes, b.changes, strict=True):
        now_a |= new_a
        now_b |= new_b
        differing = {name for name in differing.union(new_a, new_b) if now_a[name] != now_b[name]}
        yield {name: (now_a[name], now_b[name]) for name in differing}


@dataclass(frozen=True)
class Mutation:
    description: str
    file: Path | None = None
    line: int = 0
    text: str = ""
    flip: str = ""


class Subject:
    """A design with its unmutated recording."""

    def __init__(self, name: str, folder: Path) -> None:
        self.design = DESIGNS[name]()
        self.folder = folder / name
        self.folder.mkdir()
        shutil.copy(self.design.image, self.folder)
        self.replay = Replay(self.folder)
        self.state = state_of(self.design.bench, self.folder)
        self.compiled = self.compile(self.design.bench, self.folder)
        self.original = self.record(self.compiled, self.folder, 32)
        self.widths = {name: value.bit_length() for cycle in self.original.changes[1:] for name, value in cycle.items()}

    def compile(self, bench: Sources, folder: Path) -> Path:
        self.replay(
            "compile", *bench.arguments(), "--top", bench.top, f"--clock=clk:{PERIOD}ns", "-o", folder / "design"
        )
        return folder / "design"

    def record(self, design: Path, folder: Path, every: int, *flags: str) -> Recording:
        file, vcd, cycles = folder / "run.ckpt", folder / "run.vcd", self.design.cycles
        options = ("--cycles", cycles, "--every", every, "--backend", "interp", "-o", file, "--force")
        printed = trace_of(self.replay("run", design, *options, *flags).stdout)
        self.replay("wave", file, "--backend", "interp", "-o", vcd, *self.state)
        return Recording(file, every, printed, read_changes(vcd.read_text(), cycles))

    def draw(self, kind: str, choice: random.Random) -> Mutation:
        cycle = choice.randrange(10, self.design.cycles)
        if kind == "upset":
            name = choice.choice(sorted(self.widths))
            flip = f"{name}[{max(self.widths[name] - 1, 0)}]@{cycle}"
            return Mutation(f"--inject {flip}", flip=flip)
        active = {name.rpartition(".")[2] for name in self.widths}
        edits = [
            (file, number, edit)
            for file in self.design.mutable
            for number, line in enumerate(file.read_text().partition("endmodule")[0].splitlines(), 1)
            for edit in edits_of(kind, line, cycle, active)
        ]
        file, number, text = choice.choice(edits)
        return Mutation(f"{file.name}:{number}: {text.strip()}", file, number, text)

    def apply(self, mutation: Mutation, folder: Path, every: int) -> Recording:
        if mutation.file is None:
            return self.record(self.compiled, folder, every, "--inject", mutation.flip)
        lines = mutation.file.read_text().splitlines()
        lines[mutation.line - 1] = mutation.text
        (folder / mutation.file.name).write_text("\n".join(lines) + "\n")
        bench = self.design.bench
        files = [folder / file.name if file == mutation.file else file for file in bench.files]
        return self.record(self.compile(replace(bench, files=files), folder), folder, every)


def edits_of(kind: str, line: str, cycle: int, active: set[str]) -> Iterator[str]:
    """Of assignments to registers that never change, none: they are mostly of features that are off."""
    found = ASSIGNMENT.match(line)
    if not found or (found[2] == "<=" and found[1] not in active):
        return
    start, end = found.span(3)
    if kind == "glitch" and found[2] == "<=":
        yield f"{line[:start]}({found[3]}) ^ ($time / {PERIOD} == {cycle}){line[end:]}"
    for token in re.finditer(r"\[[^]]*\]|\{\w+\{|(?<= )[-+&|^=!<]{1,2}(?= )|(?:\d+'[bdh] ?|\b)[01]+\b", found[3]):
        old, before, after = token[0], line[: start + token.start()], line[start + token.end() :]
        if kind == "operator" and old in OPERATORS:
            yield before + OPERATORS[old] + after
        if kind == "constant" and old[-1] in "01":
            yield before + old[:-1] + str(1 - int(old[-1])) + after


def signals_of(report: Any) -> dict[str, tuple[int, int]]:
    return {signal["name"]: (int(signal["a"], 16), int(signal["b"], 16)) for signal in report["signals"]}


@dataclass(frozen=True)
class Verdict:
    facts: Sequence[str]  # To be counted.
    failure: str = ""


def judge(subject: Subject, mutation: Mutation, mutant: Recording) -> Verdict | None:
    """Nothing if the mutation has no effect."""
    original, last = subject.original, subject.design.cycles
    differing = list(differences(original, mutant))
    first = next((cycle for cycle, signals in enumerate(differing) if signals), None)
    observable = next(
        (i for i, (a, b) in enumerate(zip(original.printed, mutant.printed, strict=True)) if a != b), None
    )
    if first is None and observable is None:
        return None
    expected = (observable, {}, observable) if first is None else (first, differing[first], observable)

    def shared_after(cycle: int) -> int:
        return next((c for c in range(cycle, last) if c % original.every == 0 and c % mutant.every == 0), last)

    is_seen = (
        first is None
        or bool(mutation.flip or differing[shared_after(first)])
        or (observable is not None and shared_after(observable + 1) == shared_after(first))
    )
    command = ["bisect", original.file, mutant.file, "--backend", "interp"]
    facts = [] if is_seen else ["healed unseen"]
    if not is_seen:
        if "healed unseen" not in subject.replay(*command, status=None).stdout:
            return Verdict(facts, "the default report does not state its weaker guarantee")
        command.append("--exhaustive")
    report = subject.replay.json(*command, status=None)
    if (got := (report["cycle"], signals_of(report), report["observable_cycle"])) != expected:
        return Verdict(facts, f"expected {expected}, got {got}")
    if (again := report["agrees_again"]) is not None and (differing[again] or not differing[again - 1]):
        return Verdict(facts, f"state does not come to agree again at cycle {again}")
    if mutation.file:
        source = report["cause"]["source"] if report["cause"] else ""
        is_right = source.endswith(f"{mutation.file.name}:{mutation.line}")
        facts.append("cause on the edited line" if is_right else "cause on another line")
    return Verdict(facts)


def try_seed(subjects: Sequence[Subject], seed: int) -> Verdict:
    choice = random.Random(seed)
    kind, subject = KINDS[seed % len(KINDS)], subjects[seed // len(KINDS) % len(subjects)]
    with tempfile.TemporaryDirectory() as scratch:
        while True:
            mutation = subject.draw(kind, choice)
            try:
                mutant = subject.apply(mutation, Path(scratch), choice.choice((16, 32, 48)))
            except ProgramError:
                continue  # It does not compile, or fails an assertion.
            if verdict := judge(subject, mutation, mutant):
                failure = verdict.failure and f"seed {seed}, {mutation.description}: {verdict.failure}"
                return Verdict([kind, *verdict.facts], failure)


def play(seeds: Sequence[int], names: Sequence[str], folder: Path, jobs: int = 1) -> tuple[Counter[str], list[str]]:
    """What was tried, and the failures."""
    subjects = [Subject(name, folder) for name in names]
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = list(pool.map(lambda seed: try_seed(subjects, seed), seeds))
    return Counter(fact for one in verdicts for fact in one.facts), [one.failure for one in verdicts if one.failure]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)


def main(args: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        facts, failures = play(range(args.first, args.first + args.count), list(DESIGNS), Path(scratch), args.jobs)
    print(*failures, f"{args.count - len(failures)} of {args.count} mutations are located exactly", sep="\n")
    print(", ".join(f"{fact}: {count}" for fact, count in sorted(facts.items())))
    return not failures
