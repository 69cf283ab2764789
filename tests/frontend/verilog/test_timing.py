"""Testbenches that take time. Icarus runs those in timed/ that it can; the outputs of the rest follow IEEE 1800."""

from pathlib import Path

import pytest
from harness.program import run

BENCHES = sorted((Path(__file__).parent / "timed").glob("*.sv"))


@pytest.mark.parametrize("bench", BENCHES, ids=lambda path: path.stem)
def test_bench_prints_what_it_should(replay, tmp_path, bench):
    if bench.with_suffix(".out").exists():
        expected = bench.with_suffix(".out").read_text()
    else:
        run("iverilog", "-g2012", bench, cwd=tmp_path)
        expected = run("vvp", "-n", "a.out", cwd=tmp_path).stdout
    assert expected
    for backend in ("interp", "cpu"):
        assert replay("run", bench, "--backend", backend).stdout == expected


@pytest.mark.parametrize("backend", ["interp", "cpu"])
def test_days_of_sleep_are_recorded_in_a_few_checkpoints(replay, tmp_path, backend):
    bench = Path(__file__).parent / "timed/days.sv"
    printed = replay("run", bench, "--backend", backend, "-o", "days.ckpt").stdout
    assert printed.split()[:2] == ["86400", "172800"]
    assert (tmp_path / "days.ckpt").stat().st_size < 100_000


def test_only_what_others_read_of_a_carried_value_needs_a_thread(replay, tmp_path):
    source = (Path(__file__).parent / "timed/scratch_arrays.sv").read_text()
    for shown, has_machine in ((1, True), (2, False)):
        (tmp_path / "tb.sv").write_text(source.replace("#(1) seen", f"#({shown}) seen"))
        replay("run", "tb.sv", "--backend", "interp", "-o", "run.ckpt", "--force")
        assert (replay("show", "run.ckpt", "--at", 3, "$machine[0]", status=None).returncode == 0) == has_machine


def test_flops_behind_a_computed_delay_stay_logic(bench, replay):
    """Only logic reads a held value. Icarus prints the same."""
    body = """reg clk = 0, d = 0, q = 0; int n; always #5 clk = ~clk; always @(posedge clk) q <= d;
        initial begin n = $test$plusargs("x"); #5; #(n) d = 1; #2 $display("%0d", q); #20 $finish; end"""
    assert bench(body, "-o", "run.ckpt").stdout == "0\n"
    assert list(replay.show("run.ckpt", 1, "$held*")) == ["$held(d)"]


def test_a_ram_of_latches_with_one_port_is_a_memory(replay):
    replay("run", Path(__file__).parent / "timed/latch_ports.sv", "--backend", "interp", "-o", "run.ckpt")
    ports = {f"$written({name})" for name in ("plain", "lanes", "chased", "tied")}
    assert set(replay.show("run.ckpt", 1, "$written*")) == ports


@pytest.mark.parametrize(("more", "cycles"), [("", 3), ("initial #31 period = 14;", 4)])
def test_a_period_that_only_its_declaration_assigns_makes_the_cycle(bench, replay, more, cycles):
    """Any other clock stays a thread, and a cycle is then 10 ns."""
    body = f"""int period = 14; reg clk = 0; always #(period / 2) clk = !clk; {more}
        always @(posedge clk) $display("%0d", $time); initial #40 $finish;"""
    assert bench(body, "-o", "run.ckpt").stdout.split() == ["7", "21", "35"]
    assert int(replay.json("info", "run.ckpt")["cycle"]) == cycles
