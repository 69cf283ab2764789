"""PicoRV32's own testbenches, as they lie in its package, with its own firmware and against Icarus."""

import re

import pytest
from harness import firmware
from harness.program import run
from harness.rtl import PICORV32


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return firmware.build_picorv32_tests(tmp_path_factory.mktemp("firmware"))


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
