"""cocotb tests, through the runner and the Makefile. What they see must be what they see on Icarus Verilog."""

import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
import replay_sim.cocotb  # noqa: F401
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from harness.program import run
from harness.rtl import EXAMPLES

CASES = Path(__file__).parent / "vpi"
PRELUDE = """
import os, time, resource, cocotb
from cocotb.clock import Clock
from cocotb.handle import Force
from cocotb.triggers import *

@cocotb.test()
async def only(dut):
"""


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    """Returns what the simulator has printed. The recording is run.ckpt, unless `env` says otherwise."""
    monkeypatch.syspath_prepend(CASES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REPLAY_UNSAVED_SECONDS")

    def simulate(source, module, simulator="replay", env=(), failures=0, fails=False, parameters=(), **more):
        monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
        # Icarus prints in order only if Python has turned off the buffers of C.
        monkeypatch.setenv("PYTHONUNBUFFERED", "1" if simulator == "icarus" else "")
        runner, log = get_runner(simulator), tmp_path / "log"
        runner.build(
            sources=[source], hdl_toplevel="top", build_dir=simulator, always=True, parameters=dict(parameters)
        )
        extra = {"REPLAY_RECORD": "run.ckpt", "COCOTB_REWRITE_ASSERTION_FILES": "", **dict(env)}
        try:
            results = runner.test(module, "top", extra_env=extra, log_file=log, **more)
        except RuntimeError:
            assert fails, log.read_text()[-2000:]
        else:
            assert not fails
            assert get_results(results)[0] > 0
            assert get_results(results)[1] == failures, re.sub("seen:.*\n", "", log.read_text())
        return log.read_text()

    return simulate


def module_with(folder, body):
    (folder / "only.py").write_text(PRELUDE + "".join(f"    {line}\n" for line in body.splitlines()))
    return "only"


def seen(log):
    lines = [line for line in log.splitlines() if line.startswith("seen:")]
    assert lines
    return lines


@pytest.mark.parametrize(("source", "module"), [("design.sv", "observing"), ("clocked.sv", "wrapped")])
def test_a_test_sees_what_it_sees_on_icarus(simulate, replay, backends, source, module):
    expected = seen(simulate(CASES / source, module, "icarus"))
    for name in ("interp", "cpu") if module == "observing" else ("cpu",):
        log = simulate(CASES / source, module, env={"REPLAY_RECORD": name}, test_args=["--backend", name])
        assert seen(log) == expected
    if module == "observing":
        assert replay.digests("interp") == replay.digests("cpu")
    for name in (name for name, backend in backends.items() if backend["available"] and name != "webgpu"):
        if name != "interp" or module == "observing":
            assert replay.json("verify", "cpu", "--backend", name)["ok"]


def test_strings_structs_and_arrays_of_arrays(simulate, replay):
    simulate(CASES / "types.sv", "typed")
    assert replay.json("verify", "run.ckpt")["ok"]


def test_a_failed_test_names_its_waves_and_bisects_without_python(replay, tmp_path):
    shutil.copytree(EXAMPLES / "mac", tmp_path, dirs_exist_ok=True)
    failed = run(
        "make", "VERILOG_SOURCES=../mac_fast.sv", "REPLAY_RECORD=../a b.ckpt", cwd=tmp_path / "cocotb", status=2
    )
    time, command = re.search(r"adds_up_the_products failed at (\d+) ns.*: (replay wave .*)", failed.stderr).groups()
    run(*shlex.split(command), cwd=tmp_path / "cocotb")
    times = re.findall(r"^#(\d+)", (tmp_path / "cocotb/failure.vcd").read_text(), re.MULTILINE)
    assert int(times[0]) < 1000 * (int(time) - 1000) < 1000 * int(time) <= int(times[-1])

    shutil.rmtree(tmp_path / "cocotb")
    assert replay.json("verify", "a b.ckpt")["ok"]
    # The test sees the sum at the edge after the one that made it.
    assert (
        f"at cycle {int(time) // 10 - 1}, because of ../mac_fast.sv:13"
        in replay("bisect", "a b.ckpt", "mac.sv", status=1).stdout
    )
    replay("bisect", "a b.ckpt", "mac_fast.sv")


@pytest.mark.parametrize("signals", ["(input [W-1:0] a,\n output [W-1:0] y)", "; wire [W-1:0] a;\n wire [W-1:0] y"])
def test_bisect_finds_an_output_that_is_wrong_for_a_moment(simulate, replay, tmp_path, signals):
    source = f"module top #(W = 2) {signals};\n assign y = a + 1;\nendmodule\n"
    (tmp_path / "top.sv").write_text(source)
    body = "for a in range(200):\n  dut.a.value = a\n  await Timer(1, 'ns')\n  assert dut.y.value == a + 1"
    simulate("top.sv", module_with(tmp_path, body), parameters={"W": 8}, waves=True)
    assert (tmp_path / "replay/top.fst").stat().st_size > 0
    (tmp_path / "top.sv").write_text(source.replace("a + 1", "a + 1 + (a == 123)"))
    assert "at cycle 13, because of top.sv:3" in replay("bisect", "run.ckpt", "top.sv", status=1).stdout
    for wrong in ("0", "a + 2"):
        (tmp_path / "top.sv").write_text(source.replace("a + 1", wrong))
        assert "at cycle 0, because of top.sv:3" in replay("bisect", "run.ckpt", "top.sv", status=1).stdout


def test_a_makefile_for_icarus_keeps_its_parameters(tmp_path):
    module_with(tmp_path, "assert (dut.WIDTH.value, dut.BIAS.value, cocotb.plusargs['a']) == (12, 5, 'b')")
    (tmp_path / "Makefile").write_text(f"""
VERILOG_SOURCES = {CASES}/design.sv
COCOTB_TOPLEVEL = top
COCOTB_TEST_MODULES = only
ifeq ($(SIM), icarus)
COMPILE_ARGS += -Wall -P top.WIDTH=12 -Ptop.BIAS=5
COCOTB_PLUSARGS += -fst +a=b
endif
include $(shell cocotb-config --makefiles)/Makefile.sim
""")
    printed = run("make", "SIM=icarus", "SIM_LOWERCASE=replay", "WAVES=1", cwd=tmp_path).stdout
    assert "Running on replay" in printed
    assert (tmp_path / "sim_build/top.fst").stat().st_size > 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSEGV])
def test_a_test_that_dies_leaves_a_file_that_is_not_far_behind(simulate, replay, tmp_path, how):
    body = f"""Clock(dut.clk, 10, "ns").start()
for cycle in range(300):
    await RisingEdge(dut.clk)
    time.sleep(0.01)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.kill(os.getpid(), {int(how)})"""
    simulate(CASES / "design.sv", module_with(tmp_path, body), env={"REPLAY_UNSAVED_SECONDS": "1"}, fails=True)
    assert 100 < replay.json("info", "run.ckpt")["cycle"] <= 300
    assert replay.json("verify", "run.ckpt")["ok"]


def test_memory_stays_flat_and_a_long_test_can_still_widen_its_reach(simulate, replay, tmp_path):
    body = """Clock(dut.clk, 10, "ns").start()
dut.rst_n.value = dut.enable.value = 1
for cycles in (100_000, 900_000):
    await with_timeout(Timer(10 * cycles, "ns"), 1, "sec")
    print("seen:", open("/proc/self/statm").read().split()[1], flush=True)
await Timer(1, "ns")
dut.slow.value = 5
await Timer(1, "ns")
assert (dut.count.value, dut.slow.value) == (1_000_001 % 256, 5)"""
    log = simulate(CASES / "design.sv", module_with(tmp_path, body))
    early, late = (int(line.split()[1]) * os.sysconf("SC_PAGE_SIZE") for line in seen(log))
    assert late - early < 8 << 20  # The log has 100 MiB by then.
    assert replay.json("verify", "run.ckpt")["ok"]


def test_what_cannot_be_done_is_an_error(simulate, replay, tmp_path):
    body = "dut.ram[5].value = Force(1)\nawait Timer(1)"
    assert "top.ram[5]): an array of over 4096" in simulate(
        CASES / "clocked.sv", module_with(tmp_path, body), fails=True
    )

    shutil.copy(CASES / "design.sv", tmp_path)
    body = f"""await Timer(1)
with open("{tmp_path}/design.sv", "r+") as file:
    text = file.read().replace("a + b", "a - b")
    file.seek(0)
    file.write(text)
dut.count.value = 1
await Timer(1)"""
    assert "the sources were edited" in simulate("design.sv", module_with(tmp_path, body), fails=True)

    (tmp_path / "dpi.sv").write_text('module top; import "DPI-C" function void f(); initial f(); endmodule')
    assert "cannot have DPI functions, such as 'f'" in replay("vpi", "dpi.sv", status=2).stderr
    assert "'1ns' is no timescale" in replay("vpi", "design.sv", "--timescale", "1ns", status=2).stderr
    assert "absent.so" in replay("vpi", "design.sv", "-m", "./absent.so", status=2).stderr
