"""Runs real designs, unmodified from their packages, and compares their outputs with Verilator's in every cycle."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from harness import firmware, sorter, verilator
from harness.program import Replay, run
from harness.rtl import CV32E40P, SERV, VEXRISCV, Sources

from campaigns.catalogue import logikbench_designs
from campaigns.traces import first_difference, trace_of

BENCHES = Path(__file__).with_name("benches")
BANNER = b"***** Booting Zephyr OS zephyr-v1.14.1-4-gc7c2d62513fe *****\r\nHello World! service\r\n"


@dataclass(frozen=True)
class Trial:
    bench: Sources
    cycles: int
    folder: Path  # Holds the memory images.
    did_its_job: Callable[[list[str]], bool]  # Judges a whole trace, so that two idle designs do not pass as equal.


def bench_of(name: str, *files: Path, include_dirs: Sequence[Path] = ()) -> Sources:
    return Sources(f"{name}_bench", [*files, BENCHES / f"{name}_bench.sv"], include_dirs)


def reports(expected: int, trace: list[str]) -> bool:
    return any(int(line.split()[0], 16) == expected for line in trace)


def uart_bytes(levels: str, cycles_per_bit: int) -> bytes:
    received, fall = bytearray(), levels.find("10")
    while fall >= 0:
        middle = fall + cycles_per_bit // 2
        received.append(int(levels[middle + 8 * cycles_per_bit : middle : -cycles_per_bit], 2))
        fall = levels.find("10", middle + 9 * cycles_per_bit)
    return bytes(received)


def serv(_scratch: Path) -> Trial:
    parts = ("", "_arbiter", "_gpio", "_mux", "_ram", "_timer")
    bench = bench_of("servant", *(SERV / f"servant/servant{part}.v" for part in parts), *sorted(SERV.glob("rtl/*.v")))
    return Trial(bench, 480_000, SERV / "sw", lambda trace: uart_bytes("".join(t[0] for t in trace), 281) == BANNER)


def picorv32(_scratch: Path) -> Trial:
    bench = bench_of("picorv32", *sorter.SOURCES.files)
    return Trial(bench, 100_000, sorter.FOLDER, partial(reports, sorter.after_rounds(seed=7, rounds=2).result))


def run_primes(bench: Sources, isa: str, scratch: Path) -> Trial:
    image = firmware.build_image(sorter.FOLDER / "ram.ld", sorter.FOLDER / "start.S", BENCHES / "primes.c", isa=isa)
    (scratch / "program.hex").write_text(firmware.as_hex(image))
    folded = 1
    for prime in (n for n in range(2, 1000) if all(n % divisor for divisor in range(2, n))):
        folded = (folded * prime + folded // prime + (folded * folded >> 32) % prime) % 2**32
    return Trial(bench, 60_000, scratch, partial(reports, folded))


def vexriscv(scratch: Path) -> Trial:
    return run_primes(bench_of("vexriscv", VEXRISCV / "VexRiscv.v", BENCHES / "program_memory.sv"), "rv32im", scratch)


def cv32e40p(scratch: Path) -> Trial:
    rtl = CV32E40P / "rtl"
    modules = [file for file in sorted(rtl.glob("*.sv")) if not file.stem.endswith(("_latch", "_fp_wrapper"))]
    files = [*sorted(rtl.glob("include/*_pkg.sv")), *modules, CV32E40P / "bhv/cv32e40p_sim_clock_gate.sv"]
    return run_primes(bench_of("cv32e40p", *files, BENCHES / "program_memory.sv"), "rv32imc", scratch)


def rocket(scratch: Path) -> Trial:
    return run_primes(bench_of("rocket", *logikbench_designs()["large/rocket"].files), "rv64imc", scratch)


DESIGNS = {make.__name__: make for make in (serv, picorv32, vexriscv, cv32e40p, rocket)}


def compare(name: str, backends: Sequence[str], scratch: Path, most_interpreted: int = sys.maxsize) -> list[str]:
    """The failures. The interpreter and a software GPU are slow, so they can be stopped after fewer cycles."""
    trial = DESIGNS[name](scratch)
    model = verilator.build(trial.bench, scratch / "verilator")

    @cache
    def expected(cycles: int) -> list[str]:
        return trace_of(run(model, cycles, cwd=trial.folder).stdout)

    if not trial.did_its_job(expected(trial.cycles)):
        return [f"{name} does not do its job under Verilator"]
    replay, design = Replay(trial.folder), scratch / "bench.design"
    replay("compile", *trial.bench.arguments(), "--top", trial.bench.top, "--clock", "clk", "-o", design)
    failures = []
    for backend in backends:
        cycles = min(trial.cycles, most_interpreted) if backend in ("interp", "webgpu") else trial.cycles
        got = trace_of(replay("run", design, "--cycles", cycles, "--backend", backend).stdout)
        if difference := first_difference(expected(cycles), got):
            failures.append(f"{name} on {backend}: {difference}")
    return failures


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--backends", nargs="+", help="default: all that are available")


def main(args: argparse.Namespace) -> bool:
    backends = args.backends or Replay().available_backends()

    def try_design(name: str) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            failures = compare(name, backends, Path(scratch))
        print("\n".join(failures) or f"{name} matches Verilator on {', '.join(backends)}", flush=True)
        return not failures

    with ThreadPoolExecutor(args.jobs) as pool:
        return all(list(pool.map(try_design, args.designs)))
