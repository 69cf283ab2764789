"""The PicoRV32 example: what it must compute, and its model under Verilator."""

from dataclasses import dataclass
from pathlib import Path

from harness import verilator
from harness.program import run
from harness.rtl import EXAMPLES, PICORV32, Sources

FOLDER = EXAMPLES / "picorv32"
SOURCES = Sources("sorter", [PICORV32 / "picorv32.v", FOLDER / "sorter.sv"])
MAIN = Path(__file__).with_name("sorter_main.cpp")
FIRST_NUMBER, COUNT = 0x800 // 4, 64  # Where in `ram` the firmware sorts.
WORD = 2**32


@dataclass(frozen=True)
class Outcome:
    numbers: list[int]
    result: int


def after_rounds(seed: int, rounds: int) -> Outcome:
    """By arithmetic, with no simulator."""
    x, result = (seed * 2 + 1) % WORD, 0
    numbers: list[int] = []
    for _ in range(rounds):
        numbers = []
        for _ in range(COUNT):
            x ^= (x << 13) % WORD
            x ^= x >> 17
            x ^= (x << 5) % WORD
            numbers.append(x)
        numbers.sort()
        for number in numbers:
            result = ((result << 1 | result >> 31) + number) % WORD
    return Outcome(numbers, result)


def build_verilator(folder: Path, flags: tuple[str, ...] = ("-O0",)) -> Path:
    return verilator.build(SOURCES, folder, MAIN, ("-O3", "--no-assert"), flags)


def run_verilator(model: Path, cycles: int, seed: int) -> dict[str, int]:
    """The outputs after so many cycles."""
    result, rounds = map(int, run(model, cycles, seed, cwd=FOLDER).stdout.split())
    return {"result": result, "rounds": rounds}
