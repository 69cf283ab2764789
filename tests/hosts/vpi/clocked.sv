// A wrapper with a clock of its own, a memory of 16 MiB, and an end.
`timescale 1ns / 1ns
module top;
  reg clk = 0;
  always #7 clk = !clk;
  reg [21:0] address = 0;
  reg [31:0] count = 0;
  reg [31:0] ram[0:(1<<22)-1];
  wire [31:0] data = ram[address];
  reg stops = 0;
  always @(posedge clk) count <= count + 1;
  always @(posedge clk) ram[count[21:0]+1000] <= count;
  always @(posedge clk) if (stops) $finish;
endmodule
