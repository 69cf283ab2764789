"""The vendors' compilers and the host's, in the versions that can be had without a GPU."""

import ctypes
import re
import shutil
import sys

import pytest
from harness.program import Replay, run
from small_model import COUNTER, COUNTER_MODEL, CPU, region, write

HIP = ("--for", "hip:gfx942", "-o", "x.design", "--emit", "out")
ROUNDED = """\
__global__ void count(float* x, int) { x[0] = __fadd_rn(__fmul_rn(x[0], x[1]), x[2]) + __fmul_rn(x[3], x[4]); }
__global__ void wide(double* x) { x[0] = __dsub_rn(x[0] * x[1], x[2]); }
__global__ void fused(float* x) { x[0] = x[0] * x[1] + x[2]; }
__global__ void root(float* x) { x[0] = __fsqrt_rn(x[0]); }
__global__ void part(float* x) { x[0] = __fdiv_rn(x[0], x[1]); }
"""


def disassembled(file):
    """The instructions of each kernel, by ROCm's own disassembler."""
    comgr = ctypes.CDLL(f"{sys.prefix}/lib/libamd_comgr.so")
    address, offset = (
        int(n, 16) for n in re.search(r"\.text +\w+ +(\w+) (\w+)", run("readelf", "-SW", file).stdout).groups()
    )
    data, lines, info = file.read_bytes()[offset:], [], ctypes.c_uint64()

    @ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_void_p)
    def read(at, to, size, _):
        ctypes.memmove(to, data[at - address :], size)
        return size

    show = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)(lambda text, _: lines.append(text.decode()))
    ignore = ctypes.CFUNCTYPE(None)(lambda: None)
    comgr.amd_comgr_create_disassembly_info(b"amdgcn-amd-amdhsa--gfx942", read, show, ignore, ctypes.byref(info))
    code = {}
    for start, length, name in re.findall(r"^(\w+) (\w+) T (\w+)\(", run("nm", "-SC", file).stdout, re.M):
        at, size = int(start, 16), ctypes.c_uint64()
        while at < int(start, 16) + int(length, 16):
            assert comgr.amd_comgr_disassemble_instruction(info, ctypes.c_uint64(at), None, ctypes.byref(size)) == 0
            at += size.value
        code[name] = "\n".join(lines)
        lines.clear()
    return code


@pytest.mark.parametrize("mode", ["contract", "fast"])
def test_rounding_intrinsics_are_exact_on_amd(replay, tmp_path, mode):
    """An exact root is corrected by fused steps. An exact quotient is fixed up, or rounded from a double."""
    write(replay, ROUNDED, COUNTER_MODEL.replace("[model]", f'[model]\nfloat = "{mode}"'))
    replay("compile", "model.toml", *HIP)
    code = disassembled(tmp_path / "out/kernel0.hsaco")
    fuses = {
        name for name in ("count", "wide", "fused", "root") if re.search(r"v_(pk_)?(fma|mac|mad)\w*_f", code[name])
    }
    assert fuses == {"fused", "root"}
    assert {"contract": "v_div_fixup_f32", "fast": "v_cvt_f32_f64"}[mode] in code["part"]


def test_the_width_of_a_wavefront_needs_no_macro(replay, tmp_path):
    """Clang 22 is the compiler of ROCm 7.2, and no longer has __AMDGCN_WAVEFRONT_SIZE."""

    def preprocess(warp, architecture):
        write(replay, COUNTER, COUNTER_MODEL.replace("[model]", f"[model]\nwarp_size = {warp}"))
        replay("compile", "model.toml", *HIP)
        flags = ("--cuda-device-only", "-nogpuinc", "-nogpulib", f"--offload-arch={architecture}", "-Wundef")
        return run("clang", "-E", "-xhip", *flags, tmp_path / "out/kernel0.hip", status=None)

    for warp, architecture in ((32, "gfx942"), (32, "gfx1100"), (64, "gfx942")):
        result = preprocess(warp, architecture)
        assert (result.returncode, result.stderr) == (0, "")
    assert "this device has wavefronts of 32" in preprocess(64, "gfx1100").stderr


def compiler_that_says(folder, version):
    """Like GCC before 11, it knows no levels of x86-64."""
    compiler = folder / "c++"
    compiler.write_text(f"""#!/bin/sh
[ "$1" = --version ] && exec printf '%s\\nFree Software Foundation\\n' '{version}'
case "$*" in *x86-64-v*) exit 1;; esac
exec {shutil.which("g++")} "$@"
""")
    compiler.chmod(0o755)
    return Replay(folder, {"REPLAY_CXX": str(compiler)})


def test_gcc_10_gets_flags_that_it_knows(tmp_path):
    old = compiler_that_says(tmp_path, "c++ (Debian 10.2.1-6) 10.2.1 20210110")
    write(old)
    old("run", "model.toml", "--cycles", 2, *CPU, "-o", "r")
    assert list(region(old, "r", "x")[1]) == [6, 8, 10]


def test_an_older_compiler_is_refused_for_kernel_models(tmp_path):
    old = compiler_that_says(tmp_path, "c++ (GCC) 4.8.5 20150623 (Red Hat 4.8.5-44)")
    assert "no vectors and no kernel models" in old.backends()["cpu"]["detail"]
    write(old)
    assert "is too old" in old("run", "model.toml", "--cycles", 2, *CPU, status=2).stderr
