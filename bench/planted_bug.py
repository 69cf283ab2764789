"""A bug in PicoRV32 that first matters once its cycle counter has passed 2^30."""

import shutil
import tempfile
from pathlib import Path

from harness import sorter
from harness.program import Replay
from harness.rtl import PICORV32

BIT = 30
RIGHT = "alu_out = reg_op1 ^ reg_op2;"
WRONG = f"alu_out = reg_op1 ^ reg_op2 ^ count_cycle[{BIT}];"


def compile_with_bug(design: Path) -> None:
    """Beside the design it leaves the bug's file and line."""
    before, _, after = (PICORV32 / "picorv32.v").read_text().partition(RIGHT)
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(sorter.FOLDER, Path(scratch) / "sorter")
        (folder / "picorv32.v").write_text(before + WRONG + after)
        Replay(env={"PICORV32_RTL": str(folder)})("compile", folder / "sim.toml", "-o", design)
    design.with_suffix(".txt").write_text(f"picorv32.v:{before.count(chr(10)) + 1}")
