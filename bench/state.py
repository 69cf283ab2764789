"""What large state costs: memories that are mostly empty, long logs, and the bisect of much state."""

import json
import re
import shutil
import sys
from pathlib import Path

from harness import verilator
from harness.program import run
from harness.rtl import EXAMPLES, Sources

from bench.cores import DESIGNS
from bench.inputs import baseline_flags
from bench.measurements import REPEATS, RUN_FILE, Bench, Cost, cost, heading, rate, row

DRAM = (DESIGNS / "dram.sv", "--top", "dram", "--clock", "clk")
PAGES = (DESIGNS / "pages.sv", "--top", "pages", "--clock", "clk")
BISECT_MODES = {"`bisect`": (), "`--exhaustive`": ("--exhaustive",), "`--report`": ("--report", "report.html")}
SIZES = {
    "1 MiB": (17, 64),
    "1 GiB": (27, 64),
    "8 GiB": (30, 64),
    "640 KiB of wide entries": (13, 640),
    "80 GiB of wide entries": (30, 640),
}
TESTBENCH = Path(__file__).with_name("testbench.py")
PRINTER = (
    'module top(input clk); int n = 0; always @(posedge clk) begin n <= n + 1; $display("n=%0d", n); end endmodule'
)


def dram_sum(seed: int, cycles: int) -> int:
    total, memory = 0, [0] * 8192
    for n in range(cycles):
        total = (3 * total + memory[n % 8192 ^ 1]) % 2**64
        memory[n % 8192] = seed << 32 | n
    return total


def require(got: object, expected: object, what: str) -> None:
    if got != expected:
        raise SystemExit(f"{what}: got {got}, expected {expected}")


def least_cost(bench: Bench, *command: object, status: int = 0) -> Cost:
    return min(
        (cost(bench.replay.folder, *command, status=status) for _ in range(REPEATS)), key=lambda one: one.seconds
    )


def verilator_dram(bench: Bench, cycles: int) -> Cost:
    folder, main = Path(bench.replay.folder or ".") / "dram", Path(__file__).with_name("dram_main.cpp")
    model = verilator.build(Sources("dram", [DESIGNS / "dram.sv"]), folder, main, ("-O3",), baseline_flags("native"))
    return least_cost(bench, model, cycles)


def memories(bench: Bench) -> None:
    cycles = bench.scaled(1_000_000)
    expected, flipped = dram_sum(0, cycles), cycles * 2 // 5
    heading(f"Memory, {cycles:,} cycles on cpu", "`run`", "`run --init random`", "`bisect`", "Run file")
    for name, (address_bits, width) in SIZES.items():
        bench.replay("compile", *DRAM, f"-GADDRESS_BITS={address_bits}", f"-GWIDTH={width}", "-o", "dram.design")
        record = ("replay", "run", "dram.design", "--cycles", cycles, "--backend", "cpu", "--force", "-o")
        scrambled = least_cost(bench, *record, "b.ckpt", "--init", "random")
        plain = least_cost(bench, *record, "a.ckpt")
        require(bench.replay.show("a.ckpt", cycles, "sum")["sum"], expected, name)
        run(*record, "b.ckpt", "--inject", f"n[20]@{flipped}", cwd=bench.replay.folder)
        bisect = least_cost(bench, "replay", "bisect", "a.ckpt", "b.ckpt", "--backend", "cpu", "--json", status=1)
        require(json.loads(bisect.printed)["cycle"], flipped, name)
        row(
            name,
            plain,
            scrambled,
            bisect,
            f"{Path(bench.replay.folder or '.', 'a.ckpt').stat().st_size / 2**10:,.0f} KiB",
        )
    theirs = verilator_dram(bench, cycles)
    require(int(theirs.printed), expected, "Verilator")
    row("1 GiB, Verilator, not recording", theirs, "", "", "")


def logs(bench: Bench) -> None:
    folder = bench.replay.folder
    heading("Assignments", "Recording from Python", "`info`", "`verify`", "`fork`")
    for count in map(bench.scaled, (200_000, 2_000_000, 20_000_000)):
        recording = cost(folder, sys.executable, TESTBENCH, "record", count, RUN_FILE)
        info = cost(folder, "replay", "info", RUN_FILE, "--json")
        require(json.loads(info.printed)["assignments"], count, "assignments")
        verify = cost(folder, "replay", "verify", RUN_FILE, "--backend", "cpu")
        row(
            f"{count:,}",
            recording,
            info,
            verify,
            cost(folder, "replay", "fork", RUN_FILE, "--at", 0, "-o", "f.ckpt", "--force"),
        )

    heading("Printed lines", "`verify`", "`bisect --ring-content`")
    Path(folder or ".", "printer.sv").write_text(PRINTER)
    for lines in map(bench.scaled, (2_000_000, 20_000_000)):
        design = ("printer.sv", "--top", "top", "--clock", "clk", "--backend", "cpu", "--instances", 1000)
        run(
            "sh",
            "-c",
            'replay run "$@" > /dev/null',
            "sh",
            *design,
            "--cycles",
            lines // 1000,
            "-o",
            RUN_FILE,
            "--force",
            cwd=folder,
        )
        verify = cost(folder, "replay", "verify", RUN_FILE, "--backend", "cpu")
        row(f"{lines:,}", verify, cost(folder, "replay", "bisect", RUN_FILE, RUN_FILE, "--ring-content"))

    heading("Set and step from Python", "An input", "A register", "A register with a reset", "A memory entry")
    print(run(sys.executable, TESTBENCH, "poke").stdout, end="")


def bisect_row(bench: Bench, name: str, mebibytes: float, cycle: int, *options: object) -> None:
    """Of a.ckpt and b.ckpt, which part at this cycle."""
    cells = []
    for mode in BISECT_MODES.values():
        bisect = cost(bench.replay.folder, "replay", "bisect", "a.ckpt", "b.ckpt", *options, *mode, "--json", status=1)
        require(json.loads(bisect.printed)["cycle"], cycle, name)
        cells.append(f"{bisect} ({bisect.mebibytes / mebibytes:.1f}x)")
    row(name, *cells)


def pages_bisect(bench: Bench) -> None:
    heading("Pages in use on cpu", *BISECT_MODES)
    pages = bench.scaled(65_536)
    mebibytes, flipped = pages / 256, 11 * pages + 624
    for name, hot in {"16 pages": 16, "all": pages}.items():
        bench.replay("compile", *PAGES, f"-GPAGES={pages}", f"-GHOT_PAGES={hot}", "-o", "pages.design")
        record = (
            "run",
            "pages.design",
            "--cycles",
            20 * pages,
            "--every",
            4 * pages,
            "--backend",
            "cpu",
            "--force",
            "-o",
        )
        bench.replay(*record, "a.ckpt")
        bench.replay(*record, "b.ckpt", "--inject", f"sum[20]@{flipped}")
        bisect_row(bench, f"{mebibytes:,.0f} MiB, {name} rewritten", mebibytes, flipped, "--backend", "cpu")


def kernel_bisect(bench: Bench) -> None:
    heading("The heat example on cpu", *BISECT_MODES)
    for side in (2048, 8192):
        model = shutil.copytree(EXAMPLES / "heat", Path(bench.replay.folder or ".") / f"heat{side}") / "model.toml"
        model.write_text(re.sub(r"(?m)^(width|height) = \d+", rf"\1 = {side}", model.read_text()))
        record = ("run", model, "--cycles", 9, "--every", 3, "--backend", "cpu", "--force", "-o")
        bench.replay(*record, "a.ckpt")
        bench.replay(*record, "b.ckpt", "--inject", f"u[{side * side // 2 + 5}][22]@7")
        mebibytes = 2 * 4 * side * side / 2**20
        bisect_row(bench, f"{mebibytes:.0f} MiB of regions", mebibytes, 7, "--model", model)


def on_gpu(bench: Bench) -> None:
    instances, cycles, design = bench.scaled(65_536), 3 * 8192, bench.inputs.design("dram")
    options = ("--cycles", cycles, "--instances", instances)
    heading(f"{instances:,} instances that each write 64 KiB of 1 GiB, on cuda", "Cost", "Instance-cycles/s")
    bench.replay("run", design, "--cycles", 1, "--instances", instances, "--backend", "cuda")  # Compiles it.
    for name, output in {"Not recording": (), "Recording": ("-o", RUN_FILE, "--force")}.items():
        sweep = cost(bench.replay.folder, "replay", "run", design, *options, "--backend", "cuda", *output)
        row(name, sweep, rate(instances * cycles, sweep.seconds))
    for instance in (0, 1, 31, 32, instances // 3, instances - 1):
        require(bench.replay.show(RUN_FILE, cycles, "sum", instance=instance)["sum"], dram_sum(instance, cycles), "sum")
        alone = ("--shard", f"{instance}/{instances}", "--backend", "interp", "-o", "solo.ckpt", "--force")
        bench.replay("run", design, *options, *alone)
        bench.replay("fork", RUN_FILE, "--at", cycles, "--instance", instance, "-o", "one.ckpt", "--force")
        require(bench.replay.digests("one.ckpt"), bench.replay.digests("solo.ckpt"), f"instance {instance}")
