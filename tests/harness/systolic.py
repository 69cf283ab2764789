"""The systolic example at any size, and what it must compute, by arithmetic."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.rtl import EXAMPLES, Sources

FOLDER = EXAMPLES / "systolic"
MULTIPLIER = 1664525


def sources(size: int) -> Sources:
    return Sources("systolic", [FOLDER / "systolic.v"], parameters={"N": str(size)})


def write_configuration(size: int, config: Path) -> Path:
    text = (FOLDER / "sim.toml").read_text()
    config.write_text(text.replace("N = 32", f"N = {size}").replace("systolic.v", str(FOLDER / "systolic.v")))
    return config


def operands(size: int, number: int, seed: int, side: int) -> NDArray[np.uint32]:
    """A row for each generator: its values for that product. After t steps, it holds its step times a geometric sum."""
    times = range(number * size, (number + 2) * size)
    sums = [(pow(MULTIPLIER, t, (MULTIPLIER - 1) << 32) - 1) // (MULTIPLIER - 1) for t in times]
    steps = 4 * (seed + np.arange(size, dtype=np.uint32)) + side
    return np.array([sums[i : i + size] for i in range(size)], dtype=np.uint32) * steps[:, None]


def results(size: int, cycle: int, seed: int = 0) -> int:
    """The output of that name, at a cycle from 5 * size on."""
    numbers = {(cycle - j + size - 1) // size - 3 for j in range(size)}
    products = {n: operands(size, n, seed, 1) @ operands(size, n, seed, 3).T for n in numbers}
    words = (products[(cycle - j + size - 1) // size - 3][(j - cycle) % size, j] for j in range(size))
    return sum(int(word) << 32 * j for j, word in enumerate(words))
