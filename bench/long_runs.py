"""What the length of a run costs: opening it and seeking, and the memory of its writer."""

import re
import subprocess
import time
from functools import partial
from pathlib import Path

from harness.program import ProgramError, Result

from bench.measurements import RUN_FILE, Bench, best_seconds, heading, row


def record_with_peak(bench: Bench, checkpoints: int) -> int:
    """Returns the writer's peak memory in KiB. The kernel's own figure for a child would include this program's."""
    flags = ("--cycles", checkpoints, "--every", 1, "--backend", "cpu", "-o", RUN_FILE, "--force")
    command = ["replay", "run", *map(str, (bench.inputs.design("sorter"), *flags))]
    peak = 0
    with subprocess.Popen(command, cwd=bench.replay.folder, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = int(found[1])
            time.sleep(0.002)
        if process.returncode != 0:
            raise ProgramError(command, Result(process.returncode, "", process.communicate()[1]))
    return peak


def open_and_seek(bench: Bench) -> None:
    most = bench.scaled(1_000_000)
    bench.record("sorter", 1, "--backend", "cpu")
    path = Path(bench.replay.folder or ".") / RUN_FILE
    heading("PicoRV32, checkpoints", "File", "Writer's peak memory", "`show`", "`show` after a kill", "`resume`")
    for checkpoints in (1000, most // 10, most):
        peak, size = record_with_peak(bench, checkpoints), path.stat().st_size
        cycle = checkpoints * 5 // 7
        bench.check_sorter(cycle, 0)
        show = partial(bench.replay.show, RUN_FILE, cycle, "result")
        resume = partial(bench.replay, "resume", RUN_FILE, "--cycles", checkpoints, "--backend", "cpu")
        whole, resumed = best_seconds(show, resume)
        with path.open("r+b") as file:  # What a kill leaves: records with no commit after them.
            tail = file.read(1 << 20)
            file.seek(size)
            file.write(tail)
        (torn,) = best_seconds(show)
        bench.check_sorter(cycle, 0)
        times = (f"{1000 * elapsed:.1f} ms" for elapsed in (whole, torn, resumed))
        row(f"{checkpoints:,}", f"{size / 2**20:.1f} MiB", f"{peak / 1024:.1f} MiB", *times)
