"""Threads that work together: warps in lockstep, cooperative groups, and races. A real GPU checks the same models."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness.program import Replay
from harness.rtl import EXAMPLES
from small_model import CPU, MODEL, region, write

HERE = Path(__file__).parent


def numbers(count, cycle=0):
    return (np.arange(count) * 37 + 11 + cycle) % 101 - 50


@pytest.fixture
def no_gpu(backends):
    if backends["cuda"]["available"] or backends["hip"]["available"]:
        pytest.skip("bisect takes a GPU for its second opinion")


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_a_warp_keeps_in_step(tmp_path, compiler):
    replay = Replay(tmp_path, {"REPLAY_CXX": shutil.which(compiler)}, timeout=300)
    model = HERE / "lockstep/model.toml"
    replay("run", model, "--cycles", 2, *CPU, "-o", "r")
    replay("resume", "r", "--model", model, "--cycles", 3)
    out, x, t = region(replay, "r", "out"), numbers(256, cycle=2), np.arange(256)
    by_warp = x.reshape(8, 32)
    assert list(out[0][:2]) == [3 * x.sum()] * 2
    assert list(out[1][:4]) == list(x.reshape(4, 64).sum(axis=1))
    assert list(out[2]) == list(out[3]) == list(by_warp.cumsum(axis=1).ravel())
    assert list(out[4]) == list(x[t | 31])
    assert (set(out[5]), region(replay, "r", "launches")[0]) == ({3}, 3 * 256)
    assert list(out[6]) == [*x[:64], *by_warp[2:, ::-1].ravel()]
    assert set(out[7][:32]) == {x[:31].cumsum().sum()}
    assert list(out[8][:32]) == list(x[:32])
    assert list(out[9]) == list(x[t ^ 7])
    assert out[10][0] == x[:64].sum()


ROUND = "seen += total; if (t == i++) total += t;"
LOOPS = [
    f"while (i < 32) {{ {ROUND} }}",
    f"while (true) {{ if (i == 32) break; {ROUND} }}",
    f"for (;;) {{ if (i == 32) break; {ROUND} }}",
    f"for (; i < 32;) {{ {ROUND} }}",
    f"do {{ if (i == 32) break; {ROUND} }} while (1);",
    f"do {{ {ROUND} }} while (i < 32);",
    "while (true) { if (i == 32) break; seen += total; if (t != i++) continue; total += t; }",
    "while (int left = 32 - i) { seen += total; if (t == 32 - left) total += t; else if (t > 99) total = 0; ++i; }",
    f"FOREVER({{ if (i == 32) break; {ROUND} }});",
]


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_lanes_start_each_round_of_a_loop_together(tmp_path, compiler):
    """One lane in each round adds to a total, which all read in the next."""
    replay = Replay(tmp_path, {"REPLAY_CXX": shutil.which(compiler)}, timeout=300)
    rows = (f"total = seen = i = 0; {loop} x[{32 * row} + t] = seen;" for row, loop in enumerate(LOOPS))
    body = "\n#define FOREVER(body) do { while (1) body } while (0)\n__shared__ volatile int total; int seen, i;\n"
    write_kernel(replay, f"if (t >= 32) return;{body}" + "\n".join(rows), grid=1)
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    for loop, row in zip(LOOPS, region(replay, "r", "x").reshape(-1, 32), strict=False):
        assert set(row) == {np.arange(31).cumsum().sum()}, loop


# Each looks much like a kernel whose barriers keep its reads from its writes, and leaves 31 - t in x[t].
DISGUISED = [
    "s[t] = t; if (t > 99) __syncthreads(); x[t] = s[31 - t];",
    "s[t] = t; for (int i = 0; i < t / 99; ++i) { __syncthreads(); } x[t] = s[31 - t];",
    "s[t] = t;\n#ifdef __HIP__\n__syncthreads();\n#endif\nx[t] = s[31 - t];",
    "for (int i = 0; i < 2; ++i) { x[t] = s[31 - t]; __syncthreads(); s[t] = t; }",
    "s[t] = t; s[31 - t] = t; __syncthreads(); x[t] = s[t];",
    "s[t] = 0; __syncthreads(); s[t] += t; x[t] = s[31 - t];",
    "int& own = s[t]; __syncthreads(); own = t; x[t] = s[31 - t] + 0;",
    "int* all = s; __syncthreads(); all[t] = t; x[t] = s[31 - t];",
    "int* own = &s[t]; __syncthreads(); *own = t; x[t] = s[31 - t];",
    "auto get = [](int i) { return s[i] + 0; }; __syncthreads(); s[t] = t; x[t] = get(31 - t);",
    "s[t] = t; x[t] = OTHER;",
]


def test_hazards_in_disguise(replay):
    source, model = "#define OTHER s[31 - t]\n", 'model.source = "k.cu"\n'
    for i, body in enumerate(DISGUISED):
        source += (
            f"__global__ void k{i}(int* x) {{\n__shared__ int s[32]; int t = threadIdx.x; x += {32 * i};\n{body}\n}}\n"
        )
        model += f'[[launch]]\nkernel = "k{i}"\ngrid = 1\nblock = 32\nargs = ["x"]\n'
    write(replay, source, f'{model}[[region]]\nname = "x"\ntype = "i32"\nshape = [{len(DISGUISED)}, 32]\n')
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    for body, row in zip(DISGUISED, region(replay, "r", "x").tolist(), strict=True):
        assert row == list(range(31, -1, -1)), body


@pytest.mark.parametrize("example", ["nbody", "heat"])
def test_the_examples_need_no_watching(replay, tmp_path, example):
    """That would make nbody several times slower."""
    replay("compile", EXAMPLES / example / "model.toml", "--for", "cpu", "--emit", "out", "-o", "x.design")
    assert re.search(r"replay_habits\[\] = \{(0, )+\}", (tmp_path / "out/kernel0.cpp").read_text())


def test_groups_within_a_block(replay):
    model = HERE / "groups/model.toml"
    replay("compile", model, "--for", "cuda:sm_90", "--for", "hip:gfx942", "-o", "x.design")
    replay("run", model, "--cycles", 1, *CPU, "-o", "r")
    x, i = numbers(128), np.arange(128)
    eights, warps = x.reshape(-1, 8), x.reshape(-1, 32)
    expected = [
        x[i ^ 63],
        x.reshape(-1, 64).sum(axis=1).repeat(64) * (i % 64 == 0),
        x.reshape(-1, 16).sum(axis=1).repeat(16) * (i % 16 == 0),
        warps.sum(axis=1).repeat(32),
        eights.max(axis=1).repeat(8),
        eights.cumsum(axis=1).ravel(),
        warps.cumsum(axis=1).ravel() - x,
        x[np.where(i % 8 < 5, i + 3, i)] + 1000 * eights[:, 2].repeat(8),
        np.packbits(eights > 0, axis=1, bitorder="little").repeat(8),
        1000 * (i // 64) + 100 * (i % 64 // 32) + 10 * (i % 32 // 8) + i % 8,
        (800 + i % 32 // 4 + 1000 * (i % 64 // 32 * 32 + 5)) * (i % 4 == 1),
    ]
    assert region(replay, "r", "out").tolist() == [list(row) for row in expected]


def write_kernel(replay, body, grid=4):
    model = f"""\
region = [{{ name = "x", type = "f32", shape = 1024 }}]
launch = [{{ kernel = "k", grid = {grid}, block = 256, args = ["x"] }}]
model.source = "k.cu"
"""
    write(replay, f"__global__ void k(float* x) {{\n    const int t = threadIdx.x;\n    {body}\n}}\n", model)


def test_a_barrier_for_the_grid_is_refused(replay, tmp_path):
    write_kernel(replay, "cooperative_groups::this_grid().sync();")
    source = tmp_path / "k.cu"
    source.write_text("#include <cooperative_groups.h>\n" + source.read_text())
    assert "than the groups within a block" in replay("run", "model.toml", "--cycles", 1, *CPU, status=2).stderr


RACES = {
    "a missing barrier": "__shared__ float s[256]; s[t] = t; x[256 * blockIdx.x + t] = t ? s[t - 1] : 0;",
    "float atomics": "atomicAdd(x, 1.0f / (1 + t + 256 * blockIdx.x));",
    "blocks that write one word": "if (t == 0) x[0] = blockIdx.x;",
    "a stencil in place": "if (blockIdx.x == 0) x[t + 1] += x[t] + 1;",
}


@pytest.mark.parametrize("race", RACES)
def test_with_no_gpu_bisect_finds_a_race(replay, no_gpu, race):
    write_kernel(replay, RACES[race])
    replay("run", "model.toml", "--cycles", 3, *CPU, "-o", "r")
    replay("verify", "r", *MODEL)
    report = replay.json("bisect", "r", *MODEL, status=1)
    launch = report["launch"]
    assert (report["cycle"], launch["name"], launch["kind"]) == (1, "k", "itself")
    assert launch["backends"] == ["cpu", "cpu-reversed"]


def test_a_tolerance_passes_over_the_order_of_a_sum(replay, no_gpu):
    write_kernel(replay, RACES["float atomics"])
    replay("run", "model.toml", "--cycles", 3, *CPU, "-o", "r")
    replay("bisect", "r", *MODEL, "--tolerance", "0.01%")
    assert "cause: a race, or the order of atomics" in replay("bisect", "r", *MODEL, "--tolerance", 0, status=1).stdout


@pytest.mark.parametrize("model", ["features", "lockstep", "groups", "pointers"])
def test_a_sound_model_is_the_same_in_either_order(replay, no_gpu, model):
    file = HERE / model / "model.toml"
    replay("run", file, "--cycles", 4, *CPU, "-o", "r")
    assert "its re-execution on cpu-reversed" in replay("bisect", "r", "--model", file, "--exhaustive").stdout


def test_a_block_may_wait_for_the_one_before(replay, no_gpu):
    wait = "while (blockIdx.x > 0 && sums[blockIdx.x - 1] == 0) continue;"
    write_kernel(replay, f"volatile float* sums = x; if (t > 0) return; {wait} sums[blockIdx.x] = blockIdx.x + 1;")
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    replay("bisect", "r", *MODEL)


SPINS = {
    "shared memory": "__shared__ volatile float flag; flag = 0; __syncthreads(); "
    "if (t == 255) flag = 7; while (flag == 0) continue; x[t] = flag;",
    "a region": "volatile float* flag = x + 999; if (t == 255) *flag = 7; while (*flag == 0) continue; x[t] = *flag;",
    "one lane for its warp": "__shared__ volatile float flag, s[8]; flag = s[t / 32] = 0; __syncthreads(); "
    "if (t == 255) flag = 7; if (t % 32 == 0) { while (flag == 0) continue; s[t / 32] = flag; } x[t] = s[t / 32];",
    "counted tries": "volatile float* flag = x + 999; int tries = 0; if (t == 32) *flag = 7; "
    "while (t == 0 && *flag == 0) ++tries; __syncthreads(); x[t] = *flag + (tries < 0);",
    "an atomic": "if (t == 255) atomicExch(x + 999, 7); while (atomicAdd(x + 999, 0) == 0) continue; x[t] = 7;",
}


@pytest.mark.parametrize("spin", SPINS)
def test_a_thread_may_wait_for_a_later_one(replay, spin):
    write_kernel(replay, SPINS[spin], grid=1)
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    assert set(region(replay, "r", "x")[:256]) == {7}


def test_a_wait_for_a_later_block_is_a_fault(replay):
    """A long loop that only reads is none."""
    body = """volatile float* flag = x;
        if (t > 0) return;
        for (float sum = 0; sum != 100000;) sum += *flag + 1;
        if (x[1 + blockIdx.x]++ == 0) return;
        if (blockIdx.x == 3) *flag = 1;
        while (*flag == 0) continue;"""
    write_kernel(replay, body)
    assert "in cycle 1: in block (0, 0, 0), a thread waits for a value that only a later block" in (
        replay("run", "model.toml", "--cycles", 2, *CPU, status=2).stderr
    )


def test_harmless_sharing_keeps_the_order_of_atomics(replay):
    """Stored runs depend on that order, and lockstep would add up all the first terms before the second."""
    sharing = "__shared__ int flag; __shared__ char bytes[256]; flag = 1; bytes[t] = flag; __syncthreads();"
    write_kernel(replay, f"{sharing} atomicAdd(x, 1.0f / (1 + t)); atomicAdd(x, 1000.0f * bytes[255 - t]);", grid=1)
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    terms = np.stack([1 / np.arange(1, 257, dtype=np.float32), np.full(256, 1000, np.float32)], axis=1)
    in_lockstep = terms.reshape(8, 32, 2).transpose(0, 2, 1)
    assert region(replay, "r", "x")[0] == terms.cumsum()[-1] != in_lockstep.cumsum()[-1]
