"""The processors that are measured. Each takes a `seed`, and reports a `result` in every round."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from campaigns.catalogue import logikbench_designs
from harness import firmware, sorter, verilator
from harness.program import Replay, run
from harness.rtl import SERV, VEXRISCV, Sources

from bench.kept import kept

DESIGNS = Path(__file__).with_name("designs")


@dataclass(frozen=True)
class Core:
    name: str
    title: str
    cost: int  # Roughly the time of one cycle, where PicoRV32's is 1. It sizes the runs.
    gpu_sweeps: tuple[tuple[int, int], ...]  # Instances and cycles.

    def design(self, folder: Path) -> Path:
        return folder / f"{self.name}.design"

    def baseline(self, folder: Path, threaded: bool = False) -> Path:
        return folder / f"{self.name}{'-threaded' if threaded else ''}-verilator"

    def threads(self, folder: Path) -> int:
        """Of the threaded baseline: one for each core of the machine that built it."""
        return int(self.baseline(folder, threaded=True).with_suffix(".threads").read_text())

    def verilator(self, folder: Path, cycles: int, seed: int, threaded: bool = False) -> dict[str, int]:
        result, rounds = map(int, run(self.baseline(folder, threaded), cycles, seed, cwd=folder).stdout.split()[-2:])
        return {"result": result, "rounds": rounds}

    def build_seconds(self, folder: Path) -> dict[str, float]:
        """Verilator's whole build and our front end, as processor time on the machine that built them."""
        seconds: dict[str, float] = json.loads(self.baseline(folder).with_suffix(".json").read_text())
        return seconds


PICORV32 = Core("sorter", "PicoRV32", 1, ((1 << 16, 1 << 23), (1 << 20, 1 << 19)))
ROCKET = Core("rocket", "Rocket", 64, ((1 << 16, 1 << 15),))
CORES = (
    PICORV32,
    Core("vexriscv", "VexRiscv", 4, ((1 << 16, 1 << 21),)),
    ROCKET,
)
ALL_CORES = (Core("serv", "SERV", 1, ()), *CORES)  # SERV's program takes no seed, so it is not swept.


def sources_of(core: Core) -> Sources:
    if core is PICORV32:
        return sorter.SOURCES
    if core.name == "serv":
        parts = [SERV / f"servant/servant{part}.v" for part in ("", "_arbiter", "_gpio", "_mux", "_ram", "_timer")]
        return Sources("serv_sweep", [*parts, *sorted(SERV.glob("rtl/serv_*.v")), DESIGNS / "serv_sweep.sv"])
    files = logikbench_designs()["large/rocket"].files if core is ROCKET else [VEXRISCV / "VexRiscv.v"]
    return Sources(f"{core.name}_sweep", [*files, DESIGNS / f"{core.name}_sweep.sv"])


def write_firmware(folder: Path) -> None:
    for name in ("sort.hex", "vexriscv.hex"):
        shutil.copy(sorter.FOLDER / "sort.hex", folder / name)
    shutil.copy(SERV / "sw/zephyr_phil.hex", folder / "serv.hex")
    parts = (sorter.FOLDER / "ram.ld", sorter.FOLDER / "start.S", DESIGNS / "histogram.c")
    (folder / "rocket.hex").write_text(firmware.as_hex(firmware.build_image(*parts, isa="rv64imc")))


def child_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def verilate(core: Core, flags: tuple[str, ...], threading: tuple[object, ...], program: Path) -> None:
    """Beside the program goes the processor time of its build, without Verilator's own run-time library."""
    verilator.runtime_arguments(flags)
    with tempfile.TemporaryDirectory() as scratch:
        start = child_seconds()
        model = verilator.build(sources_of(core), Path(scratch), sorter.MAIN, ("-O3", "--no-assert", *threading), flags)
        program.with_suffix(".seconds").write_text(str(child_seconds() - start))
        shutil.copy(model, program)


def build_baseline(core: Core, flags: tuple[str, ...], threads: int = 1) -> Path:
    threading = ("--threads", threads) if threads > 1 else ()
    recipe = [
        repr((verilator.version(), flags, *threading)).encode(),
        *(file.read_bytes() for file in (*sources_of(core).files, sorter.MAIN)),
    ]
    return kept(recipe, partial(verilate, core, flags, threading))


def build(core: Core, folder: Path, flags: tuple[str, ...]) -> None:
    baseline, sources = build_baseline(core, flags), sources_of(core)
    shutil.copy(baseline, core.baseline(folder))
    threaded, threads = core.baseline(folder, threaded=True), len(os.sched_getaffinity(0))
    shutil.copy(build_baseline(core, flags, threads), threaded)
    threaded.with_suffix(".threads").write_text(str(threads))
    _, clock, inputs = (sorter.FOLDER / "sim.toml").read_text().partition("[[clock]]")
    config = core.design(folder).with_suffix(".toml")
    files = json.dumps([str(file) for file in sources.files])
    config.write_text(f'[design]\ntop = "{sources.top}"\nsources = {files}\n{clock}{inputs}')
    start = child_seconds()
    Replay()("compile", config, "-o", core.design(folder))
    seconds = {"verilator": float(baseline.with_suffix(".seconds").read_text()), "front end": child_seconds() - start}
    core.baseline(folder).with_suffix(".json").write_text(json.dumps(seconds))
