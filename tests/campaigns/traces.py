"""A trace is the lines that a testbench prints. They start with a mark, which tells them from the design's own."""

from collections.abc import Sequence
from itertools import zip_longest

MARK = "@@"


def trace_of(printed: str) -> list[str]:
    return [line.partition(MARK)[2] for line in printed.splitlines() if MARK in line]


def first_difference(expected: Sequence[str], got: Sequence[str]) -> str:
    """Empty if the traces are equal."""
    for number, (wanted, line) in enumerate(zip_longest(expected, got, fillvalue="(nothing)")):
        if wanted != line:
            column = next(i for i, (a, b) in enumerate(zip_longest(wanted, line)) if a != b)
            shown = slice(max(column - 16, 0), column + 32)
            return f"line {number}, column {column}: expected {wanted[shown]}, got {line[shown]}"
    return ""
