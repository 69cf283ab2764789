"""Verifies and searches one long recording of the PicoRV32 example, whose intervals become lanes."""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

from harness import sorter
from harness.program import run

from bench.measurements import RUN_FILE, Bench, best_seconds, heading, rate, row, seconds

SMALL = "small.ckpt"


def pinned() -> tuple[object, ...]:
    return "taskset", "-c", min(os.sched_getaffinity(0))


def verilator_rate(bench: Bench, recording: Path, cycles: int) -> float:
    """In cycles a second. The recording must agree with it."""
    outputs: list[str] = []
    elapsed = seconds(
        lambda: outputs.extend(run(*pinned(), bench.inputs.baseline, cycles, 0, cwd=sorter.FOLDER).stdout.split())
    )
    ours = bench.replay.show(recording, cycles, "result", "rounds")
    if [ours["result"], ours["rounds"]] != [int(text) for text in outputs]:
        raise SystemExit(f"at cycle {cycles}, {recording} has {ours} and Verilator has {outputs}")
    return cycles / elapsed


def measure(bench: Bench, recording: Path | None = None) -> None:
    if recording is None:
        bench.record("sorter", max(bench.scaled(5_000_000_000), 1_000_000), "--backend", "cpu")
    recording = recording.resolve() if recording else Path(RUN_FILE)
    info = bench.replay.json("info", recording)
    cycles, intervals = info["cycle"], len(info["checkpoints"]) - 1
    sampled = min(bench.scaled(100_000_000), cycles)
    theirs = verilator_rate(bench, recording, sampled)

    # It first holds when the last round ends. The checksum of all rounds comes from arithmetic.
    rounds = bench.replay.show(recording, cycles, "rounds")["rounds"]
    expression = f"rounds == {rounds} && result == 32'h{sorter.after_rounds(0, rounds).result:x}"

    def is_right(command: str, report: Any) -> bool:
        if command == "verify":
            return bool(report["ok"] and report["intervals"] == intervals)
        if command == "bisect":
            return bool(not report["diverged"] and report["compared"]["to"] == cycles)
        counts = [bench.replay.show(recording, report["cycle"] - back, "rounds")["rounds"] for back in (1, 0)]
        return counts == [rounds - 1, rounds]

    def execute(command: str, backend: str, run_file: object, reports: list[Any], status: int | None = 0) -> None:
        words = (command, run_file, *[expression] * (command == "find"), "--backend", backend, "--json")
        result = run(*pinned() * (backend == "cpu"), "replay", *words, cwd=bench.replay.folder, status=status)
        reports.append(json.loads(result.stdout))

    trials = [("cpu", "one core", "verify"), ("cpu", "one core", "find")]
    if "cuda" in bench.replay.available_backends():
        trials += [("cuda", "the GPU", command) for command in ("verify", "find", "bisect")]
    else:
        print("\nSearching on a GPU is skipped: there is none.")
    bench.replay("run", bench.inputs.design("sorter"), "--cycles", 4096, "--every", 16, "-o", SMALL, "--force")
    heading(f"PicoRV32, {cycles:,} cycles in {intervals:,} intervals", "Seconds", "Cycles/s", "Against Verilator")
    row(f"Verilator, at its rate over {sampled:,} cycles", f"{cycles / theirs:.2f}", rate(theirs, 1), "1x")
    for backend, place, command in trials:
        execute(command, backend, SMALL, [], status=None)  # Fills the compile cache.
        reports: list[Any] = []
        action = partial(execute, command, backend, recording, reports)
        elapsed = seconds(action) if backend == "cpu" else best_seconds(action)[0]
        if wrong := [report for report in reports if not is_right(command, report)]:
            raise SystemExit(f"{command} on {backend} gave a wrong result: {wrong[0]}")
        row(
            f"replay {command} on {place}", f"{elapsed:.2f}", rate(cycles, elapsed), f"{cycles / elapsed / theirs:.1f}x"
        )
