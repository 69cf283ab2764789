"""Keeps what takes minutes to build, under build/."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.rtl import ROOT


def kept(recipe: Sequence[bytes], make: Callable[[Path], object]) -> Path:
    """`make` writes the file, unless it has done so before for this recipe."""
    file = ROOT / "build/baselines" / hashlib.sha256(b"".join(recipe)).hexdigest()[:16]
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        make(file)
    return file
