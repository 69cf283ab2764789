// All state has an initial value, so that Icarus Verilog shows no x.
`timescale 1ns / 1ps
package shapes;
  parameter int SIDES = 7;
endpackage

module stage #(parameter int STEP = 1) (input clk, input [7:0] d, output reg [7:0] q = 0);
  wire [7:0] next = d + STEP;
  always @(posedge clk) q <= next;
endmodule

module top #(parameter WIDTH = 8, parameter real GAIN = 2.5, parameter NAME = "abc", parameter signed [7:0] BIAS = -3) (
    input clk, rst_n, enable, drive,
    input [WIDTH-1:0] a, b,
    input [99:0] wide,
    input [3:0] address,
    output [WIDTH:0] sum,
    output reg [7:0] count = 0,
    output reg [99:0] wide_q = 0,
    output [7:0] word, piped,
    output odd,
    inout [3:0] bus,
    inout pulled
);
  assign sum = a + b;
  always @(posedge clk or negedge rst_n) if (!rst_n) count <= 0; else if (enable) count <= count + 1;
  always @(posedge clk) wide_q <= wide ^ {wide_q[98:0], 1'b0};
  assign odd = count[0];
  assign bus = drive ? count[3:0] : 4'bz;
  pullup (pulled);
  assign pulled = drive ? 1'b0 : 1'bz;

  reg [7:0] mixed = 0;
  always @* mixed = a ^ count;
  reg [7:0] blocking = 0;
  always @(posedge clk) blocking = blocking + mixed;

  reg half = 0;
  reg [7:0] slow = 0;
  always @(posedge clk) half <= !half;
  always @(posedge half) slow <= slow + b;

  reg [7:0] memory[0:15];
  reg [7:0] reversed[7:4];
  initial for (int i = 0; i < 16; i++) memory[i] = 3 * i;
  initial for (int i = 4; i < 8; i++) reversed[i] = i;
  always @(posedge clk) if (enable) memory[address] <= a;
  assign word = memory[address] + reversed[{2'b01, address[1:0]}];

  wire [7:0] taps[0:2];
  assign taps[0] = a;
  for (genvar i = 0; i < 2; i++) begin : lanes
    localparam int TWICE = 2 * i;
    stage #(.STEP(i + 1)) one (.clk, .d(taps[i]), .q(taps[i+1]));
  end
  assign piped = taps[2];

  reg [7:0] late = 0;
  always @(posedge clk) late <= #2 a;
  wire [7:0] loose;
  wire [7:0] from_loose = loose + 1;

  real level = 0.5;
  real scaled = 0;
  always @(posedge clk) scaled <= level * GAIN;
  integer number = -5;
  int negated;
  always @(posedge clk) negated <= -number + shapes::SIDES;
  typedef struct packed {logic [2:0] high; logic [4:0] low;} pair_t;
  pair_t pair = 0;
  wire [4:0] pair_low = pair.low;
  reg [0:7] rising = 8'h81;
  wire first = rising[0];
  reg [3:0] \odd.name[1] = 9;
  wire [3:0] from_odd = \odd.name[1] ;

  always @(posedge clk) if (a == 8'hEE && b == 8'hEE) $display("seen: the design prints at %0t", $time);
endmodule
