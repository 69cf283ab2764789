"""What a recording holds when its testbench's process is ended from outside."""

import signal
import subprocess
import sys
import time

import pytest

ADDER = "module t(input clk, input [7:0] a, output reg [31:0] sum = 0); always @(posedge clk) sum <= sum + a; endmodule"
START = """
import multiprocessing, os, signal, sys, threading, time, replay_sim
design = replay_sim.load("t.design")
def simulator():
    sim = replay_sim.Simulator(design, backend="interp")
    sim["a"] = 3
    return sim
sim = simulator()
"""


@pytest.fixture
def testbench(replay, tmp_path, monkeypatch):
    monkeypatch.delenv("REPLAY_UNSAVED_SECONDS")
    (tmp_path / "t.sv").write_text(ADDER)
    replay("compile", "t.sv", "--top", "t", "--clock", "clk", "-o", "t.design")
    processes = []

    def start(script):
        command = [sys.executable, "-u", "-c", START + script]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def last_cycle(replay, file="run.ckpt"):
    cycle = replay.digests(file)[0]
    assert replay.show(file, cycle, "sum") == {"sum": 3 * cycle % 2**32}
    return cycle


@pytest.mark.parametrize(
    "rest",
    ["time.sleep(600)", "while True: sim.step(); time.sleep(0.01)", "while True: sim['sum']"],
    ids=["sleeps", "steps", "reads"],
)
def test_a_kill_loses_only_seconds_however_little_was_simulated(replay, testbench, rest):
    process = testbench(f"with sim.recording('run.ckpt'):\n sim.step(5)\n print()\n {rest}")
    process.stdout.readline()
    deadline = time.monotonic() + 60
    while replay.digests("run.ckpt")[0] == 0:
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.5)
    process.kill()
    assert last_cycle(replay) >= 5


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP], ids=lambda ending: ending.name)
def test_a_signal_commits_every_recording_and_then_ends_the_process(replay, testbench, ending):
    process = testbench(f"""
signal.signal({ending}, signal.SIG_DFL)
other = simulator()
with sim.recording("run.ckpt"), other.recording("other.ckpt"):
    sim.step(77)
    other.step(5)
    os.kill(os.getpid(), {ending})
print("went on")
""")
    assert process.communicate(timeout=60)[0] == "" and process.returncode == -ending
    assert (last_cycle(replay), last_cycle(replay, "other.ckpt")) == (77, 5)


def test_a_step_that_a_signal_cuts_short_does_not_return(replay, testbench):
    process = testbench("""
def work():
    with sim.recording("run.ckpt", every=2**50):
        sim.step(9)
        print()
        sim.step(2**49)
        print("went on")
threading.Thread(target=work).start()
""")
    process.stdout.readline()
    process.terminate()
    assert process.communicate(timeout=60)[0] == "" and process.returncode == -signal.SIGTERM
    assert last_cycle(replay) >= 9
    assert replay.json("verify", "run.ckpt", "--backend", "interp")["ok"]


def test_a_testbench_keeps_its_own_handler(replay, testbench):
    process = testbench("""
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
with sim.recording("run.ckpt"):
    sim.step(12)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(600)
""")
    assert process.wait(timeout=60) == 7 and last_cycle(replay) == 12


def test_a_child_of_a_testbench_can_still_be_terminated(replay, testbench):
    process = testbench("""
with sim.recording("run.ckpt"):
    context = multiprocessing.get_context("fork")
    started = context.Event()
    child = context.Process(target=lambda: (started.set(), time.sleep(600)))
    child.start()
    started.wait()
    child.terminate()
    child.join()
    print(child.exitcode)
    sim.step(4)
""")
    assert process.communicate(timeout=60)[0] == f"{-signal.SIGTERM}\n" and last_cycle(replay) == 4
