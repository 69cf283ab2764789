"""Verilator's program for a whole testbench, built once and kept with what its build cost."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import verilator

from bench.measurements import usage_of

OPTIONS = ("--binary", "--timing", "-O3", "--no-assert", "--x-assign", "0", "--x-initial", "0", "--build-jobs", "0")
# The window is given in replay's times, where a source without a timescale counts nanoseconds.
TRACING = (
    "--cc",
    "--exe",
    "--build",
    *OPTIONS[1:],
    "--trace-fst",
    "--timescale",
    "1ns/1ns",
    str(Path(__file__).with_name("soc_traced_main.cpp")),
)
QUIET = ("-Wno-fatal", "-Wno-lint", "-Wno-style")
MAKE = "OPT_FAST=-O3 OPT_GLOBAL=-O3 CXX=g++ LINK=g++ AR=ar"
OWN_LINES = re.compile(rb"- (S i m u l a t i o n |Verilator: |\S+:\d+: (Second v|V)erilog \$).*\n")


@dataclass(frozen=True)
class Spent:
    seconds: float
    processor_seconds: float
    mebibytes: int


def spend(folder: Path | None, *command: object, output: Path = Path("/dev/null")) -> Spent:
    """The memory is that of the largest process."""
    start = time.perf_counter()
    usage = usage_of(folder, *command, output=output)
    return Spent(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10)


def build(
    folder: Path,
    arguments: Sequence[object],
    ccache: Path | None = None,
    options: Sequence[str] = OPTIONS,
    march: str = "native",
) -> Spent:
    """Makes `folder/Model`."""
    make = f"{MAKE} OBJCACHE={'ccache' if ccache else ''}"
    output = ("--prefix", "Model", "--Mdir", folder, "-CFLAGS", f"-march={march}", "-MAKEFLAGS", make)
    cache = ("env", f"CCACHE_DIR={ccache}") if ccache else ()
    return spend(None, *cache, "verilator", *options, *QUIET, *output, *arguments)


def is_current(folder: Path, record: Path) -> bool:
    sources = (folder / "Model__ver.d").read_text().partition(" : ")[2].split()
    return all(Path(name).stat().st_mtime <= record.stat().st_mtime for name in sources if Path(name).exists())


def build_or_reuse(folder: Path, arguments: Sequence[object], options: Sequence[str] = OPTIONS) -> Spent:
    record = folder / "cost.json"
    recipe = [verilator.version(), *(Path(one).name for one in options), MAKE, *map(str, arguments)]
    if record.exists():
        kept = json.loads(record.read_text())
        if kept["recipe"] != recipe or not is_current(folder, record):
            raise SystemExit(f"{folder} was built from other sources or flags; remove it, or name another folder")
        return Spent(**kept["spent"])
    if folder.exists():
        raise SystemExit(f"{folder} holds a build that did not finish, whose rest would seem too quick; remove it")
    folder.parent.mkdir(parents=True, exist_ok=True)
    spent = build(folder, arguments, options=options)
    record.write_text(json.dumps({"recipe": recipe, "spent": asdict(spent)}))
    return spent
