"""Every conformance and example design through the real hipRTC, which needs no GPU."""

import shutil
import struct
from pathlib import Path

import pytest
from harness import systolic
from harness.program import Replay
from harness.rtl import EXAMPLES, ROOT

# EF_AMDGPU_MACH and the wavefront's width, from LLVM's user guide for the AMDGPU back end.
ARCHITECTURES = {"gfx90a": (0x3F, 64), "gfx942": (0x4C, 64), "gfx1100": (0x41, 32)}
EM_AMDGPU = 224
TARGETS = [word for name in ARCHITECTURES for word in ("--for", f"hip:{name}")]
HDL = ("--top", "top", "--clock", "clk")
CASES = [path for name in ("cases", "icarus") for path in sorted(ROOT.glob(f"tests/frontend/verilog/{name}/*.*v"))]
SOURCES = {path.stem: (path, *HDL) for path in CASES} | {
    path.parent.name: (path,) for path in sorted(EXAMPLES.glob("*/sim.toml"))
}


def source_of(name, folder):
    """More of the array's cells would only take longer."""
    return (systolic.write_configuration(4, folder / "sim.toml"),) if name == "systolic" else SOURCES[name]


@pytest.fixture(scope="module", autouse=True)
def _hiprtc(design):
    result = Replay(design.parent)("compile", design, "-o", "copy.design", "--for", "hip:gfx942", status=None)
    if "ROCm was not found" in result.stderr:
        pytest.skip(result.stderr)


@pytest.mark.parametrize("case", SOURCES)
def test_design_compiles_for_amd(replay, tmp_path, case):
    """`--for` also compiles the fixed kernels."""
    replay("compile", *source_of(case, tmp_path), "-o", "x.design", *TARGETS, "--emit", "out")
    for name, (machine, width) in ARCHITECTURES.items():
        folder = tmp_path / f"out/hip-{name}"
        assert "replay_batch" in (folder / "kernel0.hip").read_text()
        code = (folder / "kernel0.hsaco").read_bytes()
        assert (code[:4], struct.unpack_from("<H", code, 18)[0], code[48]) == (b"\x7fELF", EM_AMDGPU, machine)
        # These are MessagePack. A kernel whose stack has no bound would need a limit set for it.
        assert b".wavefront_size" + bytes([width]) in code
        assert b".uses_dynamic_stack\xc2" in code


@pytest.mark.parametrize("example", ["mac", "systolic"])
def test_the_intra_schedule_compiles_for_amd(replay, tmp_path, example):
    replay("compile", *source_of(example, tmp_path), "-o", "x.design", "--schedule", "intra", *TARGETS, "--emit", "out")
    for name in ARCHITECTURES:
        assert b"replay_spread.kd" in (tmp_path / f"out/hip-{name}/kernel0.hsaco").read_bytes()


def test_one_target_emits_into_the_folder_itself(replay, design, tmp_path):
    replay("compile", design, "-o", "x.design", "--for", "hip:gfx942", "--emit", "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["kernel0.hip", "kernel0.hsaco"]


@pytest.mark.parametrize("architecture", ["gfx9999", "sm_90", "", "gfx942 -O0", "gfx600"])
def test_an_unknown_architecture_is_refused(replay, design, tmp_path, architecture):
    error = replay("compile", design, "-o", "x.design", "--for", f"hip:{architecture}", status=2).stderr
    assert error.startswith(f"error: this hipRTC cannot compile for '{architecture}'; it knows gfx")
    assert " gfx942" in error
    assert not (tmp_path / "x.design").exists()


def test_the_real_runtime_has_every_entry_point(backends):
    """They are all looked up before it is asked for its devices."""
    assert backends["hip"]["available"] or backends["hip"]["detail"].startswith("ROCm finds no AMD GPU")


def test_the_library_that_forwards_to_cuda_has_them_too():
    forwarded = Path(shutil.which("replay")).parents[1] / "forwarded"
    hip = Replay(env={"ROCM_PATH": str(forwarded)}).backends()["hip"]
    assert hip["available"] or hip["detail"].startswith("ROCm finds no AMD GPU")
