"""Kernels that store pointers in their regions."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from small_model import CPU, MODEL, edit, region, write

BASE = 0x2000_A000_0000
MIB = 1 << 20


@pytest.fixture
def mesh(replay, tmp_path):
    shutil.copytree(Path(__file__).with_name("pointers"), tmp_path, dirs_exist_ok=True)
    return replay


def expected(cycles, instance):
    """Python's lists stand for memory, and its names for pointers."""
    first, middle = u, v = [0] * 4, [0] * 4
    u, w = [0] * 4, u
    for cycle in range(cycles):
        first[0] += instance + 1
        middle[2] += 10
        u[1] += 100
        u, v = v, u
        if cycle % 3 == 0:
            v, w = w, v
    return [u, v, w, [cycles]]


def state(replay, file, instance):
    return [list(region(replay, file, name, "--instance", instance)) for name in ("u", "v", "w", "count")]


@pytest.mark.parametrize("instances", [1, 3])
def test_pointers_outlast_swaps_resumes_and_forks(mesh, kernel_backend, instances):
    options = ("--instances", instances, "--every", 5, "--backend", kernel_backend)
    mesh("run", "model.toml", "--cycles", 23, *options, "-o", "straight")
    mesh("run", "model.toml", "--cycles", 1, *options, "-o", "resumed")
    for stop in (4, 14, 23):
        mesh("resume", "resumed", *MODEL, "--cycles", stop)
    mesh("fork", "straight", *MODEL, "--at", 7, "-o", "forked")
    mesh("resume", "forked", *MODEL, "--cycles", 23, *CPU)
    assert mesh.digests("straight") == mesh.digests("resumed") == mesh.digests("forked")
    assert state(mesh, "forked", instances - 1) == expected(23, instances - 1)
    mesh("verify", "resumed", *MODEL)
    mesh("bisect", "straight", "resumed", *MODEL, "--exhaustive")


def test_the_addresses_never_change(mesh):
    """Stored runs hold them. Each region ends 64 KiB before a multiple of 18 MiB, if it is under 2 MiB."""
    mesh("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    ends = [BASE + 18 * MIB * (index + 1) - 65536 for index in range(5)]
    assert list(region(mesh, "r", "mesh")) == [ends[1] - 32, ends[2] - 16, ends[4] - 1_200_128]


def test_bisect_sees_a_write_through_a_stored_pointer(mesh, tmp_path):
    mesh("run", "model.toml", "--cycles", 9, *CPU, "-o", "r")
    edit(tmp_path / "pointers.cu", "+= 10;", "+= u[1] < 100 ? 10 : 11;", to="other.cu")
    edit(tmp_path / "model.toml", "pointers.cu", "other.cu", to="other.toml")
    launch = mesh.json("bisect", "r", "other.toml", *MODEL, *CPU, status=1)["launch"]
    assert (launch["name"], launch["kind"], launch["regions"][0]["first"][0]["index"]) == ("step", "models", [2])


def test_a_fork_refuses_to_move_what_is_pointed_at(mesh, tmp_path):
    mesh("run", "model.toml", "--cycles", 4, *CPU, "-o", "r")
    extra = '  { name = "extra", type = "u8", shape = 4 },\n'
    edit(tmp_path / "model.toml", "region = [\n", "region = [\n" + extra, to="before.toml")
    edit(tmp_path / "model.toml", "]\ninit", extra + "]\ninit", to="after.toml")
    assert "pointers into u" in mesh("fork", "r", "--design", "before.toml", "-o", "f", status=2).stderr
    mesh("fork", "r", "--design", "after.toml", "-o", "f")
    mesh("resume", "f", "--model", "after.toml", "--cycles", 8)
    assert state(mesh, "f", 0) == expected(8, 0)


LATE = """\
__global__ void k(int** link, int* x, int cycle, int instance) {
    if (cycle == 5 + instance) *link = x + 1;
    x[0] += 1;
    if (*link != nullptr) **link += 1;
}
"""
LATE_MODEL = """\
region = [{ name = "link", type = "u64", shape = 1 }, { name = "x", type = "i32", shape = 2 }]
launch = [{ kernel = "k", grid = 1, block = 1, args = ["link", "x", "cycle", "instance"] }]
ring = [{ name = "count", region = "x" }]
model.source = "k.cu"
"""


def test_a_sweep_whose_first_pointer_comes_late(replay):
    """Until then, its instances run side by side at other addresses."""
    write(replay, LATE, LATE_MODEL)
    replay("run", "model.toml", "--cycles", 12, "--batch", 4, "--instances", 5, *CPU, "-o", "r")
    for instance in range(5):
        assert list(region(replay, "r", "link", "--instance", instance)) == [BASE + 36 * MIB - 65536 - 12]
        assert list(region(replay, "r", "x", "--instance", instance)) == [12, 7 - instance]
    logged = np.loadtxt(replay("log", "r", "count", "--instance", 1).stdout.splitlines(), delimiter=",", skiprows=1)
    assert list(logged[:, -2]) == list(range(1, 13))


def test_a_pointer_into_a_variable_is_refused(replay):
    """No checkpoint holds it."""
    source = "__device__ int x[2];\n__global__ void k(int** link, int*, int cycle, int) { if (cycle == 9) *link = x; }"
    write(replay, source, LATE_MODEL)
    result = replay("run", "model.toml", "--cycles", 14, "--every", 2, "--batch", 2, *CPU, "-o", "r", status=2)
    assert "a kernel has stored a pointer into the variable x" in result.stderr
    assert replay.json("info", "r")["checkpoints"] == [0, 2, 4, 6, 8]
