"""Ordinary testbenches, with the output that Icarus or Verilator gives, run straight, in pieces and in many lanes."""

import shutil
from itertools import cycle
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
PIECES = 12


@pytest.fixture(params=sorted(path.stem for path in CASES.glob("*.sv")))
def case(request, tmp_path):
    """The name of a case whose source and input files are in tmp_path."""
    for path in CASES.glob(f"{request.param}.*"):
        if path.suffix not in (".out", ".args", ".expected"):
            shutil.copy(path, tmp_path)
    return request.param


def sources(case):
    plusargs = CASES / f"{case}.args"
    return (f"{case}.sv", "--top", "tb", *(plusargs.read_text().split() if plusargs.exists() else ()))


def require_right(case, printed, folder):
    assert printed == (CASES / f"{case}.out").read_text()
    for expected in CASES.glob(f"{case}.*.expected"):
        assert (folder / expected.stem).read_text() == expected.read_text()


def test_pieces_on_changing_backends_equal_a_straight_run(replay, tmp_path, backends, case):
    names = [name for name, backend in backends.items() if backend["available"] and name != "webgpu"]
    assert {"interp", "cpu"} <= set(names)
    for name in names:
        require_right(case, replay("run", *sources(case), "--backend", name, "-o", f"{name}.ckpt").stdout, tmp_path)
    [digests] = {replay.digests(f"{name}.ckpt") for name in names}
    end = digests[0]

    printed = replay("run", *sources(case), "--cycles", 0, "--backend", "interp", "-o", "run.ckpt").stdout
    stops = sorted({1, end - 1, *(end * piece // PIECES for piece in range(1, PIECES))})
    for stop, name in zip([*(("--cycles", stop) for stop in stops), ()], cycle(reversed(names))):
        for path in tmp_path.glob(f"{case}.*"):
            path.unlink()
        printed += replay("resume", "run.ckpt", *stop, "--backend", name).stdout
    require_right(case, printed, tmp_path)
    assert replay.digests("run.ckpt") == digests
    assert replay.json("verify", "run.ckpt", "--backend", "cpu")["ok"]


def test_every_lane_of_a_sweep_prints_the_same(replay, tmp_path, case):
    instances = 19
    for name in ("interp", "cpu"):
        flags = ("--instances", instances, "--logs", name, "-o", f"{name}.ckpt")
        replay("run", *sources(case), "--backend", name, *flags)
    assert replay.digests("cpu.ckpt") == replay.digests("interp.ckpt")
    for instance in range(instances):
        folder = tmp_path / f"cpu/instance-{instance}"
        require_right(case, folder.with_suffix(".log").read_text(), folder)
