"""Waveforms are read back with pywellen."""

from pathlib import Path

import pytest
import pywellen
from designs.sample import total
from harness import verilator
from harness.program import Replay, run
from harness.rtl import Sources

SOURCE = """\
`timescale 1ns / 1ns
module stage(input clk, input [7:0] in, output reg [7:0] out = 0);
  wire [7:0] next = in ^ (out << 1);
  always @(negedge clk) out <= next;
endmodule

module top(input clk, input slow, output [7:0] out);
  reg [7:0] count = 0;
  reg [99:0] wide = 1;
  reg [64:0] odd = 0;
  reg [7:0] mem [2:5];
  wire gated = clk & count[1];
  wire [7:0] link [0:2];
  assign link[0] = count;
  assign out = link[2];
  for (genvar i = 0; i < 2; i++) begin : chain
    stage unit(.clk, .in(link[i]), .out(link[i + 1]));
  end
  always @(posedge clk) count <= count + 1;
  always @(posedge clk) mem[3'd2 + count[1:0]] <= count;
  always @(posedge slow) wide <= wide * 100'd1234567 + 100'd89;
  always @(posedge slow) odd <= wide[99:35];
endmodule
"""
NAMES = ["clk", "slow", "out", "count", "wide", "odd", "gated", "chain[0].unit.next", "chain[1].unit.out", "mem[3]"]


def read(path):
    """The changes of each signal, as (time, value), by its name below the top module."""
    variables = pywellen.Waveform(str(path)).all_vars()
    names = ((variable.full_name.replace(".[", "[").partition("top.")[2], variable) for variable in variables)
    return {name: list(variable.signal) for name, variable in names}


def window(changes, start, stop):
    first = next(value for time, value in reversed(changes) if time <= start)
    return [(start, first), *(change for change in changes if start < change[0] <= stop)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds run.ckpt and verilator.vcd."""
    folder = tmp_path_factory.mktemp("wave")
    (folder / "top.sv").write_text(SOURCE)
    verilator.verilate(Sources("top", [folder / "top.sv"]), folder, ["--trace-vcd"])
    parts = [Path("verilated_vcd_c.cpp"), *folder.glob("Model*.cpp"), Path(__file__).with_name("wave_main.cpp")]
    unit = verilator.concatenate(folder, parts)
    run("g++", *verilator.runtime_arguments(("-O0",)), f"-I{folder}", unit, "-o", folder / "model")
    run(folder / "model", cwd=folder)
    clocks = ("--clock", "clk:10ns", "--clock", "slow:14ns:3ns")
    Replay(folder)("run", "top.sv", "--top", "top", *clocks, "--cycles", 200, "--every", 64, "-o", "run.ckpt")
    return folder


@pytest.mark.parametrize("name", ["out.vcd", "out.fst"])
@pytest.mark.parametrize(("first", "last"), [(0, 200), (70, 131), (64, 65)])
def test_a_window_has_verilators_values_and_times(folder, name, first, last):
    Replay(folder)("wave", "run.ckpt", "--from", first, "--to", last, "-o", name)
    timescale = pywellen.Waveform(str(folder / name)).timescale
    assert (timescale.factor, str(timescale.unit)) == (1, "ns")
    ours, theirs = read(folder / name), read(folder / "verilator.vcd")
    assert ours.keys() >= set(NAMES)
    for signal in ours.keys() & theirs.keys() | set(NAMES):
        assert ours[signal] == window(theirs[signal], 10 * first, 10 * last), signal


@pytest.mark.parametrize("name", ["out.vcd", "out.fst"])
def test_a_testbench_has_the_values_and_times_of_icarus(replay, tmp_path, name):
    (tmp_path / "top.sv").write_text("""`timescale 1ns / 1ns
        module top;
          reg clk = 0;
          reg [7:0] data = 0, copy = 0;
          real level = 0;
          always #5 clk = !clk;
          always @(posedge clk) copy <= data;
          initial forever #14 begin data = data * 5 + 3; level = level + 0.25; end
          initial begin $dumpfile("icarus.vcd"); $dumpvars; #68 $finish(0); end
        endmodule""")
    run("iverilog", "-g2012", "top.sv", cwd=tmp_path)
    run("vvp", "-n", "a.out", cwd=tmp_path)
    replay("run", "top.sv", "--backend", "interp", "--every", 2, "-o", "run.ckpt")
    replay("wave", "run.ckpt", "-o", name)
    ours, theirs = read(tmp_path / name), read(tmp_path / "icarus.vcd")
    for signal in ("clk", "data", "copy", "level"):
        assert window(ours[signal], 0, 68) == theirs[signal], signal


def test_globs_choose_the_signals(folder):
    Replay(folder)("wave", "run.ckpt", "-o", "some.vcd", "chain[1].*.out", "mem[4]", "c?unt")
    assert read(folder / "some.vcd").keys() == {"chain[1].unit.out", "mem[4]", "count"}


def test_an_injection_shows_at_its_time(replay, sample, tmp_path):
    replay("run", sample, "--cycles", 30, "--instances", 2, "--inject", "sum[15]@12", "-o", "run.ckpt")
    replay("wave", "run.ckpt", "--from", 11, "--to", 13, "--instance", 1, "-o", "out.vcd", "sum")
    expected = [(110, total(11)), (115, total(12)), (120, total(12) + 2**15), (125, total(13) + 2**15)]
    assert read(tmp_path / "out.vcd") == {"sum": expected}
