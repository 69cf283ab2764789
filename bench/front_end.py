"""From source to a design file, beside Verilator's own pass from source to C++."""

from collections.abc import Sequence
from pathlib import Path

from harness import verilator

from bench import cores
from bench.measurements import Bench, heading, row, usage_of


def compare(title: str, sources: Sequence[object], top: str, clock: str, folder: Path, scratch: Path) -> None:
    ours = usage_of(folder, "replay", "compile", *sources, "--top", top, "--clock", clock, "-o", scratch / "top.design")
    options = ("--cc", "--Mdir", scratch / top, "--no-assert", "-Wno-BLKANDNBLK", *verilator.TWO_STATE)
    theirs = usage_of(folder, "verilator", *options, "--top-module", top, *sources)
    ours_seconds, theirs_seconds = (usage.ru_utime + usage.ru_stime for usage in (ours, theirs))
    times = (f"{ours_seconds:.2f}", f"{theirs_seconds:.1f}", f"{ours_seconds / theirs_seconds:.0%}")
    row(title, *times, ours.ru_maxrss >> 10, theirs.ru_maxrss >> 10, f"{ours.ru_maxrss / theirs.ru_maxrss:.0%}")


def measure(bench: Bench, designs: Sequence[Sequence[str]] = ()) -> None:
    """Each of `designs` is a file list, a top module and a clock."""
    heading("Front end", "Processor seconds", "Verilator's", "Share", "Peak MiB", "Verilator's", "Share")
    scratch = bench.replay.folder or Path.cwd()
    cores.write_firmware(scratch)
    rocket = cores.sources_of(cores.ROCKET)
    compare("Rocket", rocket.arguments(), rocket.top, "clk", scratch, scratch)
    for file_list, top, clock in designs:
        compare(Path(file_list).stem, ["-f", file_list], top, clock, Path.cwd(), scratch)
