"""A testbench for pytest. Each test leaves a run file, which replays and bisects without it."""

import random
from pathlib import Path

import pytest
import replay_sim


@pytest.fixture(scope="session")
def design():
    return replay_sim.load(Path(__file__).with_name("mac.sv"), top="mac", clock="clk")


@pytest.fixture
def sim(design, tmp_path):
    with replay_sim.Simulator(design) as sim, sim.recording(tmp_path / "run.ckpt"):
        sim.step(2)  # rst_n is 0 until it is set.
        sim["rst_n"] = 1
        yield sim


def test_it_adds_up_the_valid_products(sim):
    numbers, expected = random.Random(1), 0
    for _ in range(1000):
        valid, a, b = numbers.getrandbits(1), numbers.getrandbits(16), numbers.getrandbits(16)
        sim["valid"], sim["a"], sim["b"] = valid, a, b
        sim.step()
        assert sim["acc"] == expected
        expected = (expected + valid * a * b) % 2**32


def test_the_reset_needs_no_clock(sim):
    sim["valid"], sim["a"], sim["b"] = 1, 6, 7
    sim.step(2)
    assert sim["acc"] == 42
    sim["rst_n"] = 0
    assert sim["acc"] == 0
