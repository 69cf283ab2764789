`timescale 1ns / 1ps
module stage (
    input clk,
    input rst_n,
    input [7:0] d,
    output logic [7:0] q
);
  initial $display("%m starts %h", "r\r\\r");
  always @(posedge clk or negedge rst_n) q <= #1 !rst_n ? 8'h5a : q + d;
endmodule

module ports #(
    parameter int STEP = 1
) (
    input clk,
    input slow,
    input rst_n,
    input enable,
    input [99:0] wide,
    input [39:0] quad,
    input [11:4] switch,
    input [8:0] row[3],
    input real gain,
    input \a.b ,
    inout [3:0] bus,
    output [99:0] turned,
    output logic [39:0] sum,
    output [7:0] q,
    output logic [15:0] counts[1:0],
    output logic [7:0] halves
);
  logic open, half = 0;
  int limit = 5;
  always_latch if (!clk) open = enable;
  wire gated = clk & open;

  stage first (
      .clk(gated),
      .rst_n,
      .d(switch),
      .q
  );
  assign turned = {wide[0], wide[99:1]} ^ 100'(\a.b );
  assign bus = enable ? q[3:0] : 'z;
  always @(posedge clk) begin
    sum <= sum + quad + 40'(row[0]) + 40'(row[2]) * `FACTOR;
    counts[0] <= counts[0] + 16'(STEP);
    half <= !half;
    if (counts[0] % 12 == 3) $display("%0t: %m has %h at %0d", $time, sum, $time);
    if (counts[0] == 9) $warning("nine is %b", counts[0][3:0]);
    if (counts[0] == 12) $info;
    if (counts[0] == 16'(limit)) $finish;
  end
  always @(negedge slow) counts[1] <= counts[1] + 16'($rtoi(gain));
  always @(posedge half) halves <= halves + 1;

  initial if ($value$plusargs("limit=%d", limit)) $display("limit %0d", limit);
`ifdef VERILATOR
  final $display("final %0d", counts[0]);
`endif
endmodule
