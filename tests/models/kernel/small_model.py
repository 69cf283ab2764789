"""Models for the tests, written into a test's own folder."""

import shutil
from pathlib import Path

import numpy as np
from harness.program import Replay
from harness.rtl import EXAMPLES

CPU = ("--backend", "cpu")
MODEL = ("--model", "model.toml")

COUNTER = """\
__global__ void count(float* x, int n) {
    if (threadIdx.x < n) x[threadIdx.x] += threadIdx.x;
}
"""
COUNTER_MODEL = """\
[model]
source = "k.cu"

[[region]]
name = "x"
type = "f32"
shape = [2, 3]

[[launch]]
kernel = "count"
grid = 1
block = 8
args = ["x", 6]
"""


def write(replay: Replay, source: str = COUNTER, model: str = COUNTER_MODEL) -> None:
    (replay.folder / "k.cu").write_text(source)
    (replay.folder / "model.toml").write_text(model)


def copy_example(replay: Replay, name: str) -> None:
    shutil.copytree(EXAMPLES / name, replay.folder, dirs_exist_ok=True)


def edit(file: Path, old: str, new: str, to: str | None = None) -> None:
    text = file.read_text()
    assert old in text
    file.with_name(to or file.name).write_text(text.replace(old, new))


def region(replay: Replay, run_file: str, name: str, *options: object) -> np.ndarray:
    replay("show", run_file, name, "-o", "region.npy", *options)
    return np.load(replay.folder / "region.npy")


def refusal(replay: Replay, *options: object) -> str:
    return replay("run", "model.toml", "--cycles", 1, *(options or CPU), status=2).stderr


def ulps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    def rank(x: np.ndarray) -> np.ndarray:
        return np.where(x < 0, -1, 1) * np.abs(x).view(np.int32).astype(np.int64)

    return np.abs(rank(a) - rank(b))
