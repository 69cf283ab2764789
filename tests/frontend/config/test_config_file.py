import pytest
from harness.player import write_config
from harness.program import Replay

DESIGN = "module top(input clk, clk2, resetn, input [7:0] data, output out); wire inner = !data[0]; endmodule"
UART = '[[uart]]\nname = "u"\n'


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ("[input]\n", "sim.toml:6: unknown key 'input'; did you mean 'inputs'?"),
        ("Period = 10\n", "sim.toml:6: unknown key 'Period' in [clock]; did you mean 'period'?"),
        ("period = \n", "sim.toml:6: "),
        ('period = "10 parsecs"\n', 'sim.toml:6: the period must be a time such as "10ns"'),
        ('phase = "1ns"\n', "the first clock defines the cycle"),
        ('[[clock]]\nport = "clk2"\n', "sim.toml:4: clock 'clk' needs a period"),
        ('[[reset]]\nport = "reset_n"\n', "sim.toml:7: top has no input port 'reset_n'; did you mean 'resetn'?"),
        ('[[reset]]\nport = "data"\n', "'data' has a width of 8, but 'port' needs a width of 1"),
        ('[[reset]]\nport = "resetn"\ncycles = 2\n', "sim.toml:6: [reset] needs the key 'active'"),
        ("[inputs]\nclk = 1\n", "sim.toml:7: 'clk' is also driven by sim.toml:4"),
        ("[inputs]\nout = 1\n", "'out' is an output of top"),
        ("[inputs]\ninner = 1\n", "top has no input port 'inner'"),
        ("[inputs]\ndata = 256\n", "the value 256 of 'data' does not fit in 8 bits"),
        ("[inputs]\ndata = -129\n", "does not fit in 8 bits"),
        ('[inputs]\ndata = "randomly"\n', '"instance", "random" or "random-once"'),
        ('[inputs]\n"data[8:1]" = 0\n', "data has no bit 8, only 0 to 7"),
        (UART + 'tx = "iner"\ncycles_per_bit = 4\n', "sim.toml:8: top has no signal 'iner'; did you mean 'inner'?"),
        (UART + 'tx = "out"\nbaud = 40_000_000\n', "a bit lasts 2.50 cycles"),
        ('[[gpio]]\nname = "display"\n', "the name 'display' is taken"),
    ],
)
def test_a_mistake_is_reported_with_its_line(replay, tmp_path, tables, message):
    write_config(tmp_path, DESIGN, tables)
    assert message in replay("compile", "sim.toml", "-o", "x.design", status=2).stderr
    assert not (tmp_path / "x.design").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [("rtl/*.v", "sim.toml:3: no file matches rtl/*.v"), ("${NOT_SET}/a.v", "variable NOT_SET is not set")],
)
def test_a_source_that_is_not_there_is_reported(replay, tmp_path, source, message):
    (tmp_path / "sim.toml").write_text(f'[design]\ntop = "top"\nsources = ["{source}"]\n')
    assert message in replay("compile", "sim.toml", "-o", "x.design", status=2).stderr


def test_every_way_of_naming_hdl_from_another_folder(tmp_path):
    files = {
        "rtl/top.sv": """`include "names.svh"
            module top #(parameter TEXT = "", FILE = "", parameter [63:0] BIG = 0, SIZED = 0, SUM = 0,
                         parameter LESS = 0) (input clk);
                reg [7:0] rom [0:0];
                initial $readmemh(FILE, rom);
                nested a(clk); listed b(clk); in_library c(clk); vendor d(clk);
                always @(posedge clk) $display("%0s %h %h %0d %0d %h %0d", TEXT, BIG, SIZED, SUM, LESS, rom[0], `TOTAL);
            endmodule""",
        "include/names.svh": "`ifndef OFF\n`define TOTAL (`FOUR + `ON)\n`endif\n",
        "rtl/a/b/nested.sv": "module nested(input clk); endmodule",
        "lists/all.f": "listed.v\n",
        "lists/listed.v": "module listed(input clk); endmodule",
        "cells/in_library.v": "module in_library(input clk); endmodule",
        "vendor/v.v": "module vendor(input clk); endmodule",
        "sw/rom.hex": "5a\n",
        "sim.toml": """\ufeff[design]\r
            top = "top"\r
            sources = ["rtl/**/*.sv", "rtl/top.sv", "${VENDOR}/*.v"]
            filelist = "lists/all.f"
            include_dirs = ["include"]
            library_dirs = ["cells"]
            defines = { FOUR = 4, ON = true, OFF = false }
            [design.parameters]
            TEXT = 'a "b" \\c; $x'
            FILE = "sw/rom.hex"
            BIG = 0x1_8000_0000
            SIZED = "64'hffff_0000_0000_0001"
            SUM = { expression = "2 + 3" }
            LESS = -7
            [[clock]]
            port = "clk"
        """,
    }
    folder = tmp_path / "my désign [1]"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, newline="")
    replay = Replay(tmp_path, {"VENDOR": str(folder / "vendor")})
    printed = replay("run", folder.relative_to(tmp_path) / "sim.toml", "--cycles", 1, "--backend", "interp").stdout
    assert printed == 'a "b" \\c; $x 0000000180000000 ffff000000000001 5 -7 5a 5\n'


def test_clocks_with_odd_periods_and_phases(replay, tmp_path):
    design = """`timescale 1ps / 1ps
        module top(input a, input [1:0] more);
            always @(posedge a) $display("%0d", $time);
            always @(posedge more[0]) $display("%0d", $time);
            always @(posedge more[1]) $display("%0d", $time);
        endmodule"""
    clocks = {
        "a": ('"7ns"', 0, 7000, 0),
        "more[0]": (3, '"0.25 ns"', 3000, 250),
        "more[1]": ('"0.01us"', 12, 10**4, 12000),
    }
    tables = "".join(f'[[clock]]\nport = "{port}"\nperiod = {c[0]}\nphase = {c[1]}\n' for port, c in clocks.items())
    printed = replay("run", write_config(tmp_path, design, clock=tables), "--cycles", 6, "--backend", "interp").stdout
    edges = sorted(time for *_, period, phase in clocks.values() for time in range(phase + period // 2, 42001, period))
    assert list(map(int, printed.split())) == edges


def test_a_design_without_a_clock_gets_new_inputs_in_each_cycle(replay, tmp_path):
    design = "module top(input [31:0] a, output [31:0] b); assign b = a + 1; endmodule"
    config = write_config(tmp_path, design, '[inputs]\na = "random"\n', clock="")
    replay("run", config, "--cycles", 3, "--backend", "interp", "-o", "run.ckpt")
    first, second = (replay.show("run.ckpt", cycle, "a", "b") for cycle in (2, 3))
    assert first["a"] != second["a"]
    assert second["b"] == (second["a"] + 1) % 2**32


def test_a_design_file_is_the_same_each_time(replay, tmp_path):
    write_config(tmp_path, DESIGN, UART + 'tx = "out"\ncycles_per_bit = 4\n')
    for name in ("a.design", "b.design"):
        replay("compile", "sim.toml", "-o", name)
    assert (tmp_path / "a.design").read_bytes() == (tmp_path / "b.design").read_bytes()
