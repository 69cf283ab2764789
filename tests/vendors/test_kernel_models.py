"""Kernel models on the mock's GPUs, whose memory is mapped as a real one's is."""

import shutil

import pytest
from harness.program import Replay
from harness.rtl import ROOT

MODEL = ("--model", "model.toml")
HIP = ("--backend", "hip")


@pytest.fixture
def amd(mock_rocm, tmp_path):
    shutil.copytree(ROOT / "tests/models/kernel/pointers", tmp_path, dirs_exist_ok=True)
    return Replay(tmp_path, mock_rocm, timeout=300)


def test_a_gpu_and_the_cpu_share_their_addresses(amd):
    amd("run", "model.toml", "--cycles", 9, "--instances", 2, "--backend", "cpu", "-o", "cpu.ckpt")
    amd("run", "model.toml", "--cycles", 4, "--instances", 2, *HIP, "-o", "gpu.ckpt")
    amd("resume", "gpu.ckpt", *MODEL, "--cycles", 9)
    assert amd.digests("gpu.ckpt") == amd.digests("cpu.ckpt")
    amd("bisect", "gpu.ckpt", *MODEL, "--exhaustive", "--backend", "cpu")


def test_a_gpu_that_cannot_choose_addresses_runs_all_but_stored_pointers(amd, tmp_path):
    plain = Replay(tmp_path, {**amd.env, "MOCK_NO_VIRTUAL_MEMORY": "1"})
    assert "the model keeps pointers in its regions" in plain("run", "model.toml", "--cycles", 1, *HIP, status=2).stderr
    released = ROOT / "tests/released/91f2837"
    plain("verify", released / "ramp.ckpt", "--model", released / "ramp.toml", *HIP)


def test_the_library_that_forwards_to_cuda_compiles_one(program, tmp_path):
    """The bundle runs it so."""
    forwarded = Replay(tmp_path, {"ROCM_PATH": str(program.parents[1] / "forwarded")}, timeout=300)
    model = ROOT / "tests/models/kernel/groups/model.toml"
    forwarded("compile", model, "--for", "hip:gfx1100", "-o", "x.design", "--emit", "out")
    assert b".nv.info" in (tmp_path / "out/kernel0.hsaco").read_bytes()


def test_each_checkpoint_is_in_the_file_before_a_fault_ends_the_process(amd, tmp_path):
    """As ROCm does, the mock dies of a kernel's fault."""
    source = tmp_path / "pointers.cu"
    source.write_text(source.read_text().replace("fixed[0] += 1;", "assert(fixed[0]++ < 20);"))
    assert amd("run", "model.toml", "--cycles", 40, "--every", 10, *HIP, "-o", "r", status=None).returncode < 0
    assert amd.json("info", "r")["checkpoints"] == [0, 10, 20]
    amd("verify", "r", *MODEL)
