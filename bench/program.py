"""A CUDA program alone, under `replay record`, and resumed. It needs nvcc."""

import shutil
import subprocess
import time
from pathlib import Path

from harness.program import Replay, run

from bench.measurements import RUN_FILE, Bench, heading, row

LARGE, SMALL = 2**27, 2**20  # Cells in each of the two arrays.


def timed(folder: Path, *command: object) -> tuple[float, str]:
    start = time.perf_counter()
    printed = run(*command, cwd=folder).stdout
    return time.perf_counter() - start, printed


def steps_for(folder: Path, cells: int, trial: int, seconds: float) -> int:
    short, long = (timed(folder, "./program", cells, steps)[0] for steps in (100, 100 + trial))
    return max(round(seconds / (long - short) * trial / 100), 1) * 100


def stop_at_90_percent(folder: Path, command: tuple[object, ...]) -> None:
    words = [*map(str, ("replay", "record", "-o", RUN_FILE, "--force", "--", *command))]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as recorder:
        next(line for line in recorder.stdout or () if line.startswith("90%"))
        recorder.terminate()
        recorder.wait()


def compare(folder: Path, name: str, cells: int, steps: int, resumes: bool) -> None:
    """A loop of short launches runs at the host's changing speed, so it is timed twice, in turns."""
    command = ("./program", cells, steps)
    recording = ("replay", "record", "-o", RUN_FILE, "--force", "--", *command)
    tries = [(timed(folder, *command), timed(folder, *recording)) for _ in range(1 if resumes else 2)]
    alone, expected = min(one for one, _ in tries)
    row(f"{name}, alone", f"{steps:,}", f"{alone:.2f}", f"{1e6 * alone / steps:.2f}", "", "", "")

    def report(how: str, elapsed: float, printed: str) -> None:
        if printed != expected:
            raise SystemExit(f"{name}, {how}: the program printed something else")
        checkpoints = len(Replay(folder).json("info", RUN_FILE)["checkpoints"])
        size = f"{(folder / RUN_FILE).stat().st_size / 2**20:,.0f}"
        row(f"{name}, {how}", "", f"{elapsed:.2f}", "", f"{elapsed / alone:.1%}", checkpoints, size)

    report("recorded", *min(one for _, one in tries))
    if resumes:
        stop_at_90_percent(folder, command)
        report("resumed at 90%", *timed(folder, "replay", "resume", RUN_FILE, "--", *command))
    (folder / RUN_FILE).unlink()


def measure(bench: Bench) -> None:
    folder = bench.replay.folder or Path()
    if not bench.replay.backends()["cuda"]["available"] or not shutil.which("nvcc"):
        print("\nThe GPU program was not measured, as it needs an NVIDIA GPU and nvcc.")
        return
    run("nvcc", "-O2", "-arch=native", Path(__file__).with_suffix(".cu"), "-o", folder / "program")
    bench.replay("record", "-o", RUN_FILE, "--force", "--", "./program", SMALL, 100)  # It warms the compile cache.
    heading("Program", "Launches", "Seconds", "Microseconds a launch", "Of its own time", "Checkpoints", "MiB")
    compare(folder, "Short launches", SMALL, steps_for(folder, SMALL, 400_000, 15 * bench.scale), False)
    compare(folder, "1 GiB of state", LARGE, steps_for(folder, LARGE, 4000, 60 * bench.scale), True)
