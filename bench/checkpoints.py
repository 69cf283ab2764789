"""What recording costs: in whole commands, and step by step through checkpoint_timer.cpp."""

import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from harness.program import run
from harness.sorter import FOLDER

from bench.measurements import RUN_FILE, Bench, heading, row, seconds

SAVES = 9
STEP = 1 << 16
FILLED = 8 + (1 << 18)  # The cycle by which filler.sv has written all of its memory.


def size(count: float) -> str:
    unit = next((power for power in (3, 2, 1) if count >= 1024**power), 0)
    return f"{count / 1024**unit:.{1 if unit else 0}f} {('B', 'KiB', 'MiB', 'GiB')[unit]}"


def milliseconds(elapsed: float) -> str:
    return f"{elapsed * 1e3:.3f} ms" if elapsed < 0.01 else f"{elapsed * 1e3:.0f} ms"


def recording_cost(bench: Bench, backend: str, instances: int, least_cycles: int) -> None:
    """The two commands take turns, up to three times while that takes under 20 s."""
    options = ("--backend", backend, "--instances", instances)
    bench.record("sorter", 1, *options)
    interval = bench.replay.json("info", RUN_FILE)["stretches"][0]["every"]
    cycles = bench.scaled(max(10 * interval, least_cycles))
    plain = partial(bench.replay, "run", bench.inputs.design("sorter"), "--cycles", cycles, *options)
    rounds: list[tuple[float, float]] = []
    while len(rounds) < 3 and sum(map(sum, rounds)) < 20:
        rounds.append((seconds(plain), seconds(partial(bench.record, "sorter", cycles, *options))))
    bench.check_sorter(cycles, instances - 1)
    without, recorded = map(min, zip(*rounds, strict=True))
    count = len(bench.replay.json("info", RUN_FILE)["checkpoints"])
    times = (f"{without:.2f}", f"{recorded:.2f}", f"{recorded / without - 1:+.1%}")
    row(f"{instances:,} on {backend}", f"{cycles:,}", f"{interval:,}", count, *times)


def million_instances(bench: Bench) -> None:
    """Few cycles, so that the host's work shows, but enough for each instance to have a result of its own."""
    instances, cycles = 1 << 20, 1 << 15
    options = ("--backend", "cuda", "--instances", instances)
    design = bench.inputs.design("sorter")
    bench.record("sorter", 1, *options)
    times = {
        "run, one instance and one cycle": seconds(partial(bench.replay, "run", design, "--cycles", 1, *options[:2])),
        "run": seconds(partial(bench.replay, "run", design, "--cycles", cycles, *options)),
        "run -o": seconds(partial(bench.record, "sorter", cycles, *options)),
        "resume": seconds(partial(bench.replay, "resume", RUN_FILE, "--cycles", 2 * cycles, *options[:2])),
    }
    bench.check_sorter(2 * cycles, instances - 1)
    heading(f"PicoRV32 on cuda, {instances:,} instances, {cycles:,} cycles", "Seconds")
    for name, elapsed in times.items():
        row(name, f"{elapsed:.2f}")


def time_steps(bench: Bench, design: str, backend: str, instances: int) -> tuple[dict[str, list[float]], int]:
    """The timer's measurements, and the cycle at which it left the run."""
    arguments = (bench.inputs.design(design), backend, instances, RUN_FILE, FILLED, STEP, SAVES)
    steps = json.loads(run("checkpoint_timer", *arguments, cwd=bench.replay.folder).stdout)
    return steps, bench.replay.json("info", RUN_FILE)["cycle"]


def time_verilator(bench: Bench, design: str, cycle: int, instance: int = 0) -> dict[str, float]:
    """Verilator's measurements. After its restore it must end as the recorded run does after its own."""
    with tempfile.TemporaryDirectory(dir=bench.replay.folder) as folder:
        arguments = (Path(folder, "saved"), instance, cycle - (SAVES + 1) * STEP, STEP, SAVES)
        theirs: dict[str, float] = json.loads(run(bench.inputs.savable(design), *arguments, cwd=FOLDER).stdout)
    ours = bench.replay.show(RUN_FILE, cycle, "result", "rounds", instance=instance)
    if any(theirs[name] != value for name, value in ours.items()):
        raise SystemExit(f"{design}, instance {instance} at cycle {cycle}: replay has {ours}, Verilator has {theirs}")
    return theirs


def beside_savable(bench: Bench) -> None:
    heading("One instance, median checkpoint", "Simulation waits", "Until durable", "Restore", "Size", "With all pages")
    for design, title in (("sorter", "PicoRV32"), ("filler", "1 MiB of memory, 1% rewritten")):
        steps, cycle = time_steps(bench, design, "cpu", 1)
        ours = {name: median(values) for name, values in steps.items()}
        theirs = time_verilator(bench, design, cycle)
        theirs["full_bytes"] = theirs["bytes"]
        for name, figures in (("Verilator --savable", theirs), ("replay on cpu", ours)):
            times = (milliseconds(figures[step]) for step in ("stall", "save", "restore"))
            row(f"{title}, {name}", *times, size(figures["bytes"]), size(figures["full_bytes"]))


def big_state(bench: Bench) -> None:
    instances = 4096
    steps, cycle = time_steps(bench, "filler", "cuda", instances)
    time_verilator(bench, "filler", cycle, instances - 1)
    typical = {name: median(values) for name, values in steps.items()}
    state = typical["state_bytes"]
    heading(f"{size(state)} on cuda", "Changed", "Stall, median", "Stall, most", "Until durable", "Size")
    for name, prefix in (("A full checkpoint", "full_"), (f"{SAVES} later ones", "")):
        times = (typical[prefix + "stall"], max(steps[prefix + "stall"]), typical[prefix + "save"])
        changed = typical[prefix + "changed_bytes"] / state
        row(name, f"{changed:.1%}", *map(milliseconds, times), size(typical[prefix + "bytes"]))
    alone, beside = milliseconds(typical["batch"]), milliseconds(typical["save_and_batch"])
    print(f"\nA batch takes {alone}, and {beside} with the stall before it and the checkpoint being written beside it.")
    print(f"A restore takes {milliseconds(typical['restore'])}.")

    ceilings = {
        "Link, to pinned memory": max(steps["link_rate"]),
        "Compressor, on all cores": max(steps["compressor_rate"]),
        f"Disk, at {size(typical['disk_rate'])}/s": typical["disk_rate"] * state / typical["full_bytes"],
    }
    heading("A full checkpoint", "State per second", "Against the slowest")
    for name, rate in {**ceilings, "replay, until durable": state / typical["full_save"]}.items():
        row(name, size(rate), f"{rate / min(ceilings.values()):.0%}")


def checkpoints(bench: Bench) -> None:
    has_gpu = "cuda" in bench.replay.available_backends()
    heading("PicoRV32, instances", "Cycles", "Default interval", "Checkpoints", "Seconds", "With -o", "Cost")
    recording_cost(bench, "cpu", 1, 40_000_000)
    if has_gpu:
        recording_cost(bench, "cuda", 1 << 16, 0)
    beside_savable(bench)
    if has_gpu:
        big_state(bench)
        million_instances(bench)
    else:
        print("\nCheckpoints on a GPU are skipped: there is none.")
