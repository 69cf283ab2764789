import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import pywellen
import replay_sim
from harness.rtl import EXAMPLES
from replay_sim import Error, Failure, Simulator


def interpreted(design, **options):
    return Simulator(design, backend="interp", **options)


def test_sources_may_come_as_a_list(unit, unit_source):
    design = replay_sim.load([unit_source], top="top", clock="clk")
    assert design.fingerprint == unit.fingerprint
    assert repr(interpreted(design, instances=3).capture()) == "<State of instances 0 to 2 at cycle 0>"


def test_inputs_keep_their_values_and_show_at_once(unit, backend):
    sim = Simulator(unit, backend=backend)
    sim["add"] = 5
    assert (sim["add"], sim["next"], sim["acc"], sim.cycle) == (5, 5, 0, 0)
    sim.step(3)
    sim["add"] = -1
    sim["wide"] = 2**99 + 3
    sim.step()
    assert (sim["acc"], sim["wider"], sim["wider[99:96]"], sim.cycle) == (14, 2**99 + 3, 8, 4)
    assert type(sim["acc"]) is int


def test_each_instance_of_a_sweep_takes_its_own_value(unit, backend):
    count = 70
    sim = Simulator(unit, instances=count, backend=backend)
    sim["add"] = np.arange(count)
    sim.set("stop", 1, instance=33)
    sim.step(2)
    sim["add"] = 1000
    sim.set("add[3:0]", 9, instance=69)
    sim["wide"] = [i << 90 for i in range(count)]
    sim.step()
    expected = 2 * np.arange(count) + 1000
    expected[[33, 69]] = 33, 138 + (1000 & ~15 | 9)
    assert sim["acc"].dtype == np.uint32
    assert sim["acc"].tolist() == expected.tolist()
    assert (sim.get("add", 33), sim.get("wider", 5), sim["wider"][6], sim.running) == (33, 5 << 90, 6 << 90, count - 1)


def test_a_set_input_makes_real_edges(unit):
    sim = interpreted(unit)
    for cycle in range(10):
        sim["tick"] = cycle % 2
        sim.step()
    assert sim["ticks"] == 5


def test_registers_and_memories_are_set(unit):
    sim = interpreted(unit, instances=2)
    sim["acc"], sim["add"], sim["mem"] = 40, 2, [1, 2, 3, 4]
    sim.set("mem[6]", 0xAB, instance=1)
    sim.step()
    assert sim["acc"].tolist() == [42, 42]
    assert sim["mem"].tolist() == [[1, 2, 3, 4], [1, 2, 0xAB, 4]]
    assert sim.get("mem[7]", 0) == 4


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("ad", 1, "no signal is named ad"),
        ("bus", 256, "256 does not fit the 8 bits of bus"),
        ("bus", np.array([1, -129]), "-129 does not fit the 8 bits of bus"),
        ("bus", [1, 2, 3], r"bus takes one number, or \(2,\) for all instances, not \(3,\)"),
        ("next", 1, "cannot set next: it is no free input"),
        ("clk", 1, "cannot set clk: the configuration drives it"),
        ("mem[8]", 1, "mem has no address 8, only 4 to 7"),
    ],
)
def test_a_bad_set_is_named_and_changes_nothing(unit, name, value, message):
    sim, untouched = interpreted(unit, instances=2), interpreted(unit, instances=2)
    with pytest.raises(Error, match=message):
        sim[name] = value
    sim.step()
    untouched.step()
    assert sim.capture().digest == untouched.capture().digest


def test_only_the_free_bits_of_an_input_are_set(unit_source):
    config = f'[design]\ntop = "top"\nsources = ["{unit_source}"]\n[[clock]]\nport = "clk"\n[inputs]\n"add[3:0]" = 5\n'
    Path("sim.toml").write_text(config)
    sim = interpreted(replay_sim.load("sim.toml"))
    assert "add[31:4]" in sim.design.inputs
    sim["add[11:8]"] = 3
    assert sim["add"] == 0x305
    with pytest.raises(Error, match="the configuration drives it in part"):
        sim["add"] = 1
    sim.step()
    assert sim["acc"] == 0x305


def test_a_state_is_restored_again_and_again_into_any_simulator(unit, backend):
    sim = Simulator(unit, backend=backend)
    sim["add"] = 3
    sim.step(10)
    sim["add"] = 4
    state = sim.capture()
    for other in (sim, sim, interpreted(unit, seed=9)):
        other["add"] = 100
        other.restore(state)
        other.step(5)
        assert (other.cycle, other["acc"], state["acc"]) == (15, 50, 30)
        assert other.capture().digest == sim.capture().digest


def test_one_state_goes_into_all_instances_or_one(unit):
    one, many = interpreted(unit), interpreted(unit, instances=4)
    one["add"] = 3
    one.step(2)
    many.restore(one.capture())
    many["add"] = [10, 20, 30, 40]
    one["acc"] = 500
    many.restore(one.capture(), instance=2)
    many.step()
    assert (many.cycle, many["acc"].tolist()) == (3, [16, 26, 503, 46])
    one.restore(many.capture(instance=3))
    one.step()
    assert (one.instances, one["acc"]) == (range(3, 4), 86)


def test_an_ended_simulator_comes_back_and_an_edited_design_takes_a_state(unit, edited):
    sim = interpreted(unit)
    sim["add"] = 2
    sim.step(4)
    state = sim.capture()
    sim["stop"] = 1
    sim.step(100)
    assert (sim.cycle, sim.running, sim.endings[0].reason) == (5, 0, "$finish")
    for other, expected in ((sim, 10), (interpreted(edited("acc + add", "acc - add")), 6)):
        other.restore(state)
        other.step()
        assert (other.running, other["acc"]) == (1, expected)


def test_a_failed_restore_changes_nothing(unit, edited):
    sim = interpreted(unit, instances=2)
    early = sim.capture(instance=0)
    sim["add"] = 2
    sim.step(3)
    sim["add"] = 4
    for arguments, message in [
        ((interpreted(edited("reg [7:0] ticks", "reg [8:0] ticks")).capture(),), "ticks"),
        ((interpreted(unit, instances=3).capture(),), "a state of 3 instances does not fit a simulator of 2"),
        ((early, 1), "the state is at cycle 0, and the other instances are at 3"),
    ]:
        with pytest.raises(Error, match=message):
            sim.restore(*arguments)
    with sim.recording("run.ckpt"), pytest.raises(Error, match="would break the run"):
        sim.restore(early)
    sim.step()
    assert (sim.cycle, sim["acc"].tolist()) == (4, [10, 10])


def test_a_waveform_is_never_rewound(unit):
    sim = interpreted(unit, instances=2)
    state = sim.capture()
    with sim.waveform("out.vcd", "acc", instance=1):
        sim["add"] = [1, 2]
        sim.step(2)
        with pytest.raises(Error, match="would break the waveform"):
            sim.restore(state)
        sim.step()
    sim.restore(state)
    (acc,) = pywellen.Waveform("out.vcd").all_vars()
    assert [value for _, value in acc.signal] == [0, 2, 4, 6]


def test_a_failure_is_raised_once_and_output_is_passed_on(unit, unit_source, capsys):
    sim = interpreted(unit, instances=3)
    sim.set("add", 77, instance=0)
    sim.step(2)
    sim["add"], sim["fail"] = 0, [0, 1, 1]
    with pytest.raises(Failure, match=r"top.sv:13 in cycle 2 of instance 1, and in 1 more"):
        sim.step(5)
    sim.step()
    assert (sim.cycle, sim.running, capsys.readouterr().out) == (8, 1, "seen 0\nseen 77\n")


def test_a_call_from_the_output_is_refused_and_a_closed_simulator_says_so(unit):
    sim = interpreted(unit, output=lambda _: sim.step())
    sim["add"] = 77
    with pytest.raises(Error, match="in the middle of another call"):
        sim.step()
    sim.close()
    with pytest.raises(Error, match="has been closed"):
        sim.step()


def interrupt_soon(ready=lambda: True):
    """From a thread, which can run only if the call has released the GIL."""

    def send():
        time.sleep(0.1)
        while not ready():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=send, daemon=True).start()


def test_long_calls_release_the_gil_and_answer_ctrl_c(unit):
    with Simulator(unit, backend="cpu") as sim, sim.recording("run.ckpt", every=2**40):
        sim["add"] = 1
        interrupt_soon()
        with pytest.raises(KeyboardInterrupt):
            sim.step(1e10)
        assert sim["acc"] == sim.cycle % 2**32 > 0
        sim.step(3e7)
    run = replay_sim.open("run.ckpt")
    for call in (run.verify, lambda **more: run.find("acc == 0 && add", **more), run.bisect):
        interrupt_soon()
        with pytest.raises(KeyboardInterrupt):
            call(backend="interp")


def test_ctrl_c_ends_a_compilation(tmp_path):
    source = tmp_path / "slow.sv"
    source.write_text("module top(input clk); reg [65535:0] n = 3; initial repeat (1000000) n = n * n + 1; endmodule")
    helpers = []

    def has_started():
        for children in Path("/proc/self/task").glob("*/children"):
            with contextlib.suppress(OSError):
                own = [Path("/proc", child) for child in children.read_text().split()]
                helpers.extend(child for child in own if (child / "comm").read_text() == "replay-prepare\n")
        return bool(helpers)

    interrupt_soon(has_started)
    with pytest.raises(KeyboardInterrupt):
        replay_sim.load(source, top="top", clock="clk")
    assert not helpers[0].exists()


def test_the_regions_of_a_kernel_model_are_typed_arrays():
    model = replay_sim.load(EXAMPLES / "heat/model.toml")
    with Simulator(model, backend="cpu") as sim, sim.recording("run.ckpt"):
        plate = np.zeros_like(sim["u"])
        plate[5, 7] = 1
        sim["u"] = plate
        sim.step(2)
        assert (sim["u"].dtype, sim["u[5,9]"]) == (np.float32, pytest.approx(0.2**2))
    with pytest.raises(Error, match="source"):
        replay_sim.open("run.ckpt").at(1)
    run = replay_sim.open("run.ckpt", design=model)
    assert run.at(1)["u"][5, 6:9].tolist() == pytest.approx([0.2, 0.2, 0.2])
    assert run.verify() is None


def test_a_step_that_faults_leaves_no_wrong_checkpoint_and_a_restore_mends_it():
    Path("k.cu").write_text("__global__ void tick(float* x) { x[0] += 1; assert(x[0] < 26); }")
    Path("model.toml").write_text(
        '[model]\nsource = "k.cu"\n[[region]]\nname = "x"\ntype = "f32"\nshape = [1]\n'
        '[[launch]]\nkernel = "tick"\ngrid = 1\nblock = 1\nargs = ["x"]\n'
    )
    model = replay_sim.load("model.toml")
    sim = Simulator(model, backend="cpu")
    start = sim.capture()
    with pytest.raises(Error, match="failed on cpu in cycle 25"), sim.recording("run.ckpt", every=10):
        sim.step(23)
        sim.step(10)
    run = replay_sim.open("run.ckpt", design=model)
    assert (run.last_cycle, run.verify()) == (20, None)
    for call in (sim.step, sim.capture, lambda: sim["x"]):
        with pytest.raises(Error, match="no valid state"):
            call()
    sim.restore(start)
    sim.step(3)
    assert sim["x"].tolist() == [3]
