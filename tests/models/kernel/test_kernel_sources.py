"""What a model's source may have in it, and what happens when it is wrong."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from small_model import COUNTER, COUNTER_MODEL, CPU, MODEL, edit, refusal, region, write

FEATURES = Path(__file__).with_name("features") / "model.toml"
IN = (np.arange(128) * 37 + 11) % 101 - 50


def in_sections(width, source):
    """What each lane gets from the one that `source` names in its section, or keeps if that is outside."""
    place = np.arange(128) % width
    wanted = source(place)
    return IN[np.arange(128) - place + np.where((wanted >= 0) & (wanted < width), wanted, place)]


def test_the_features_of_real_sources(replay, kernel_backend):
    replay("run", FEATURES, "--cycles", 7, "--seed", 2**40, "--instance", 9, "--backend", kernel_backend, "-o", "r")
    got = partial(region, replay, "r")
    bz, by, bx, z, y, x = np.indices((2, 3, 2, 2, 3, 4))
    assert (got("places") == x | y << 4 | z << 8 | bx << 12 | by << 16 | bz << 20).all()
    assert list(got("scan")) == [*np.cumsum(IN[:96]), (IN[:96] > 0).sum(), 1, 0]

    by_warp = IN.reshape(4, 32)
    assert got("warps").tolist() == [
        list(row)
        for row in (
            in_sections(32, lambda lane: lane + 3),
            in_sections(8, lambda lane: lane + 3),
            in_sections(16, lambda lane: lane - 2),
            in_sections(32, lambda lane: lane ^ 5),
            by_warp[:, 3].repeat(32),
            np.packbits(by_warp > 0, axis=1, bitorder="little").view(np.int32).repeat(32),
            ((by_warp == 50).any(axis=1) + 2 * (by_warp != -50).all(axis=1)).repeat(32),
            in_sections(32, lambda lane: lane ^ 2) * (np.arange(128) % 2),
        )
    ]
    assert list(got("counts")) == [IN.sum(), IN.min(), IN.max(), np.bitwise_xor.reduce(IN), 128 % 10, 256]
    assert list(got("real")) == [IN.sum() / 4]
    assert list(got("visits")) == [5 + 7 * 128, 0]
    assert (got("copied") == 3 * IN + (10 + 21) + np.tile([2, 3, 5, 7], 32) + 100 + IN[0] + 1000).all()
    assert list(got("moment")) == [sum(range(7)), 2**40, 9]
    assert list(got("bytes")) == [200, 200, 100, 100, 100]

    v = IN.astype(np.float32) / 7
    words = [f"{number & 0xFFFFFFFF:032b}" for number in IN.tolist()]
    bits = [w.count("1") + 32 - len(w.lstrip("0")) + w[::-1].find("1") + 1 + int(w[:-5:-1], 2) for w in words]
    expected = [
        np.sqrt(np.abs(v)) / 3,
        v * v + v,
        v.astype(np.float64) * v + v,
        np.minimum(np.floor(v), np.maximum(v * v - 9, -2)) + v.clip(0, 1),
        bits + np.rint(v),
        (np.sqrt(np.arange(128)) * np.pi).astype(np.float32) + np.finfo(np.float32).eps,
    ]
    assert (got("maths") == np.array(expected, np.float32)).all()
    assert (got("maths")[1] != got("maths")[2]).any(), "so a contraction would have shown"


@pytest.mark.parametrize("target", ["cuda:sm_90", "hip:gfx942"])
def test_those_features_compile_for_gpus(replay, target):
    replay("compile", FEATURES, "--for", target, "-o", "x.design")


HIP = """\
#include <hip/hip_runtime.h>
__global__ void count(float* x, int n) {
    HIP_DYNAMIC_SHARED(float, cells)
    const float2 pair = 2.0f * make_float2(hipThreadIdx_x, 1) - make_float2(0, 1);
    float sum = pair.x * pair.y;
    for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
    if (threadIdx.x % warpSize == 0) cells[threadIdx.x / warpSize] = sum;
    int few = 0;
    if (threadIdx.x < 5) few = __popcll(__ballot(1));
    const int all = __popcll(__ballot(1));
    __syncthreads();
#ifdef __HIP_DEVICE_COMPILE__
    if (threadIdx.x == 0) x[0] = cells[0], x[1] = few, x[2] = all;
#endif
}
"""


def test_a_hip_source_with_wide_wavefronts(replay):
    model = COUNTER_MODEL.replace("block = 8", "block = 128\nshared = 16")
    write(replay, HIP, model)
    replay("compile", "model.toml", "--for", "cuda:sm_90", "--for", "hip:gfx90a", "-o", "x.design")
    for warp in (32, 64):
        write(replay, HIP, model.replace("[model]", f"[model]\nwarp_size = {warp}"))
        replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r", "--force")
        assert list(region(replay, "r", "x")[0]) == [2 * sum(range(warp)), 5, warp]
    refused = replay("compile", "model.toml", "--for", "cuda:sm_90", "-o", "x.design", status=2)
    assert "cuda cannot run a model with warp_size = 64" in refused.stderr


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90", "hip:gfx1100"])
def test_a_compile_error_has_the_users_file_and_line(replay, tmp_path, target):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/a.h").write_text("// One\n#pragma once\n__device__ int f() { return missing_one; }\n")
    start = '#if 0\n#include "absent.h"\n#endif\nvoid host() {\n  anything<<<1, 1>>>();\n}\n#include "my headers/a.h"\n'
    write(replay, start + COUNTER.replace("+= threadIdx.x", "+= missing_two"))
    text = replay("compile", "model.toml", "--for", target, "-o", "x.design", status=2).stderr
    first, second = ("my headers/a.h(3)", "k.cu(9)") if "cuda" in target else ("my headers/a.h:3:", "k.cu:9:")
    assert any(first in line and "missing_one" in line for line in text.splitlines())
    assert any(second in line and "missing_two" in line for line in text.splitlines())
    assert not (tmp_path / "x.design").exists()


def test_what_cannot_run_is_refused_by_name(replay):
    lines = {
        "#include <cuda_fp16.h>": None,
        "__device__ int hidden;": "hidden is state outside the regions",
        "__constant__ float unset[2];": "unset has no value",
        "__device__ void a() { static int calls; }": "a static variable is state outside the regions",
        '__device__ void b() { asm volatile("exit;"); }': "cannot run inline assembly",
        "__device__ float d() { return __fadd_rz(1, 2); }": "__fadd_rz",
        '#include "nowhere.h"': "nowhere.h was not found",
    }
    write(replay, "\n".join([*lines, COUNTER]))
    text = refusal(replay)
    assert "k.cu:1: <cuda_fp16.h> is not available on cpu" in text
    for number, reason in list(enumerate(lines.values(), 1))[1:]:
        assert any(line.startswith(f"k.cu:{number}:") and reason in line for line in text.splitlines()), reason


def test_a_function_with_no_return(replay):
    write(replay, "__device__ float add(float* p) { *p += 1; }\n" + COUNTER)
    assert "error: this function is not void, and has no return" in refusal(replay)


def test_branches_that_open_the_same_brace(replay):
    heads = "#if 0\n(\n#endif\n#ifdef __HIP__\n__device__ void f(double) {\n#else\n__device__ void f(float) {\n#endif\n"
    write(replay, heads + "}\n__device__ int calls;\n" + COUNTER)
    assert "calls is state outside the regions" in refusal(replay)
    write(replay, heads + COUNTER)
    assert "k.cu:5: this '{' has no partner" in refusal(replay)


UNPAIRED = "#ifdef EARLY\nstruct Table {\n#endif\n#if defined(LATE) || defined(EARLY)\n};};\n#endif\n{\n"


@pytest.mark.parametrize(
    "condition",
    ["#ifdef _WIN32", "#if defined(_MSC_VER) && _MSC_VER > 1", "#if USE_GL", "#if !defined(USE_GL) || 0\n#else"],
)
def test_a_header_that_is_not_included_here_may_hold_anything(replay, tmp_path, condition):
    (tmp_path / "odd.h").write_text(UNPAIRED)
    (tmp_path / "wide.h").write_text("int x;", encoding="utf-16")
    write(replay, f'{condition}\n#include "odd.h"\n#include "wide.h"\n#endif\n{COUNTER}')
    replay("run", "model.toml", "--cycles", 2, *CPU, "-o", "r")
    assert list(region(replay, "r", "x")[1]) == [6, 8, 10]


@pytest.mark.parametrize(("start", "defines"), [("#define USE_GL\n", ""), ("", "defines.USE_GL = 1")])
def test_host_code_under_a_macro_that_is_defined_is_removed(replay, start, defines):
    source = f"{start}#ifdef USE_GL\nvoid draw() {{ glFlush(); }}\n#endif\n{COUNTER}"
    write(replay, source, COUNTER_MODEL.replace("[model]", f"[model]\n{defines}"))
    replay("run", "model.toml", "--cycles", 1, *CPU)


PRAGMAS = """\
struct Host { void f() {
#pragma nounroll
    while (true) {} } };
int main() {
    #pragma unroll \\
        4
    for (int i = 0; i < 4; ++i) {}
#pragma clang loop vectorize(enable)
#pragma GCC ivdep
    for (int i = 0; i < 4; ++i) {}
}
"""


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90", "hip:gfx942"])
def test_pragmas_go_with_their_host_code(replay, target):
    write(replay, PRAGMAS + COUNTER)
    replay("compile", "model.toml", "--for", target, "-o", "x.design")


LISTS = """\
struct Params { int n; float dt, inverse; Params(int n, float dt) : n(n), dt(dt), inverse(1 / dt) {} };
struct Made { int n, m; __device__ Made(int n) : n(n), m(n) {} __device__ Made(int n, int m) : n(n), m(m) {} };
struct Nested { int first[3]; int last; };
__constant__ int table[70][2];
__device__ int x[6];
__global__ void count(Params, Made, Nested) {}
"""


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90", "hip:gfx942"])
def test_a_list_gives_every_member(replay, target):
    model = COUNTER_MODEL.replace('"x", 6', "[6, 0.5], [1], [[1, 2], 3]")
    write(replay, LISTS, f"{model}[constants]\ntable = {[[1, 2]] * 69 + [[1]]}\n")
    text = replay("compile", "model.toml", "--for", target, "-o", "x.design", status=2).stderr
    assert "argument 1 of count needs more than the 2 values in a list" in text
    assert "only a constructor that is __device__" in text
    assert "argument 2" not in text
    assert "argument 3 of count needs more than the 2 values" in text
    assert "table needs more than the 1 value" in text
    assert "the variable x does not have the type of f32[2,3]" in text


def test_a_vector_has_the_type_of_its_components(replay):
    write(replay, "__global__ void count(const double2* x, int n) {}\n")
    assert "is the region x of f32, but the pointer is to f64" in refusal(replay)


@pytest.mark.parametrize("backend_name", ["interp", "webgpu"])
def test_backends_that_run_no_kernels(replay, backend_name):
    write(replay)
    assert f"the {backend_name} backend" in refusal(replay, "--backend", backend_name)
    text = replay("compile", "model.toml", "--for", backend_name, "-o", "x.design", status=2).stderr
    assert f"the {backend_name} backend cannot run a model's own CUDA or HIP kernels" in text


def test_printf_is_not_dropped_silently(replay):
    write(replay, COUNTER.replace("{\n", '{\n    printf("%d\\n", n);\n'))
    result = replay("run", "model.toml", "--cycles", 2, *CPU)
    assert result.stdout == ""
    assert "k.cu:2: printf in a kernel prints nothing here" in result.stderr


FAULTY = """\
__device__ int deep(volatile int* at) { volatile int here[99] = {*at}; return *at ? deep(here) + here[1] : 0; }
__global__ void count(float* x, int cycle, int seed) {
    if (threadIdx.x == 0) x[0] += 1;
    if (cycle != 25 || seed == 0) return;
    if (seed == 1) x[6 + threadIdx.x / 7] = 1;
    if (seed == 2) x[1] = x[1000];
    if (seed == 3) *(float*)(size_t(cycle) << 32) = 1;
    if (seed == 4) x[1] = 7 / int(x[2]);
    if (seed == 5) assert(cycle < 25);
    if (seed == 6) x[1] = deep(&seed);
    if (seed == 7) threadIdx.x == 0 ? __syncthreads() : __syncwarp();
    if (seed == 8) x[-1] = 1;
    extern __shared__ float forgotten[];
    if (seed == 9) forgotten[threadIdx.x] = 1;
    if (seed == 10) x[1] = [&]() -> float { if (cycle < 25) return 1; }();
}
"""
FAULTS = {
    1: "it wrote to entry 6 of x, which has 6",
    2: "it read or wrote entry 1000 of x, which has 6",
    3: "the address 0x1900000000, in no region",
    4: "it divided an integer by zero",
    5: "the assertion 'cycle < 25' at k.cu:9 failed",
    6: "a thread's stack overflowed",
    7: "a warp operation waits for a lane of its mask",
    8: "it wrote to entry -1 of x",
    9: "it wrote more dynamic shared memory than the launch's 'shared' gives it",
    10: "such as to return no value",
}


@pytest.mark.parametrize("seed", FAULTS)
def test_a_fault_names_the_launch_and_leaves_the_run_resumable(replay, tmp_path, seed):
    write(replay, FAULTY, COUNTER_MODEL.replace('"x", 6', '"x", "cycle", "seed"') + 'name = "tick"\n')
    text = replay("run", "model.toml", "--cycles", 40, "--every", 10, "--seed", seed, *CPU, "-o", "r", status=2).stderr
    assert "the launch tick (model.toml:9) failed on cpu in cycle 25: " in text
    assert FAULTS[seed] in text
    assert replay.json("info", "r")["checkpoints"] == [0, 10, 20]
    replay("resume", "r", *MODEL, "--cycles", 25)
    replay("verify", "r", *MODEL)
    if seed == 1:
        edit(tmp_path / "k.cu", "cycle != 25", "true")
        assert "replay fork r --design model.toml -o fixed.ckpt" in text
        replay("fork", "r", "--design", "model.toml", "-o", "fixed.ckpt")
        replay("resume", "fixed.ckpt", *MODEL, "--cycles", 40)
        assert region(replay, "fixed.ckpt", "x")[0, 0] == 40
