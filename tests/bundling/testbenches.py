"""Testbenches on a GPU, against the interpreter. The tests compare that with Icarus and Verilator."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.program import Replay, run
from harness.rtl import EXAMPLES, ROOT

from bundling.kernels import through_forwarded_hip

SOURCES = (
    "bundling/benches/*.sv",
    "testbenches/cases/*.sv",
    "frontend/verilog/timed/*.sv",
    "frontend/verilog/data/*/*.sv",
)
INSTANCES = 70  # Over two warps and a block.
SELDOM = ("--every", 1 << 42)  # One testbench idles for days.


def sources() -> dict[str, Path]:
    return {path.stem: path for pattern in SOURCES for path in sorted((ROOT / "tests").glob(pattern))}


def prepare(source: Path, folder: Path) -> Path:
    """Makes a design file, which holds the plusargs and the files that the testbench reads."""
    design, plusargs = folder / f"{source.stem}.design", source.with_suffix(".args")
    with tempfile.TemporaryDirectory() as scratch:
        for file in source.parent.glob(f"{source.stem}.*"):
            shutil.copy(file, scratch)
        words = plusargs.read_text().split() if plusargs.exists() else []
        Replay(Path(scratch))("compile", source.name, *words, "-o", design)
    if source.with_suffix(".out").exists():
        shutil.copy(source.with_suffix(".out"), folder)
    return design


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def runs_alone(design: Path, gpu: str, replay: Replay) -> None:
    printed = {name: replay("run", design, *SELDOM, "--backend", name, "-o", name).stdout for name in ("interp", gpu)}
    assert printed[gpu] == printed["interp"] != "", "it prints something else"
    if design.with_suffix(".out").exists():
        assert printed[gpu] == design.with_suffix(".out").read_text(), "both print something else"
    assert replay.digests(gpu) == replay.digests("interp"), replay("bisect", gpu, "interp", status=None).stdout


def relays_a_sweep(design: Path, gpu: str, replay: Replay, instances: int = INSTANCES) -> None:
    """The GPU has the start, the end, and most of what lies between."""
    sweep, folder = ("run", design, *SELDOM, "--instances", instances), replay.folder or Path()
    replay(*sweep, "--backend", "interp", "--logs", "straight", "-o", "straight.ckpt")
    end = replay.digests("straight.ckpt")[0]
    replay(*sweep, "--backend", gpu, "--logs", "relayed", "-o", "relayed.ckpt", "--cycles", end // 3)
    for backend, stop in (("cpu", end // 3 + end // 16), ("interp", end // 3 + end // 8), (gpu, end + 1)):
        replay("resume", "relayed.ckpt", *SELDOM, "--backend", backend, "--logs", "relayed", "--cycles", stop)
    assert replay.digests("relayed.ckpt") == replay.digests("straight.ckpt"), replay(
        "bisect", "relayed.ckpt", "straight.ckpt", status=None
    ).stdout
    expected, found = files_in(folder / "straight"), files_in(folder / "relayed")
    assert len(expected) >= instances
    assert found == expected, [name for name in expected if found.get(name) != expected[name]]


def plays_host_code(words: tuple[object, ...], gpu: str, replay: Replay) -> None:
    """The GPU calls the code for a while, and then runs all intervals of the CPU's recording from its log."""
    expected = replay("run", *words, "--backend", "cpu", "--every", 3, "--cycles", 30_000, "-o", "cpu").stdout
    assert replay.json("verify", "cpu", "--backend", gpu)["ok"]
    printed = replay("run", *words, "--backend", gpu, "--cycles", 20, "-o", gpu).stdout
    printed += replay("resume", gpu, "--dpi", words[1], "--backend", "cpu", "--cycles", 30_000).stdout
    assert printed == expected, "it prints something else"
    assert replay.digests(gpu) == replay.digests("cpu")


def plays_recording(recording: Path, gpu: str, replay: Replay) -> None:
    assert "verified" in replay("verify", recording, "--backend", gpu).stdout


def prepare_host_code(folder: Path) -> None:
    """Each design with DPI gets its code beside it. A harness and cocotb only leave their recordings."""
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        mac = shutil.copytree(EXAMPLES / "mac", Path(scratch, "mac"))
        run("replay-verilator", "--cc", "--exe", "--build", "mac.sv", "harness.cpp", cwd=mac)
        run(mac / "obj_dir/Vmac", env={"REPLAY_RECORD": str(folder / "harness.ckpt")})
        run("make", "-C", mac / "cocotb", "SIM=replay", env={"REPLAY_RECORD": str(folder / "cocotb.ckpt")})
    cases = [(source, next(source.parent.glob(f"{source.stem}.c*"))) for source in ROOT.glob("tests/hosts/dpi/*.sv")]
    for source, code in [*cases, (EXAMPLES / "mac/tb_dpi.sv", EXAMPLES / "mac/model.c")]:
        library = ("-y", EXAMPLES / "mac", "--top", "tb")
        Replay(folder)("compile", source, *library, "-o", f"{source.stem}.design")
        shutil.copy(code, folder / f"{source.stem}{code.suffix}")


def host_code_checks(backends: list[str]) -> dict[str, Callable[[Replay], None]]:
    checks: dict[str, Callable[[Replay], None]] = {}
    for gpu in (backend for backend in backends if backend in ("cuda", "hip")):
        for file in sorted(ROOT.glob("host_code/*.c*")):
            checks[f"{file.stem} on {gpu}"] = (
                partial(plays_recording, file, gpu)
                if file.suffix == ".ckpt"
                else partial(plays_host_code, (file.with_suffix(".design"), file), gpu)
            )
    return checks


def testbench_checks(backends: list[str]) -> dict[str, Callable[[Replay], None]]:
    gpus = [backend for backend in backends if backend in ("cuda", "hip")]
    checks: dict[str, Callable[[Replay], None]] = {}
    for design in sorted(ROOT.glob("testbenches/*.design")):
        for gpu in gpus:
            checks[f"a sweep of {design.stem} on {gpu}"] = partial(relays_a_sweep, design, gpu)
            checks[f"{design.stem} on {gpu}"] = partial(runs_alone, design, gpu)
        if gpus == ["cuda"] and design.stem in ("maths", "pauses"):
            checks[f"{design.stem} on forwarded hip"] = partial(through_forwarded_hip, partial(relays_a_sweep, design))
    return checks
