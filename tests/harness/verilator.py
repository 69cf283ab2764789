"""Builds Verilator models. Verilator's own library is compiled once for each set of flags, and kept under build/."""

import fcntl
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.program import run
from harness.rtl import ROOT, Sources

CLOCK_MAIN = Path(__file__).with_name("clock_main.cpp")
# Unknown values are 0, as they are in replay.
TWO_STATE = ("--x-assign", "0", "--x-initial", "0", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style")


@dataclass(frozen=True)
class Port:
    name: str
    width: int
    is_input: bool


@cache
def version() -> str:
    return " ".join(run("verilator", "--version").stdout.split()[:2])


@cache
def runtime_arguments(flags: tuple[str, ...]) -> tuple[str, ...]:
    """What g++ needs to compile and link a model with these flags."""
    include = Path(run("verilator", "--getenv", "VERILATOR_ROOT").stdout.strip(), "include")
    options = ("-std=c++17", "-w", *flags, f"-I{include}", f"-I{include}/vltstd")
    key = hashlib.sha256(repr((options, version(), run("g++", "--version").stdout)).encode()).hexdigest()[:16]
    folder = ROOT / "build/verilator" / key
    folder.mkdir(parents=True, exist_ok=True)
    header, library = folder / "runtime.h", folder / "runtime.o"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            header.write_text('#include "verilated.h"\n')
            run("g++", *options, "-x", "c++-header", header)
            source = concatenate(folder, [include / f"verilated{part}.cpp" for part in ("", "_threads", "_dpi")])
            run("g++", *options, "-c", source, "-o", folder / "unfinished.o")
            (folder / "unfinished.o").rename(library)
    return (*options, "-pthread", "-include", str(header), str(library))


def concatenate(folder: Path, files: Sequence[Path]) -> Path:
    """One translation unit both compiles sooner and optimises better than many."""
    unit = folder / "everything.cc"
    unit.write_text("".join(f'#include "{file}"\n' for file in files))
    return unit


def verilate(sources: Sources, folder: Path, options: Sequence[object] = (), limits: Sequence[str] = ()) -> None:
    output = ("--cc", "--prefix", "Model", "--Mdir", folder, "--top-module", sources.top)
    run(*limits, "verilator", *output, *TWO_STATE, *options, *sources.arguments())


def build(
    sources: Sources,
    folder: Path,
    main: Path = CLOCK_MAIN,
    options: Sequence[object] = (),
    flags: tuple[str, ...] = ("-O0",),
    limits: Sequence[str] = (),
) -> Path:
    """The program made of `main` and the class Model, in a new folder. `limits` is a prefix for each command."""
    verilate(sources, folder, options, limits)
    writer = [Path("verilated_vcd_c.cpp")] if "--trace-vcd" in options else []
    unit = concatenate(folder, [*writer, *sorted(folder.resolve().glob("Model*.cpp")), main])
    run(*limits, "g++", *runtime_arguments(flags), f"-I{folder}", unit, "-o", folder / "model")
    return folder / "model"


def top_ports(sources: Sources, folder: Path, limits: Sequence[str] = ()) -> list[Port]:
    """The ports of the top module, in the order of their names. An inout counts as an output."""
    verilate(sources, folder, ("-O0",), limits)
    declarations = re.findall(
        r"VL_(IN|OUT|INOUT)(?:8|16|64|W)?\(&(\w+),(-?\d+),(-?\d+)", (folder / "Model.h").read_text()
    )
    ports = [Port(source_name(name), int(high) - int(low) + 1, way == "IN") for way, name, high, low in declarations]
    return sorted(ports, key=lambda port: port.name)


def source_name(identifier: str) -> str:
    return re.sub(r"__0([0-9a-fA-F]{2})", lambda code: chr(int(code[1], 16)), identifier.removeprefix("__SYM__"))
