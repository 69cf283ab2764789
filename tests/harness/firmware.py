"""Builds bare-metal RISC-V programs. `python -m harness.firmware X.ld SOURCE... > X.hex` writes one for $readmemh."""

import struct
import sys
import tempfile
from pathlib import Path

from harness.program import run
from harness.rtl import PICORV32, ROOT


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


def build_picorv32_tests(folder: Path) -> Path:
    """The firmware of PicoRV32's package, whose Makefile names each test of an instruction by macros, and assembles it
    without compression."""
    support, memory_bytes = ROOT / "tests/testbenches/picorv32", 128 << 10
    for test in PICORV32.glob("tests/*.S"):
        names = {"NAME": test.stem, "TXT": f'"{test.stem}"', "RET": f"{test.stem}_ret"}
        macros = "".join(f"#define TEST_FUNC_{name} {value}\n" for name, value in names.items())
        (folder / test.name).write_text(f'{macros}.option norvc\n#include "{test}"\n')
    sources = (PICORV32 / "firmware/start.S", *sorted(PICORV32.glob("firmware/*.c")), *sorted(folder.glob("*.S")))
    image = build_image(support / "firmware.ld", *sources, support / "division.c", isa="rv32imc")
    (folder / "firmware.hex").write_text(as_hex(image.ljust(memory_bytes, b"\0")))
    return folder / "firmware.hex"


if __name__ == "__main__":
    sys.stdout.write(as_hex(build_image(*map(Path, sys.argv[1:]))))
