"""Builds bare-metal RISC-V programs. `python -m harness.firmware X.ld SOURCE... > X.hex` writes one for $readmemh."""

import struct
import sys
import tempfile
from pathlib import Path

from harness.program import run


def build_image(linker_script: Path, *sources: Path, isa: str = "rv32i") -> bytes:
    """The program's bytes, from its lowest address. It reaches its own code and data by relative addresses."""
    target = ("--no-default-config", f"--target=riscv{isa[2:4]}-unknown-elf", f"-march={isa}", "-mcmodel=medany")
    options = ("-O2", "-Wall", "-Werror", "-ffreestanding", "-nostdlib", "-fuse-ld=lld", "-Wl,--oformat=binary")
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "image")
        run("clang", *target, *options, "-T", linker_script, *sources, "-o", image)
        return image.read_bytes()


def as_hex(image: bytes) -> str:
    """One 32-bit word a line."""
    return "".join(f"{word:08x}\n" for (word,) in struct.iter_unpack("<I", image + bytes(-len(image) % 4)))


if __name__ == "__main__":
    sys.stdout.write(as_hex(build_image(*map(Path, sys.argv[1:]))))
