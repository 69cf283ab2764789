"""The `replay` command that the package installs."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # By Python, and a program would inherit that.
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / "replay", ["replay", *sys.argv[1:]])
