"""Testbenches that never wait or take long, what is refused in them, and backends that cannot run one."""

import signal
import time
from pathlib import Path

import pytest

HOSTS = pytest.mark.parametrize("backend", ["interp", "cpu"])
SLOW_SPIN = 'while (!done) text = $sformatf("%0d %f", count++, $sqrt(count));'


def write_bench(folder, statements):
    """They stand on line 4."""
    (folder / "tb.sv").write_text(f"""`timescale 1ns / 1ns
        module tb; bit done, clk; int count; string text;
        initial begin
          {statements}
        end endmodule""")


def test_a_process_that_never_waits_is_stopped_with_its_line(replay, tmp_path):
    write_bench(tmp_path, '#25 $display("spinning"); while (!done);')
    result = replay("run", "tb.sv", "--backend", "cpu", "-o", "run.ckpt", status=1)
    assert result.stdout == "spinning\n"
    assert "failed at cycle 2 in instance 0: a process that has not waited in" in result.stderr
    assert "at tb.sv:4\n" in result.stderr


def interrupt(process):
    """Returns the rest of its output. Unanswered, each of these runs would take minutes."""
    process.send_signal(signal.SIGINT)
    printed, errors = process.communicate(timeout=30)
    return printed.decode(), errors.decode()


@HOSTS
def test_ctrl_c_ends_a_spinning_process_and_leaves_the_last_checkpoint(replay, start, tmp_path, backend):
    write_bench(tmp_path, f'#5 $display("first"); #1000 $display("last"); #20 {SLOW_SPIN}')
    process = start("run", "tb.sv", "--backend", backend, "--every", 102, "--batch", 1, "-o", "run.ckpt")
    assert [process.stdout.readline() for _ in range(2)] == [b"first\n", b"last\n"]
    time.sleep(1)
    assert "interrupted while the testbench was busy" in interrupt(process)[1]
    assert process.returncode == -signal.SIGINT
    assert replay.json("info", "run.ckpt")["cycle"] == 102


@pytest.mark.parametrize("reads", ["", 'void\'($fopen("absent", "r"));'], ids=["in the run", "in the search for files"])
def test_ctrl_c_ends_a_process_that_spins_at_time_zero(start, tmp_path, reads):
    write_bench(tmp_path, reads + SLOW_SPIN)
    process = start("run", "tb.sv", "--backend", "interp", "-o", "run.ckpt")
    time.sleep(1)
    interrupt(process)
    assert process.returncode == -signal.SIGINT
    assert not (tmp_path / "run.ckpt").exists()


@HOSTS
def test_a_busy_spell_after_a_long_pause_prints_and_stops_at_a_checkpoint(replay, start, tmp_path, backend):
    busy = 'forever #10 repeat (20) text = $sformatf("%0d", count++);'
    write_bench(tmp_path, f'#100s $display("awake"); {busy}')
    process = start("run", "tb.sv", "--backend", backend, "--every", "1e12", "-o", "run.ckpt")
    assert process.stdout.readline() == b"awake\n"
    assert "stopped early, with a checkpoint" in interrupt(process)[1]
    assert process.returncode == 2
    cycle = replay.json("info", "run.ckpt")["cycle"]
    assert 0 < cycle - 10**10 < 10**7
    assert replay.show("run.ckpt", cycle, "count") == {"count": 20 * (cycle - 10**10)}


REFUSED = {
    "classes": ("class packet; int x; endclass packet p;", "p = new;"),
    "constraints": ("int x;", "void'(std::randomize(x) with { x < 5; });"),
    "covergroups": ("int x; covergroup seen; coverpoint x; endgroup seen s;", "s = new;"),
    "$system": ("", '$system("touch made");'),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_by_name(replay, tmp_path, name):
    declarations, statement = REFUSED[name]
    (tmp_path / "tb.sv").write_text(f"module tb; {declarations}\ninitial #5 {statement} endmodule")
    assert replay("run", "tb.sv", status=2).stderr.startswith(f"error: tb.sv:2: {name} ")
    assert [path.name for path in tmp_path.iterdir()] == ["tb.sv"]


def test_webgpu_and_intra_say_why_they_cannot_run_a_testbench(replay, tmp_path, backends):
    write_bench(tmp_path, '#25 $display("done");')
    refusal = replay("run", "tb.sv", "--schedule", "intra", status=2).stderr
    assert "--schedule intra cannot spread a design whose testbench has processes" in refusal
    if backends["webgpu"]["available"]:
        refusal = replay("run", "tb.sv", "--backend", "webgpu", status=2).stderr
        assert "webgpu cannot run this design: its testbench processes" in refusal


def test_many_lanes_that_wait_for_the_host_are_served_side_by_side(replay):
    bench = Path(__file__).parents[1] / "bundling/benches/pauses.sv"
    for backend in ("interp", "cpu"):
        replay(
            "run",
            bench,
            "--instances",
            300,
            "--cycles",
            23,
            "--backend",
            backend,
            "--logs",
            backend,
            "-o",
            f"{backend}.ckpt",
        )
    assert replay.digests("cpu.ckpt") == replay.digests("interp.ckpt")
