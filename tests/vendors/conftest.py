import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness.program import Replay, run

LIBRARIES = {
    "hip": ("libamdhip64.so.7", "libhiprtc.so.7", "libamd_comgr.so.3"),
    "cuda": ("libcuda.so.1", "libnvrtc.so.13"),
}
SOURCE = """\
module top(input clk, output reg [31:0] sum = 0);
  reg [31:0] count = 0;
  always @(posedge clk) {count, sum} <= {count + 32'd1, sum + count};
endmodule
"""


@pytest.fixture(scope="session")
def program():
    return Path(shutil.which("replay")).resolve()


@pytest.fixture(scope="session")
def mock_rocm(program):
    """The environment in which `hip` has the two devices of mock.cpp."""
    return {"ROCM_PATH": str(program.parent.parent / "mock")}


@pytest.fixture(scope="session")
def design(tmp_path_factory):
    """Its `sum` at cycle N is that of the numbers below N."""
    folder = tmp_path_factory.mktemp("sum")
    (folder / "top.sv").write_text(SOURCE)
    Replay(folder)("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
    return folder / "top.design"


@pytest.fixture
def machine(program, mock_rocm, tmp_path):
    """Makes a `replay` whose only vendor libraries are the mock, under these names."""

    def make(names, **settings):
        if Path("/opt/rocm").exists():
            pytest.skip("a real ROCm cannot be hidden")
        folder = tmp_path / "machine"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        needed = run("ldd", program).stdout
        for library in map(Path, re.findall(r"=> (/.*) \(0x", needed)):
            (folder / library.name).symlink_to(library)
        for name in LIBRARIES.get(names, names):
            (folder / name).symlink_to(Path(mock_rocm["ROCM_PATH"]) / "lib/libhiprtc.so.7")
        loader = re.search(r"/\S*ld-linux\S*", needed)[0]
        command = [loader, "--inhibit-cache", "--inhibit-rpath", "", "--library-path", str(folder), str(program)]
        (folder / "replay").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / "replay").chmod(0o755)
        hidden = {"PATH": f"{folder}:{os.environ['PATH']}", "CUDA_HOME": str(folder), "ROCM_PATH": str(folder)}
        return Replay(tmp_path, hidden | {name: str(value) for name, value in settings.items()}, timeout=300)

    return make
