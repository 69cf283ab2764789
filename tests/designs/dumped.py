"""A design with all that makes dumps awkward, and testbenches for it. After the reset, `count` is the cycle."""

from pathlib import Path

from harness.program import run

CYCLES = 200
SOURCE = r"""module stage(input clk, input [7:0] in, output reg [7:0] out);
  always @(posedge clk) out <= in + 8'd1;
endmodule

module core #(parameter BAD_STEP = -1, BAD_UP = -1, BAD_MEM = -1, BAD_OUT = -1, BAD_IDLE = -1, BAD_LOW = -1,
    BAD_GRID = -1) (
    input clk, input rst_n, input [7:0] data, output [15:0] total, output reg busy, output [7:0] piped);
  reg [15:0] count, sum;
  reg [1:0] state;
  reg [1:12] up;
  reg [69:0] wide;
  reg [7:0] \odd.name[1] , late, never_set;
  reg [7:0] mem [4:11];
  reg [7:0] grid [0:1][0:2];
  reg flags [0:1][1:4];
  reg was_idle;
  wire gated = clk & count[0];
  wire [15:0] step = {8'd0, data} ^ (count == BAD_STEP ? 16'h30 : 16'h0);
  wire unused = count == BAD_IDLE;
  assign total = count == BAD_OUT ? 16'd1 : count >= 150 ? sum : 16'd0;
  for (genvar i = 0; i < 1; i++) begin : lanes
    stage unit(.clk(clk), .in(data), .out(piped));
  end
  always @* case (state)
    2'd0: busy = 0;
    default: busy = 1;
  endcase
  always @(posedge clk or negedge rst_n)
    if (!rst_n) count <= 4;
    else count <= count + 1;
  always @(posedge clk) begin
    if (state == 0) was_idle <= 1;
    else was_idle <= 0;
    state <= rst_n ? state + data[1:0] : 2'd0;
    sum <= rst_n ? sum + step : 16'd0;
    up <= count[11:0] ^ (count == BAD_UP ? 12'h801 : 12'h0);
    wide <= rst_n ? wide * 70'd12345 + data : 70'd1;
    \odd.name[1] <= data ^ 8'h55;
    if (rst_n) mem[4'd4 + count[2:0]] <= data ^ (count == BAD_MEM ? 8'h4 : 8'h0);
    if (rst_n) grid[count[0]][count % 3] <= data ^ 8'(count == BAD_GRID);
    if (rst_n) flags[count[0]][3'd1 + count[2:1]] <= data[2];
    if (count == 16'hffff) never_set <= 0;
  end
  always @(negedge clk) late <= count[7:0] ^ (count == BAD_LOW ? 8'h1 : 8'h0);
endmodule
"""
MOMENTS = ("on_fall", "before_rise", "with_rise", "on_rise", "after_rise")


def data(cycle):
    return (cycle * 37 + 11) % 256


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.splitlines(), 1) if text in line)


def icarus(
    file: Path,
    *,
    moment="on_fall",
    half=5,
    delay=0,
    timescale="1ns/1ns",
    longer_reset=0,
    starts_high=False,
    cycles=CYCLES,
    dump="$dumpvars(0, tb);",
    extra="",
    **parameters,
):
    """Writes a dump. `moment` is where in a period the testbench sets the inputs."""
    at = dict.fromkeys(MOMENTS, "")
    cycle, assign = ("n + 1" if moment in ("on_rise", "after_rise") else "n"), "<=" if moment == "on_rise" else "="
    at[moment] = f"rst_n {assign} {cycle} >= 4; data {assign} ({cycle}) * 37 + 11;"
    overrides = ", ".join(f".{name}({value})" for name, value in parameters.items())
    bench = file.with_suffix(".sv")
    bench.write_text(f"""`timescale {timescale}
module tb;
  reg clk = {int(starts_high)}, rst_n = 0;
  reg [7:0] data = {data(0)};
  core #({overrides}) dut(.clk(clk), .rst_n(rst_n), .data(data));
  initial begin $dumpfile("{file.name}"); {dump} end
  initial begin
    #{delay} clk = 0;
    for (integer n = {-longer_reset}; n < {cycles}; n++) begin
      {at["on_fall"]} #{half - 1} {at["before_rise"]} #1 {at["with_rise"]} #0 #0
      clk = 1; {at["on_rise"]} #1 {at["after_rise"]} #{half - 1} clk = 0;
    end
    #1 $finish;
  end
  {extra}
endmodule
{SOURCE}""")
    run("iverilog", "-g2012", "-s", "tb", "-o", file.with_suffix(".vvp"), bench)
    run("vvp", "-n", file.with_suffix(".vvp"), cwd=file.parent)
    return file
