"""Runs tests/hosts/program/solver.cpp under `replay`, and computes what it should print."""

import itertools
import json
import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.program import Replay, Result, run
from harness.rtl import ROOT

FOLDER = ROOT / "tests/hosts/program"
SIZE = 1024


def relax_at(step: int) -> int:
    """The cycle of a step's first launch."""
    return 2 * step + 2 * (step // 10) + 1


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def field_after(steps: int) -> list[float]:
    u = [float(i * 37 % 101) for i in range(SIZE)]
    for step in range(steps):
        u = [single(u[i] + single(0.25 * single(u[(i + 1) % SIZE] - u[i]))) for i in range(SIZE)]
        u = [single(value * single(0.999)) for value in u]
        u[0] = single(u[0] + (step + 1) % 3)
    return u


def require_right_sums(printed: str) -> None:
    if not printed:
        raise AssertionError("the solver printed nothing")
    for line in printed.splitlines():
        _, _, step, _, total = line.split()
        if not math.isclose(float.fromhex(total), sum(field_after(int(step) + 1)), rel_tol=1e-5):
            raise AssertionError(f"the solver printed {line}")


def compile_for_mock(library: Path, *flags: str) -> Path:
    mock = ("-DWAVEFRONT=64", "-include", ROOT / "tests/vendors/mock.inc")
    run("c++", "-w", "-shared", "-fPIC", *mock, *flags, "-xc++", FOLDER / "kernels.cu", "-o", library)
    return library


def mock_environment(build: Path, folder: Path) -> dict[str, str]:
    """In it the mock is each vendor's driver, and a busy machine takes no more checkpoints than an idle one."""
    library = build / "mock/lib/libamdhip64.so.7"
    (folder / "libcuda.so.1").symlink_to(library)
    driver = {"LD_LIBRARY_PATH": str(folder), "HIP_LIBRARY": str(library), "ROCM_PATH": str(build / "mock")}
    return {**driver, "REPLAY_UNSAVED_SECONDS": "3600"}


@dataclass(frozen=True)
class Solver:
    folder: Path
    command: tuple[object, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    runs: Iterator[int] = field(default_factory=itertools.count)

    def set(self, **settings: object) -> "Solver":
        return replace(self, env={**self.env, **{name: str(value) for name, value in settings.items()}})

    def with_kernels(self, kernels: Path) -> "Solver":
        return replace(self, command=(*self.command[:-1], kernels))

    def alone(self) -> str:
        return run(*self.command, env=self.env, timeout=120).stdout

    def __call__(self, *args: object, status: int | None = 0) -> Result:
        """`replay ARGS -- solver`. Unless FILL is set, each run has other stale bytes than those before it."""
        env = {"FILL": str(10 + 23 * next(self.runs) % 54), **self.env}
        return Replay(self.folder, env, timeout=120)(*args, "--", *self.command, status=status)

    def record(self, *args: object, name: str = "run.ckpt", status: int = 0) -> Result:
        """Unless told otherwise it probes every launch, so that a busy machine records the same."""
        return self("record", "-o", name, *args, *(() if "--probe" in args else ("--probe", 10**6)), status=status)

    def bisect(self, *args: object, status: int = 1) -> Any:
        return json.loads(self("bisect", "run.ckpt", *args, "--json", status=status).stdout)
