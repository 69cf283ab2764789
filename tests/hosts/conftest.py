import ctypes
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
from harness.solver import FOLDER, Solver, compile_for_mock, mock_environment


@pytest.fixture(scope="session")
def build():
    return Path(shutil.which("replay")).resolve().parent.parent


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """Compiles the solver's kernels for the mock, with these flags."""
    return cache(lambda *flags: compile_for_mock(tmp_path_factory.mktemp("kernels") / "kernels.so", *flags))


@pytest.fixture(scope="session")
def ptx(kernels, tmp_path_factory):
    """The kernels as NVRTC compiles them, after a line that tells the mock what to run."""
    nvrtc, program, size = ctypes.CDLL(Path(sys.prefix, "lib/libnvrtc.so.13")), ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), (FOLDER / "kernels.cu").read_bytes(), b"kernels.cu", 0, None, None)
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
    nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetPTX(program, text := ctypes.create_string_buffer(size.value))
    path = tmp_path_factory.mktemp("ptx") / "kernels.ptx"
    path.write_bytes(f"// {kernels()}\n".encode() + text.value)
    return path


@pytest.fixture(scope="session")
def mocked(build, tmp_path_factory):
    return mock_environment(build, tmp_path_factory.mktemp("driver"))


@pytest.fixture
def on(build, kernels, mocked, tmp_path):
    return lambda vendor: Solver(tmp_path, (build / "hosts/solver", vendor, kernels()), mocked)


@pytest.fixture(params=["cuda", "hip"])
def solver(request, on):
    return on(request.param)
