"""A small design under its own testbench. Pass `i` of its loop lies within cycle `i`, and a cycle takes 10 ns."""

from pathlib import Path

SOURCE = """\
`timescale 1ns / 1ns
module unit (input clk, input [7:0] a, output [7:0] y, output ready, output reg [7:0] sum = 0);
  assign y = a + 8'd1;
  assign ready = a != 8'd200;
  always @(posedge clk) sum <= sum + a;
endmodule
module tb;
  typedef struct { string tag; int weight; } item_t;
  reg clk = 0;
  always #5 clk = ~clk;
  reg [7:0] a = 0, late = 0;
  wire [7:0] y, sum;
  wire ready;
  unit dut (clk, a, y, ready, sum);
  int limit, served = 0, woken = 0;
  bit go = 0;
  real level = 0;
  string name = "start";
  int recent[$];
  int counts[string];
  item_t item;
  event tenth;
  task automatic remember;
    automatic logic [7:0] seen = y;
    #50 late = seen;
  endtask
  initial begin
    if (!$value$plusargs("limit=%d", limit)) limit = 3;
    for (int i = 0; i < 40; i++) begin
      #2 a = i;
      #1 recent.push_back(i * i);
      if (recent.size() > limit) void'(recent.pop_front());
      level = level + 0.25;
      name = $sformatf("pass %0d", i);
      counts[i % 2 ? "odd" : "even"] += 1;
      item.tag = "tag";
      item.weight = -i;
      if (i == 10) ->tenth;
      if (i == 30) $display("thirty");
      #7;
    end
    $finish;
  end
  initial #395 go = 0;
  initial #204 remember();
  initial begin
    #124;
    if (!ready) #30;
    #40;
    served = 1;
  end
  initial begin
    wait (go);
    woken += 1;
  end
  initial begin
    wait (sum == 8'd255 && ready);
    woken += 2;
  end
endmodule
"""


def write(folder: Path, old: str = "", new: str = "") -> Path:
    assert not old or SOURCE.count(old) == 1
    folder.mkdir(exist_ok=True)
    (folder / "tb.sv").write_text(SOURCE.replace(old, new))
    return folder / "tb.sv"


def line(part: str) -> str:
    return f"tb.sv:{SOURCE[: SOURCE.index(part)].count('\n') + 1}"
