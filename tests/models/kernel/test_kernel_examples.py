"""examples/nbody and examples/heat, against NumPy."""

import numpy as np
import pytest
from harness.rtl import EXAMPLES
from small_model import CPU, region

NAMES = ["nbody", "heat"]


def run(replay, name, cycles, *options):
    replay("run", EXAMPLES / name / "model.toml", "--cycles", cycles, *options)


@pytest.mark.parametrize("name", NAMES)
def test_it_resumes_exactly(replay, kernel_backend, name):
    model = ("--model", EXAMPLES / name / "model.toml")
    run(replay, name, 40, *CPU, "-o", "straight")
    run(replay, name, 17, "--every", 5, "--batch", 3, *CPU, "-o", "resumed")
    replay("resume", "resumed", *model, "--cycles", 40, "--backend", kernel_backend)
    assert replay.digests("resumed") == replay.digests("straight")
    replay("verify", "resumed", *model, "--poison", "--backend", kernel_backend)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("target", ["hip:gfx90a", "hip:gfx942", "hip:gfx1100", "cuda:sm_90"])
def test_it_compiles_with_no_gpu(replay, tmp_path, name, target):
    replay("compile", EXAMPLES / name / "model.toml", "--for", target, "--emit", "out", "-o", "x.design")
    (code,) = [data for file in (tmp_path / "out").iterdir() if (data := file.read_bytes()).startswith(b"\x7fELF")]
    assert {"nbody": b"attract", "heat": b"diffuse"}[name] in code
    assert target.partition(":")[2].encode() in code


def test_heat_has_numpys_bits(replay):
    run(replay, "heat", 41, *CPU, "-o", "r")
    u = region(replay, "r", "u", "--at", 0)
    assert 100 <= u.max() < 101
    totals = []
    for _ in range(41):
        around = np.roll(u, 1, 1) + np.roll(u, -1, 1) + np.roll(u, 1, 0) + np.roll(u, -1, 0)
        u = u + np.float32(0.2) * (around - 4 * u)
        totals.append((1000 * u).astype(np.uint64).sum())
    assert (region(replay, "r", "u") == u).all()
    assert replay("log", "r", "heat").stdout.split() == ["cycle,total", *(f"{c},{totals[c]}" for c in (0, 20, 40))]


def test_nbody_follows_newton(replay):
    run(replay, "nbody", 40, *CPU, "-o", "r")
    start, velocity = (region(replay, "r", name, "--at", 0).astype(float) for name in ("position", "velocity"))
    x, v, mass = start[:, :3], velocity[:, :3], start[:, 3]
    energies = []
    for cycle in range(40):
        apart = x[None] - x[:, None]
        inverse = ((apart**2).sum(axis=2) + 0.05**2) ** -0.5
        np.fill_diagonal(inverse, 0)
        energies.append([cycle, mass @ (v**2).sum(axis=1) / 2, -mass @ inverse @ mass / 2])
        v = v + 0.01 * np.einsum("ijk,ij,j->ik", apart, inverse**3, mass)
        x = x + 0.01 * v
    assert np.abs(region(replay, "r", "position")[:, :3] - x).max() < 1e-5
    logged = np.loadtxt(replay("log", "r", "energy").stdout.splitlines(), delimiter=",", skiprows=1)
    assert np.allclose(logged, energies[::10], rtol=1e-5)
