"""Any testbench with a table of plusargs: all its rows on a GPU, beside a Verilator process for each core."""

import argparse
import csv
import os
import re
import shlex
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.program import Replay, run

from bench import soc_verilator
from bench.measurements import RUN_FILE, Bench, best_seconds, heading, rate, row, seconds
from bench.soc import absolute

ROWS_FOR_EACH_PROCESS = 4
PREFIXES = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the part soc-sweep, with --list, --top, --files and --builds").add_argument
    add("--table", type=absolute, metavar="FILE", help="a CSV file with a column for each plusarg")
    add("--cycles", type=int, metavar="N", help="stops the sweep of all rows there")
    add("--backend", default="cuda", metavar="B")


def build(options: argparse.Namespace, folder: Path) -> None:
    """What a node with no tools needs, whatever its processor."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        sources = ("-F", options.list, "--top-module", options.top, *options.verilator_flags)
        portable = ("-LDFLAGS", "-static-libstdc++ -static-libgcc")
        soc_verilator.build(scratch / "objects", (*sources, *portable), march="x86-64-v3")
        (scratch / "made").mkdir()
        run("strip", "-o", scratch / "made/Model", scratch / "objects/Model")
        Replay(scratch)("compile", "-f", options.list, "--top", options.top, "-o", "made/soc.design")
        (scratch / "made").rename(folder)


def fresh_copy(files: Path | None, folder: Path) -> Path:
    if files:
        shutil.copytree(files, folder)
    folder.mkdir(exist_ok=True)
    return folder


def run_verilator(model: Path, tests: dict[Path, list[str]]) -> list[bytes]:
    """Gives what each test prints. A test is its folder and its plusargs."""

    def printed(folder: Path) -> bytes:
        text = run(model, *tests[folder], cwd=folder).stdout
        return soc_verilator.OWN_LINES.sub(b"", text.encode(errors="surrogateescape"))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(printed, tests))


def sweep(replay: Replay, *words: object) -> tuple[float, float]:
    """Gives the instance-cycles that `run` reports, and their seconds."""
    summary = replay("run", *words, "-o", RUN_FILE, "--force").stderr
    elapsed, number, prefix = re.findall(r"in ([\d.]+) s, ([\d.]+) ?(\w?) instance-cycles/s", summary)[-1]
    return float(elapsed) * float(number) * PREFIXES[prefix], float(elapsed)


def read_table(table: Path) -> tuple[list[str], list[list[str]]]:
    with table.open(newline="") as file:
        names, *rows = [*csv.reader(file)] or [[]]
    if not rows or not all(name.startswith("+") for name in names):
        raise SystemExit(f"{table} must have rows, and only plusargs as its columns")
    return names, rows


def measure(bench: Bench, options: argparse.Namespace) -> None:
    scratch = Path(tempfile.mkdtemp(dir=bench.replay.folder))
    built = (options.builds or scratch) / "sweep"
    if not options.table or not (built.exists() or (options.list and options.top)):
        raise SystemExit("the part soc-sweep needs --table, and --list and --top unless --builds has their build")
    names, rows = read_table(options.table)
    if not built.exists():
        build(options, built)
    if options.backend not in bench.replay.available_backends():
        print(f"\nThe sweep is skipped: {options.backend} is not available.")
        return

    processes = len(os.sched_getaffinity(0))
    count = min(ROWS_FOR_EACH_PROCESS * processes, len(rows))
    sample = [rows[index * len(rows) // count] for index in range(count)]
    plusargs = [[f"{name}={value}" for name, value in zip(names, cells, strict=True) if value] for cells in sample]
    tests = {fresh_copy(options.files, scratch / f"test-{index}"): words for index, words in enumerate(plusargs)}
    expected: list[bytes] = []
    (theirs,) = best_seconds(lambda: expected.extend(run_verilator(built / "Model", tests)))

    replay = Replay(fresh_copy(options.files, scratch / "work"))
    design = (built / "soc.design", "--backend", options.backend, "--schedule", "batch")
    with (scratch / "sample.csv").open("w", newline="") as file:
        csv.writer(file).writerows([names, *sample])
    cycles, _ = sweep(replay, *design, "--table", scratch / "sample.csv")
    for index, words in enumerate(plusargs):
        if replay("log", RUN_FILE, "--instance", index).stdout.encode(errors="surrogateescape") != expected[index]:
            raise SystemExit(f"replay and Verilator print different text for {shlex.join(words)}")
    warm = seconds(lambda: replay("run", *design, *plusargs[0], "--cycles", 1))
    print(
        f"\n{count} tests of {cycles / count:,.0f} cycles print {len(set(expected))} different texts, as in Verilator."
    )
    print(f"With its code in the cache, one test starts in {warm:.2f} s.")
    heading(f"{len(rows):,} tests", "Seconds", "Instance-cycles/s", "Gain")
    row(f"{processes} Verilator processes, on those {count}", f"{theirs:.2f}", rate(cycles, theirs), "")

    table = ("--table", options.table, *(("--cycles", options.cycles) if options.cycles else ()))
    start = time.perf_counter()
    all_cycles, simulating = sweep(replay, *design, *table)
    for title, elapsed in (("from the first batch on", simulating), ("the whole command", time.perf_counter() - start)):
        gain = all_cycles / elapsed / (cycles / theirs)
        row(f"`{options.backend}`, {title}", f"{elapsed:.2f}", rate(all_cycles, elapsed), f"{gain:.1f}x")
    for instance in sorted({0, len(rows) // 3, len(rows) - 1}):
        replay("run", design[0], *table, "--instance", instance, "--backend", "cpu", "-o", "alone.ckpt", "--force")
        if replay("show", "alone.ckpt").stdout != replay("show", RUN_FILE, "--instance", instance).stdout:
            raise SystemExit(f"instance {instance} ends in another state when it runs alone on cpu")
