"""Which NVRTC is taken. The real one of the tests is version 13, and a stub stands for 12."""

import pytest
from harness.program import Replay, run

# Like the real one, it loads its builtins by name as it compiles, and has no search path of its own.
NVRTC_12 = """\
#include <dlfcn.h>
#include <string.h>
int nvrtcVersion(int* major, int* minor) { *major = 12, *minor = 9; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 2; return 0; }
int nvrtcGetSupportedArchs(int* all) { all[0] = 70, all[1] = 90; return 0; }
int nvrtcCompileProgram() { return dlopen("libnvrtc-builtins.so.12.9", RTLD_NOW) == 0; }
int nvrtcGetCUBINSize(void* program, size_t* size) { *size = 10; return 0; }
int nvrtcGetCUBIN(void* program, char* code) { memcpy(code, "made by 12", 10); return 0; }
""" + "".join(
    f"int nvrtc{name}() {{ return 0; }}\n"
    for name in (
        "CreateProgram",
        "DestroyProgram",
        "AddNameExpression",
        "GetLoweredName",
        "GetProgramLogSize",
        "GetProgramLog",
    )
)


@pytest.mark.parametrize("folder", ["lib64", "lib"])
def test_a_v100_takes_nvrtc_12_with_its_builtins(design, tmp_path, folder):
    (tmp_path / folder).mkdir()
    for name, text in (("libnvrtc.so.12", NVRTC_12), ("libnvrtc-builtins.so.12.9", "")):
        file = tmp_path / folder / name
        run("g++", "-xc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", file, "-", stdin=text.encode())
    replay = Replay(tmp_path, {"CUDA_HOME": str(tmp_path), "REPLAY_CACHE": str(tmp_path / "cache")})
    replay("compile", design, "-o", "x.design", "--for", "cuda:sm_70", "--emit", "out")
    assert (tmp_path / "out/kernel0.cubin").read_bytes() == b"made by 12"


def test_a_v100_without_it_is_told_what_to_install(design, tmp_path):
    replay = Replay(tmp_path, {"CUDA_HOME": str(tmp_path)})
    assert "install NVRTC 12" in replay("compile", design, "-o", "x.design", "--for", "cuda:sm_70", status=2).stderr
