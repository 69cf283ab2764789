"""The systolic example at any size, and what it must compute, by arithmetic."""

from functools import cache
from pathlib import Path

from harness.rtl import EXAMPLES, Sources

FOLDER = EXAMPLES / "systolic"
MULTIPLIER = 1664525


def sources(size: int) -> Sources:
    return Sources("systolic", [FOLDER / "systolic.v"], parameters={"N": str(size)})


def write_configuration(size: int, config: Path) -> Path:
    text = (FOLDER / "sim.toml").read_text()
    config.write_text(text.replace("N = 32", f"N = {size}").replace("systolic.v", str(FOLDER / "systolic.v")))
    return config


@cache
def geometric_sum(terms: int) -> int:
    return (pow(MULTIPLIER, terms, (MULTIPLIER - 1) << 32) - 1) // (MULTIPLIER - 1)


def operands(size: int, product: int, index: int, step: int) -> list[int]:
    """A row of the left matrix or a column of the right one. A generator holds its step times a geometric sum."""
    return [step * geometric_sum(product * size + index + k) % 2**32 for k in range(size)]


def results(size: int, cycle: int, seed: int = 0) -> int:
    """The output of that name, at a cycle from 5 * size on."""
    packed = 0
    for j in range(size):
        product, i = (cycle - j + size - 1) // size - 3, (j - cycle) % size
        row, column = operands(size, product, i, 4 * (seed + i) + 1), operands(size, product, j, 4 * (seed + j) + 3)
        packed |= sum(a * b for a, b in zip(row, column, strict=True)) % 2**32 << 32 * j
    return packed
