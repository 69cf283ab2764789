"""The webgpu backend when its library, its adapter or its device lets it down."""

import os
import signal
from pathlib import Path

import pytest
from harness import broken_shift
from harness.program import Replay

CYCLES = 400
MEMORY = """\
module top(input clk, output reg [31:0] x = 1);
  reg [31:0] memory [0:2047];
  always @(posedge clk) begin
    memory[x[20:10]] <= x;
    x <= x * 32'h9e3779b1 + memory[x[30:20]] + 1;
    if (x[31:26] == 5) $display("%h", x);
  end
endmodule
"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory, backends):
    if not backends["webgpu"]["available"]:
        pytest.skip(backends["webgpu"]["detail"])
    return broken_shift.build_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    (folder / "top.sv").write_text(MEMORY)
    Replay(folder)("compile", "top.sv", "--top", "top", "--clock", "clk", "-o", "top.design")
    return folder / "top.design"


def straight_digests(replay, design, cycles, *options):
    replay("run", design, "--cycles", cycles, "--backend", "interp", "-o", "straight", *options)
    return replay.digests("straight")


def test_lavapipe_loads(backends):
    """Or else every other test of webgpu would be skipped."""
    if "lvp_icd" not in os.environ.get("VK_ADD_DRIVER_FILES", ""):
        pytest.skip("./dev did not name lavapipe")
    assert backends["webgpu"]["available"], backends["webgpu"]["detail"]


def test_bisect_between_cpu_and_webgpu(replay, tmp_path, shim):
    broken_shift.check_bisect_against_webgpu(broken_shift.compile_design(tmp_path), shim, "cpu", replay)


NEVER_TURNS = {"SHIM_FROM": "while (turns < job.two)", "SHIM_TO": "while (turns < 1)"}
FAULTS = {
    "no library": ({"REPLAY_WGPU": "/missing/libwgpu_native.so"}, "wgpu-native was not found (/missing/"),
    "old library": ({"SHIM_VERSION": "0x16010005"}, "wgpu-native is version 22.1.0, and replay needs version 27"),
    "no adapter": ({"VK_DRIVER_FILES": "/missing.json"}, "wgpu-native found no adapter"),
    "old driver": ({"SHIM_LIMITS": "134217728 65535 4"}, "offers 4 storage buffers, and replay needs 7"),
    "tiny buffers": ({"SHIM_LIMITS": "4096 65535 8"}, "allows 4096 in a buffer; use another backend"),
    "no compiler": ({"SHIM_FROM": "alias W", "SHIM_TO": "alias"}, "WebGPU could not compile the generated code"),
    "cut loops": (NEVER_TURNS, "ended a kernel's loops early"),
    "lost device": ({"SHIM_LOSE": "60"}, "the WebGPU device was lost"),
    "crashed driver": ({"SHIM_CRASH": "60"}, f"device was lost: its driver ended with signal {signal.SIGSEGV:d}"),
}


def check_failure(result, message):
    assert message in result.stderr
    assert result.stderr.splitlines()[-1].startswith("error: ")
    assert "panic" not in result.stderr


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_the_run_resumes(replay, tmp_path, shim, design, fault):
    spoil, message = FAULTS[fault]
    replay("run", design, "--cycles", 10, "--every", 16, "--backend", "interp", "-o", "run")
    spoiled = Replay(tmp_path, {"REPLAY_WGPU": str(shim), **spoil})
    failed = spoiled("resume", "run", "--cycles", CYCLES, "--backend", "webgpu", status=2)
    check_failure(failed, message)
    reached = replay.json("info", "run")["cycle"]
    midway = fault in ("lost device", "crashed driver")
    assert (failed.stdout != "") == midway
    assert 10 <= reached < (CYCLES if midway else 11)  # The last second's checkpoints may go with the device.

    replay("resume", "run", "--cycles", CYCLES, "--backend", "interp")
    assert replay.digests("run") == straight_digests(replay, design, CYCLES)
    assert replay("log", "run").stdout == replay("log", "straight").stdout != ""


def test_too_little_memory_is_named_and_cohorts_get_round_it(replay, tmp_path, shim, design):
    options = ("--instances", 8192)
    replay("run", design, "--cycles", 1, "--backend", "interp", "-o", "run", *options)
    small = {"REPLAY_WGPU": str(shim), "SHIM_MEMORY": str(60 << 20), "VK_LOADER_DRIVERS_SELECT": "lvp*"}
    resume = ("resume", "run", "--cycles", 3, "--backend", "webgpu")
    check_failure(Replay(tmp_path, small)(*resume, status=2), "the GPU has no room for 65 MiB more")
    Replay(tmp_path, small | {"REPLAY_LANE_MEMORY": "4e7"})(*resume)
    assert replay.digests("run") == straight_digests(replay, design, 3, *options)


def test_an_adapter_with_low_limits_gives_the_same_run(replay, tmp_path, shim, design):
    """wgpu-native refuses whatever exceeds them: buffers of 512 KiB, 3 workgroups and 7 storage buffers."""
    options = ("--instances", 150, "--init", "random")
    small = Replay(tmp_path, {"REPLAY_WGPU": str(shim), "SHIM_LIMITS": "524288 3 7"})
    small("run", design, "--cycles", 50, "--every", 32, "--backend", "webgpu", "-o", "run", *options)
    assert replay.digests("run") == straight_digests(replay, design, 50, *options)
    assert replay("log", "run").stdout == replay("log", "straight").stdout != ""
    replay("verify", "run", "--backend", "interp")


@pytest.mark.usefixtures("shim")
def test_a_signal_to_the_whole_job_still_gets_its_last_checkpoint(replay, start, design):
    process = start("run", design, "--cycles", "1e12", "--backend", "webgpu", "-o", "run", start_new_session=True)
    assert process.stdout.readline()
    (server,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.killpg(process.pid, signal.SIGINT)
    assert b"lost" not in process.communicate(timeout=120)[1]
    assert not Path("/proc", server).exists()
    cycle = replay.json("info", "run")["cycle"]
    assert cycle > 0
    assert replay.digests("run") == straight_digests(replay, design, cycle)


LOGIC = (
    "module top(input clk); int n = 0; always @(posedge clk) begin n <= n * 5 + 1; if (n > 9) $finish; end endmodule"
)
BENCH = "module top; int n; initial forever #(n % 7 + 1) if (++n > 9) $finish; endmodule"


def chosen_for_a_sweep(replay, source, *flags):
    """The sweep ends at once, but would be a GPU's work if it went on."""
    (replay.folder / "top.sv").write_text(source)
    replay(
        "run", "top.sv", *flags, "--instances", 300_000 if flags else 3000, "--cycles", 10**12, "-o", "run", "--force"
    )
    return replay.json("info", "run")["stretches"][-1]["backend"]


@pytest.mark.usefixtures("shim")
def test_auto_never_picks_a_software_adapter(tmp_path):
    only_software = Replay(tmp_path, {"VK_LOADER_DRIVERS_SELECT": "lvp*", "CUDA_VISIBLE_DEVICES": ""})
    assert "llvmpipe" in only_software.backends()["webgpu"]["detail"]
    assert chosen_for_a_sweep(only_software, LOGIC, "--clock", "clk") == "cpu"


def test_auto_picks_a_gpu_for_logic_but_not_for_a_testbench(tmp_path, shim):
    replay = Replay(tmp_path, {"REPLAY_WGPU": str(shim), "SHIM_HARDWARE": "1", "CUDA_VISIBLE_DEVICES": ""})
    assert chosen_for_a_sweep(replay, LOGIC, "--clock", "clk") == "webgpu"
    assert chosen_for_a_sweep(replay, BENCH) == "cpu"


def test_wgsl_is_written_with_no_library(tmp_path, design):
    bare = Replay(tmp_path, {"REPLAY_WGPU": "/missing"})
    bare("compile", design, "-o", "copy.design", "--for", "webgpu", "--emit", "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["kernel0.wgsl"]
    assert "@compute" in (tmp_path / "out/kernel0.wgsl").read_text()
    assert "just 'webgpu'" in bare("compile", design, "-o", "other.design", "--for", "webgpu:x", status=2).stderr
