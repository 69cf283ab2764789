"""Other people's C++ harnesses, built by Verilator and by replay-verilator from one command line."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import firmware, sorter, verilator
from harness.program import run
from harness.rtl import PICORV32, SERV

from bench import cores
from bench.kept import kept
from bench.measurements import Bench, heading, row
from bench.soc_verilator import MAKE, QUIET, spend

FAST = ("-O3", "--no-assert", "--x-assign", "0", "--x-initial", "0", "-CFLAGS", "-march=native", "-MAKEFLAGS", MAKE)
REPEATS = 5
VERSION = re.compile(rb"Built with .*\n")


def own_cache(program: Path) -> tuple[str, str]:
    """So the first run finds no code that an earlier one has tuned."""
    return "env", f"REPLAY_CACHE={program.with_name('cache')}"


@dataclass(frozen=True)
class Harness:
    title: str
    arguments: Sequence[object]
    plusargs: Sequence[object] = ()
    prepare: Callable[[Path], object] = Path.exists  # Fills the folder that it runs in.

    def build(self, tool: str, folder: Path, program: Path) -> None:
        """Beside the program goes the processor time that it took."""
        command = (
            *own_cache(program),
            tool,
            "--cc",
            "--exe",
            "--build",
            *FAST,
            *QUIET,
            "--Mdir",
            folder,
            "-o",
            "model",
            *self.arguments,
        )
        program.with_suffix(".seconds").write_text(str(spend(None, *command).processor_seconds))
        shutil.copy(folder / "model", program)

    def baseline(self, folder: Path) -> Path:
        files = [Path(word).read_bytes() for word in self.arguments if isinstance(word, Path) and word.is_file()]
        recipe = [repr((verilator.version(), FAST, *map(str, self.arguments))).encode(), *files]
        return kept(recipe, partial(self.build, "verilator", folder))


def from_packages(bench: Bench) -> list[Harness]:
    picorv32 = [PICORV32 / name for name in ("testbench.v", "picorv32.v", "testbench.cc")]
    serv = [SERV / f"servant/servant{part}.v" for part in ("", "_arbiter", "_gpio", "_mux", "_ram", "_timer")]
    serv += [*sorted(SERV.glob("rtl/serv_*.v")), SERV / "bench/servant_sim.v", SERV / "bench/servant_tb.cpp"]
    serv_plusargs = ("+firmware=serv.hex", "+uart_baudrate=57600", f"+timeout={bench.scaled(2_000_000_000)}")
    rocket = cores.sources_of(cores.ROCKET)
    return [
        Harness(
            "PicoRV32, its own tests",
            ("--trace", "-DCOMPRESSED_ISA", "--top-module", "picorv32_wrapper", *picorv32),
            ("+firmware=firmware.hex",),
            firmware.build_picorv32_tests,
        ),
        Harness(
            "SERV, Zephyr's philosophers",
            ("--trace", "-Gmemsize=32768", "--top-module", "servant_sim", *serv),
            serv_plusargs,
            cores.write_firmware,
        ),
        Harness(
            "Rocket",
            ("--no-timing", "--prefix", "Model", "--top-module", rocket.top, *rocket.files, sorter.MAIN),
            (bench.scaled(2_000_000), 0),
            cores.write_firmware,
        ),
    ]


def from_wbuart32(clone: Path) -> list[Harness]:
    cpp = clone / "bench/cpp"

    def arguments(top: str, main: str) -> tuple[object, ...]:
        return "--trace", "-y", clone / "rtl", clone / f"bench/verilog/{top}.v", cpp / main, cpp / "uartsim.cpp"

    def write_speech(folder: Path) -> None:
        run("g++", cpp / "mkspeech.cpp", "-o", folder / "mkspeech")
        run(folder / "mkspeech", shutil.copy(cpp / "speech.txt", folder), cwd=folder)

    return [
        Harness("wbuart32, helloworld with its VCD", arguments("helloworld", "helloworld.cpp")),
        Harness("wbuart32, speechtest", arguments("speechfifo", "speechtest.cpp"), (), write_speech),
    ]


def compare(harness: Harness, folder: Path) -> None:
    folder.mkdir()
    harness.prepare(folder)
    programs = (harness.baseline(folder / "theirs"), folder / "model")
    harness.build("replay-verilator", folder / "ours", programs[1])
    rounds = []
    for _ in range(REPEATS):
        spent, printed = [], []
        for program in programs:
            command = (*own_cache(program), "REPLAY_RECORD=run.ckpt", program, *harness.plusargs)
            spent.append(spend(folder, *command, output=folder / "printed"))
            printed.append(VERSION.sub(b"", (folder / "printed").read_bytes()))
        if printed[0] != printed[1] or not printed[0]:
            raise SystemExit(f"{harness.title} has printed {printed[1]!r}, and with Verilator {printed[0]!r}")
        rounds.append([time for one in spent for time in (one.seconds, one.processor_seconds)])
    theirs, their_work, ours, our_work = map(min, zip(*rounds, strict=True))
    builds = " and ".join(f"{float(program.with_suffix('.seconds').read_text()):.1f}" for program in programs)
    times = (f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}x", f"{rounds[0][2]:.3f}")
    row(harness.title, *times, f"{their_work / our_work:.1f}x", builds)


def measure(bench: Bench, wbuart32: Path | None = None) -> None:
    titles = ("Verilator", "replay, recording", "Gain", "Its first run", "Gain in processor time")
    heading("Seconds of a harness", *titles, "Processor seconds to build each")
    for number, harness in enumerate([*from_packages(bench), *(from_wbuart32(wbuart32.resolve()) if wbuart32 else [])]):
        compare(harness, bench.inputs.folder / f"harness-{number}")
