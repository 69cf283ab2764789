"""What the length of a run costs: opening it and seeking, and the memory of its writer."""

from functools import partial
from pathlib import Path

from bench.measurements import RUN_FILE, Bench, best_seconds, cost, heading, row


def open_and_seek(bench: Bench) -> None:
    most = bench.scaled(1_000_000)
    bench.record("sorter", 1, "--backend", "cpu")
    path = Path(bench.replay.folder or ".") / RUN_FILE
    heading("PicoRV32, checkpoints", "File", "Writer's peak memory", "`show`", "`show` after a kill", "`resume`")
    for checkpoints in (1000, most // 10, most):
        flags = ("--cycles", checkpoints, "--every", 1, "--backend", "cpu", "-o", RUN_FILE, "--force")
        peak = cost(bench.replay.folder, "replay", "run", bench.inputs.design("sorter"), *flags).mebibytes
        size = path.stat().st_size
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
        row(f"{checkpoints:,}", f"{size / 2**20:.1f} MiB", f"{peak:.1f} MiB", *times)
