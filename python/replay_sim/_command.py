"""The commands that the package installs."""

import os
import signal
import sys
from pathlib import Path


def _become(program: str) -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # By Python, and a program would inherit that.
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / program, [program, *sys.argv[1:]])


def main() -> None:
    _become("replay")


def verilator() -> None:
    _become("replay-verilator")
