"""What the library does to files that exist, and what a forked child does to a recording."""

import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import replay_sim
from replay_sim import Error, Simulator

FORKS_AND_DIES = """
import os, signal, sys, replay_sim
with replay_sim.Simulator.resume("run.ckpt", backend="interp"):
    if os.fork() == 0:
        print("forked", flush=True)
        sys.stdin.read()
        os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_no_call_replaces_a_file_of_another_kind(unit):
    Path("mine.vcd").write_text("replay wave run.ckpt -o out.vcd\n")
    with Simulator(unit, shard=(0, 1), backend="interp") as sim:
        with pytest.raises(Error, match="is not a run file"), sim.recording("mine.vcd", replace=True):
            pass
        with pytest.raises(Error, match="is not a waveform"), sim.waveform("mine.vcd"):
            pass
        with sim.recording("shard.ckpt"):
            sim.step(2)
        with pytest.raises(Error, match="is not a waveform"), sim.waveform("late.vcd"):
            Path("late.vcd").write_text("written meanwhile")
    with pytest.raises(Error, match="is not a run file"):
        replay_sim.merge(["shard.ckpt"], "mine.vcd", replace=True)
    with pytest.raises(Error, match="is not a design file"):
        unit.save("mine.vcd")
    assert Path("mine.vcd").read_text() == "replay wave run.ckpt -o out.vcd\n"
    assert Path("late.vcd").read_text() == "written meanwhile"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_pool_neither_keeps_nor_frees_the_lock(unit):
    with Simulator(unit, backend="interp") as sim, sim.recording("run.ckpt"):
        sim.step(10)
        pool = multiprocessing.get_context("fork").Pool(1)
        assert pool.apply(os.getpid) != os.getpid()
        with pytest.raises(Error, match="in use"):
            Simulator.resume("run.ckpt", backend="interp")
    with pool, Simulator.resume("run.ckpt", backend="interp") as sim:
        assert sim.cycle == 10


def test_a_child_does_not_keep_the_lock_of_its_killed_parent(unit):
    with Simulator(unit, backend="interp") as sim, sim.recording("run.ckpt"):
        sim.step(10)
    with subprocess.Popen([sys.executable, "-c", FORKS_AND_DIES], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as one:
        assert one.stdout.readline() == b"forked\n"
        assert one.wait() == -signal.SIGKILL
        with Simulator.resume("run.ckpt", backend="interp") as sim:
            assert sim.cycle == 10
