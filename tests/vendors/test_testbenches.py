"""The process machine as device code: run on the mock, and compiled by the real NVRTC and hipRTC."""

import re

import pytest
from bundling import testbenches
from harness.program import Replay

SOURCES = testbenches.sources()


@pytest.mark.parametrize(("case", "instances"), [("pauses", 9), ("maths", 3), ("files", 3), ("logs", 9)])
def test_a_sweep_on_the_mock_equals_the_interpreters(mock_rocm, tmp_path, case, instances):
    design = testbenches.prepare(SOURCES[case], tmp_path)
    testbenches.relays_a_sweep(design, "hip", Replay(tmp_path, mock_rocm, timeout=300), instances)


@pytest.mark.parametrize("backend", ["cpu", "hip"])
@pytest.mark.parametrize("case", ["zero_after_delays", "zero_before_clocks", "zero_before_latches", "latch_ports"])
def test_compiled_code_orders_a_time_step_as_the_interpreter_does(mock_rocm, tmp_path, case, backend):
    design = testbenches.prepare(SOURCES[case], tmp_path)
    testbenches.runs_alone(design, backend, Replay(tmp_path, mock_rocm, timeout=300))


def test_a_lost_run_of_a_flop_fails_on_the_mock_too(mock_rocm, tmp_path):
    (tmp_path / "tb.sv").write_text("""module tb; reg clk = 0; int n, q; always @(posedge clk) q = q + 1;
        initial begin n = $test$plusargs("x"); #35 clk = 1; #(n) clk = 0; #(n) clk = 1; #9 $display(q); end
        endmodule""")
    failed = Replay(tmp_path, mock_rocm, timeout=300)("run", "tb.sv", "--backend", "hip", status=1)
    assert failed.stdout == ""
    assert "failed at cycle 3 in instance 0: a block that wakes twice" in failed.stderr


def test_nvrtc_has_one_machine_for_all_designs(replay, tmp_path):
    cases = ("waits", "forks")
    for case in cases:
        replay("compile", SOURCES[case], "-o", f"{case}.design", "--for", "cuda:sm_90", "--emit", case)
    designs, machines = ({(tmp_path / case / f"kernel{unit}.cu").read_text() for case in cases} for unit in (0, 1))
    assert (len(designs), len(machines)) == (2, 1)
    assert b"serve_lane" in (tmp_path / cases[0] / "kernel1.cubin").read_bytes()


def test_hiprtc_finds_a_bound_for_the_machines_stack(replay, tmp_path):
    flags = ("-o", "x.design", "--for", "hip:gfx942", "--emit", "out")
    result = replay("compile", SOURCES["waits"], *flags, status=None)
    if "ROCm was not found" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    # This is MessagePack's `false`.
    assert re.findall(rb"\.uses_dynamic_stack(.)", (tmp_path / "out/kernel0.hsaco").read_bytes()) == [b"\xc2"]


def test_auto_keeps_a_few_busy_testbenches_off_the_gpu(mock_rocm, tmp_path):
    (tmp_path / "tb.sv").write_text("""module tb;
      bit clk; int queue[$]; always #5 clk = !clk;
      always @(posedge clk) begin queue.push_back(1); if (queue.size() == 3) $finish; end
    endmodule""")
    told = Replay(tmp_path, mock_rocm)(
        "run", "tb.sv", "--cycles", "1e12", "--instances", 60, "--schedule", "batch"
    ).stderr
    assert "auto chose cpu" in told


GROWING = """module tb; int wide[1 << 16]; int queue[$]; int count; longint sum;
  initial begin
    void'($value$plusargs("count=%d", count));
    wide[count % 1000] = count;
    #30 for (int i = 0; i < count; i++) queue.push_back(i);
    #30 foreach (queue[i]) sum += queue[i];
    $display("%0d", sum + wide[count % 1000]);
  end
endmodule"""


@pytest.mark.parametrize(
    ("mebibytes", "count", "status"),
    [(1000, 9000, 0), (45, 9000, 0), (45, 100_000, 2)],
    ids=["beside the lanes", "in lanes that fill half of it", "until there is no room"],
)
def test_a_heap_grows_on_the_device(mock_rocm, replay, tmp_path, mebibytes, count, status):
    """The mock's 64 places for lanes take over 16 MiB, whichever are in use."""
    (tmp_path / "tb.sv").write_text(GROWING)
    (tmp_path / "rows.csv").write_text(f"+count\n7\n{count}\n")
    small = Replay(tmp_path, {**mock_rocm, "MOCK_MEMORY": str(mebibytes << 20)}, timeout=300)
    result = small("run", "tb.sv", "--table", "rows.csv", "--backend", "hip", "-o", "run.ckpt", status=status)
    if status != 0:
        assert "out of room for the pages" in result.stderr
        replay("resume", "run.ckpt", "--backend", "cpu")
    printed = [int(replay("log", "run.ckpt", "--instance", instance).stdout) for instance in (0, 1)]
    assert printed == [sum(range(8)), sum(range(count + 1))]
