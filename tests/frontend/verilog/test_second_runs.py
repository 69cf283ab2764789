"""A block that wakes twice in a time step, with delays of zero between, gives what Icarus gives or ends the run."""

import pytest
from harness.program import run

BENCH = """module tb;
  reg clk = 0, other = 0, rst = 0, set = 0, en = 1, open = 1; reg [3:0] d = 1, q = 7, ram[0:63]; int n;
  reg passes; always @* if (!clk) passes = open; wire gate = clk & passes, we = set & open; wire [3:0] at = d & 3;
  {block}
  initial {{ram[1], ram[2]}} = 0;
  initial begin
    n = $test$plusargs("x");
    #5 {steps}
    #5 $display("%0d %0d %0d", q, ram[1], ram[2]); $finish(0);
  end
endmodule
"""
TWICE = "clk = 1; #(n) clk = 0; d = 2; en = 0; #(n) clk = 1;"
ENABLED = "always @(posedge clk) if (en) q <= d;"
RESET = "always @(posedge clk or posedge rst) if (rst) q <= 0; else if (!en) q <= d;"
SET = "always @(posedge clk or posedge rst or posedge set) if (rst) q <= 0; else if (set) q <= 9; else if (en) q <= d;"
LATCH = "always @(we or d) if (we) q <= d;"
LATCHES = "reg [3:0] m[0:15]; always @(we or at or en) if (we) m[at] <= 2 + en; always @(posedge clk) q <= m[1];"
EITHER = "always @(posedge clk or posedge other) if (en) q <= d;"

LOST = {
    "enable": (ENABLED, TWICE),
    "loop": (ENABLED, "repeat (3) begin #(n) clk = !clk; en = d == 1; d++; end"),
    "fall": ("always @(negedge clk) if (en) q <= d;", "clk = 1; #1 clk = 0; #(n) clk = 1; en = 0; #(n) clk = 0;"),
    "blocking": ("always @(posedge clk) q = q + 1;", TWICE),
    "memory": ("always @(posedge clk) ram[d] <= 5;", TWICE),
    "gate": ("always @(posedge gate) q <= d;", "clk = 1; #(n) clk = 0; d = 2; open = 0; #(n) clk = 1;"),
    "reset first": (RESET, "rst = 1; #(n) rst = 0; #(n) clk = 1;"),
    "two clocks": (EITHER, "clk = 1; #(n) en = 0; other = 1;"),
    "two blocks": (ENABLED + " always @(posedge other) if (en) q <= 3;", "clk = 1; #(n) en = 0; other = 1;"),
    "two words": (LATCHES, "set = 1; #(n) d = 2; #1 clk = 1;"),
    "dip": (EITHER, "other = 1; #1 d = 2; other = 0; #(n) other = 1;"),
}
KEPT = {
    "overwritten": ("always @(posedge clk) q <= q + d;", TWICE),
    "printed": ('always @(posedge clk) $display("%0d", d);', TWICE),
    "once": (ENABLED, "clk = 1; #1 d = 2; #(n) clk = 0; #(n) clk = 1; #(n) clk = 0; d = 3;"),
    "two rounds": (ENABLED, "#(n) clk = 1; @(q) #(n) clk = 0; d = 2; #(n) clk = 1;"),
    "reset last": (RESET, "en = 0; clk = 1; #(n) rst = 1; #(n) rst = 0; #(n) rst = 1;"),
    "reset stays": (RESET, "en = 0; rst = 1; #(n) clk = 1;"),
    "set last": (SET, "clk = 1; #(n) set = 1;"),
    "set stays": (SET, "set = 1; #(n) clk = 1;"),
    "brief set": (SET, "set = 1; #(n) set = 0;"),
    "brief latch": (LATCH, "set = 1; #(n) d = 2; #(n) set = 0; #(n) d = 3;"),
    "brief word": (LATCHES, "set = 1; #(n) en = 0; #(n) set = 0; #(n) d = 2; #1 clk = 1;"),
    "next word": (LATCHES, "d = 2; set = 1; #1 set = 0; #(n) d = 1; #(n) set = 1; #1 clk = 1;"),
    "brief clock": (EITHER, "other = 1; #(n) other = 0; d = 2;"),
}


def icarus(tmp_path, source):
    (tmp_path / "tb.sv").write_text(source)
    run("iverilog", "-g2012", "tb.sv", cwd=tmp_path)
    return run("vvp", "-n", "a.out", cwd=tmp_path).stdout


@pytest.mark.parametrize("case", LOST)
def test_a_run_that_would_be_lost_ends_the_instance_and_the_way_out_works(replay, tmp_path, case):
    source = BENCH.format(block=LOST[case][0], steps=LOST[case][1])
    (tmp_path / "tb.sv").write_text(source)
    for backend in ("interp", "cpu"):
        failed = replay("run", "tb.sv", "--backend", backend, status=1)
        assert failed.stdout == ""
        assert "wakes twice" in failed.stderr
        assert "tb.sv:4" in failed.stderr
    expected = icarus(tmp_path, source.replace("#(n)", "if (n == 0) #0; else #(n);"))
    assert replay("run", "tb.sv", "--backend", "interp").stdout == expected


@pytest.mark.parametrize("case", KEPT)
def test_where_one_run_is_enough_the_values_are_those_of_icarus(replay, tmp_path, case):
    expected = icarus(tmp_path, BENCH.format(block=KEPT[case][0], steps=KEPT[case][1]))
    for backend in ("interp", "cpu"):
        assert replay("run", "tb.sv", "--backend", backend).stdout == expected
