"""PicoRV32's own testbenches, as they lie in its package, with its own firmware and against Icarus."""

import re
from pathlib import Path

import pytest
from harness import firmware
from harness.program import run
from harness.rtl import PICORV32

SUPPORT = Path(__file__).parent / "picorv32"
MEMORY_BYTES = 128 << 10


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The package's Makefile names each test of an instruction by macros, and assembles it without compression."""
    folder = tmp_path_factory.mktemp("firmware")
    for test in PICORV32.glob("tests/*.S"):
        names = {"NAME": test.stem, "TXT": f'"{test.stem}"', "RET": f"{test.stem}_ret"}
        macros = "".join(f"#define TEST_FUNC_{name} {value}\n" for name, value in names.items())
        (folder / test.name).write_text(f'{macros}.option norvc\n#include "{test}"\n')
    sources = (PICORV32 / "firmware/start.S", *sorted(PICORV32.glob("firmware/*.c")), *sorted(folder.iterdir()))
    image = firmware.build_image(SUPPORT / "firmware.ld", *sources, SUPPORT / "division.c", isa="rv32imc")
    (folder / "firmware.hex").write_text(firmware.as_hex(image.ljust(MEMORY_BYTES, b"\0")))
    return folder / "firmware.hex"


def under_icarus(folder, sources, plusargs=()):
    folder.mkdir()
    run("iverilog", *sources, cwd=folder)
    return re.sub(r"(?m)^.*: \$finish called at .*\n", "", run("vvp", "-n", "a.out", *plusargs, cwd=folder).stdout)


@pytest.mark.parametrize("backend", ["interp", "cpu"])
def test_the_simple_testbench(replay, tmp_path, backend):
    sources = (PICORV32 / "testbench_ez.v", PICORV32 / "picorv32.v")
    expected = under_icarus(tmp_path / "icarus", sources)
    assert expected.count("write ") > 40
    assert replay("run", *sources, "--backend", backend).stdout == expected


@pytest.mark.parametrize("bench", ["testbench.v", "testbench_wb.v"])
def test_the_firmware_passes_its_tests_across_a_resume(replay, tmp_path, program, bench):
    sources = ("-DCOMPRESSED_ISA", PICORV32 / bench, PICORV32 / "picorv32.v")
    plusargs = (f"+firmware={program}", "+trace")
    expected = under_icarus(tmp_path / "icarus", sources, plusargs)
    assert "ALL TESTS PASSED." in expected

    printed = replay("run", *sources, *plusargs, "--until", "123us", "--backend", "interp", "-o", "run.ckpt").stdout
    printed += replay("resume", "run.ckpt", "--backend", "cpu").stdout
    assert printed == expected
    traces = [(folder / "testbench.trace").read_text().split() for folder in (tmp_path, tmp_path / "icarus")]
    assert len(traces[0]) == len(traces[1]) > 10_000
    # Icarus shows x for registers that the firmware saves before it has written them.
    assert [(ours, theirs) for ours, theirs in zip(*traces, strict=True) if ours != theirs and "x" not in theirs] == []
