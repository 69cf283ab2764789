"""A run that a testbench has driven, under every command that re-executes."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
import replay_sim
from harness import run_file
from replay_sim import Error, Match, Simulator

CYCLES = 300
INSTANCES = 3


def drive(sim, until, other_at=None):
    """Returns acc by cycle and instance, from arithmetic."""
    add, acc = sim["add"].tolist(), sim["acc"].tolist()
    sums = {sim.cycle: acc}
    for cycle in range(sim.cycle, until):
        numbers = random.Random(cycle)
        if cycle % 3 == 0:
            sim["add"] = add = [numbers.getrandbits(20) + (cycle == other_at and i == 1) for i in range(INSTANCES)]
        if cycle % 50 == 20:
            sim.set("acc", cycle, instance=2)
            acc = [*acc[:2], cycle]
        sim.step()
        sums[cycle + 1] = acc = [a + b for a, b in zip(acc, add, strict=True)]
    return sums


def record(design, file, until=CYCLES, other_at=None):
    with Simulator(design, instances=INSTANCES, backend="interp") as sim, sim.recording(file, every=64):
        return drive(sim, until, other_at)


@pytest.fixture
def sums(unit):
    return record(unit, "run.ckpt")


def test_every_cycle_comes_back_on_every_backend(sums, replay, backend):
    run = replay_sim.open("run.ckpt")
    for cycle in (0, 1, 20, 21, 64, 65, 192, 193, 299, 300):
        assert run.at(cycle, backend=backend)["acc"].tolist() == sums[cycle]
    assert run.at(171, instance=2)["acc"] == sums[171][2]
    assert run.verify(backend=backend) is None
    assert not replay.json("bisect", "run.ckpt", "--backend", backend)["diverged"]
    assert run.find(f"acc == {sums[222][1]}", backend=backend) == Match(1, 222, 222)


def test_a_state_does_not_depend_on_the_one_that_was_asked_for_before(sums):
    run = replay_sim.open("run.ckpt")
    for cycle in (*range(130), 129, 125, 127):
        assert run.at(cycle, backend="interp")["acc"].tolist() == sums[cycle]
    for cycle in range(130, 180):
        assert (
            run.at(cycle, instance=cycle // 7 % INSTANCES, backend="interp")["acc"]
            == sums[cycle][cycle // 7 % INSTANCES]
        )


def test_it_is_resumed_by_either_side(unit, sums, replay):
    record(unit, "parts.ckpt", 99)
    with Simulator.resume("parts.ckpt") as sim:
        drive(sim, CYCLES)
        sim["add"] = 5  # No cycle follows, so it leaves no mark.
    assert replay.digests("parts.ckpt") == replay.digests("run.ckpt")
    replay("verify", "parts.ckpt")
    replay("resume", "parts.ckpt", "--cycles", CYCLES + 10)
    assert replay.show("parts.ckpt", CYCLES + 10, "acc") == {"acc": 11 * sums[300][0] - 10 * sums[299][0]}


def test_with_nothing_set_it_is_the_run_that_the_command_records(unit, unit_source, replay):
    with Simulator(unit, seed=4, init="random") as sim, sim.recording("ours.ckpt"):
        sim.step(50)
    replay(
        "run", unit_source, "--top", "top", "--clock", "clk", "--cycles", 50, "--seed", 4, "--init", "random", "-o", "r"
    )
    assert replay.digests("ours.ckpt") == replay.digests("r")


def test_bisect_names_the_input_that_another_testbench_set(unit, sums, replay):
    record(unit, "other.ckpt", other_at=150)
    found = replay_sim.open("run.ckpt").bisect(replay_sim.open("other.ckpt"))
    assert (found.cycle, found.instance, found.observable_cycle) == (151, 1, 150)
    assert [(one.name, one.b - one.a) for one in found.signals] == [("acc", 1), ("add", 1)]
    assert replay.json("bisect", "run.ckpt", "other.ckpt", status=1)["cause"]["kind"] == "input"


def test_bisect_drives_an_edited_design_as_the_testbench_did(sums, edited, replay):
    run = replay_sim.open("run.ckpt")
    design = edited("acc + add;", f"acc + add + (acc == {sums[200][0]});")
    found = run.bisect(design)
    assert (found.cycle, found.signals[0].a, found.cause[-11:]) == (201, sums[201][0], "edited.sv:5")
    result = replay("bisect", "run.ckpt", "edited.sv", "--top", "top", "--clock", "clk", status=1)
    assert "stay at 0" not in result.stderr
    assert "$next" not in result.stdout
    assert "b cannot take what the testbench set add to" in run.bisect(edited("[31:0] add", "[7:0] add")).caveats[-1]


def test_its_waveform_is_the_one_that_the_testbench_wrote(unit, replay):
    sim = Simulator(unit, instances=INSTANCES, backend="interp")
    with sim.recording("run.ckpt", every=16), sim.waveform("live.vcd", instance=2):
        drive(sim, 100)
    replay("wave", "run.ckpt", "--instance", 2, "-o", "later.vcd")
    assert Path("live.vcd").read_text() == Path("later.vcd").read_text()
    assert not replay.json("bisect", "run.ckpt", "live.vcd", "--instance", 2)["diverged"]


def test_a_fork_takes_the_inputs_that_are_still_to_come(sums, replay):
    replay("fork", "run.ckpt", "--at", 111, "--instance", 2, "--instances", 2, "-o", "fork.ckpt")
    replay("resume", "fork.ckpt", "--cycles", 200)
    assert replay_sim.open("fork.ckpt").at(200)["acc"].tolist() == [sums[200][2]] * 2
    with Simulator.resume("fork.ckpt") as sim:
        sim["add"] = 0  # Until the logged value of cycle 201.
        sim.step(2)
    assert replay.show("fork.ckpt", 202, "acc") == {"acc": sums[200][2] + sums[202][2] - sums[201][2]}
    replay("verify", "fork.ckpt")


def test_it_is_pruned_and_repaired(sums, replay):
    digests = replay.digests("run.ckpt")
    run_file.erase(Path("run.ckpt"), run_file.records(Path("run.ckpt"), "DATA")[-1])
    replay("repair", "run.ckpt", "-o", "new.ckpt")
    replay("prune", "new.ckpt", "--max-size", Path("new.ckpt").stat().st_size - 100)
    assert replay.digests("new.ckpt") == digests
    assert replay_sim.open("new.ckpt").at(250)["acc"].tolist() == sums[250]


def test_a_restored_state_is_recorded_from_its_cycle_on(unit, sums, backend):
    sim = Simulator(unit, instances=INSTANCES, backend=backend)
    for name in ("first.ckpt", "second.ckpt"):
        sim.restore(replay_sim.open("run.ckpt").at(100))
        with sim.recording(name):
            drive(sim, CYCLES)
        run = replay_sim.open(name)
        assert (run.first_cycle, run.digest) == (100, replay_sim.open("run.ckpt").digest)
        assert run.at(200)["acc"].tolist() == sums[200]
    with pytest.raises(Error, match="exists"), sim.recording("run.ckpt"):
        pass


def test_auto_changes_engine_under_a_testbench(unit, replay):
    with Simulator(unit) as sim, sim.recording("run.ckpt"):
        while replay.json("info", "run.ckpt")["stretches"][-1]["backend"] == "interp":
            for _ in range(100):
                sim["add"] = sim.cycle
                sim.step()
        assert sim["acc"] == sim.cycle * (sim.cycle - 1) // 2 % 2**32
    replay("verify", "run.ckpt")


def test_a_script_that_just_ends_loses_nothing(unit, replay):
    record(unit, "run.ckpt", 10)
    script = "import replay_sim; sim = replay_sim.Simulator.resume('run.ckpt'); sim.me = sim; sim.step(5); 1 / 0"
    assert b"ZeroDivisionError" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
    assert replay.json("info", "run.ckpt")["cycle"] == 15


def test_find_sees_a_register_as_it_was_before_the_testbench_set_it(sums, backend):
    run = replay_sim.open("run.ckpt")
    for value in (sums[70][2], 70, sums[71][2]):
        cycles = [cycle for cycle in sums if sums[cycle][2] == value]
        found = run.find_all(f"acc == {value}", instance=2, backend=backend)
        assert found == [Match(2, cycle, cycle) for cycle in cycles]
    assert run.find_all("acc != 70", instance=2, backend=backend) == [Match(2, 0, CYCLES)]


def test_logged_inputs_still_come_after_a_restore(sums, replay):
    replay("fork", "run.ckpt", "--at", 111, "-o", "fork.ckpt")
    sim = Simulator.resume("fork.ckpt")
    sim._core.end_recording()  # As a C++ testbench can.
    start = sim.capture()
    for _ in range(2):
        sim.step(89)
        assert sim["acc"].tolist() == sums[200]
        sim.restore(start)


def test_what_was_set_keeps_its_numbers_in_an_edited_design(unit, edited, replay):
    with Simulator(edited("[31:0] add", "[31:4] add")) as sim, sim.recording("run.ckpt"):
        sim.step(2)
        sim["add"], sim["mem[5]"] = 3, 9
        sim.step(2)
    edited("mem [4:7]", "mem [0:7]").save("wider.design")
    replay("fork", "run.ckpt", "--at", 1, "--design", "wider.design", "-o", "fork.ckpt")
    replay("resume", "fork.ckpt", "--cycles", 4)
    state = replay_sim.open("fork.ckpt").at(4)
    assert (state["add"], state["mem"].tolist()) == (3 << 4, [0, 0, 0, 0, 0, 9, 0, 0])


def test_testbenches_are_compared_by_what_they_set_in_the_cycles_of_both(unit, sums, replay):
    def setup(other):
        return [
            line for line in replay("bisect", "a.ckpt", other, status=None).stdout.splitlines() if "testbench" in line
        ]

    for name, cycles, values in (("a", 5, [7, 7, 7]), ("longer", 9, [7, 7, 7]), ("other", 5, [7, 8, 7])):
        with Simulator(unit, instances=3, backend="interp") as sim, sim.recording(f"{name}.ckpt"):
            for cycle in range(cycles):
                if name == "a" or cycle < 3:
                    sim["add"] = 7
                else:
                    for instance, value in enumerate(values):
                        sim.set("add", value, instance)
                sim.step()
    assert setup("longer.ckpt") == []
    assert "set different things, first at cycle 3" in setup("other.ckpt")[0]
