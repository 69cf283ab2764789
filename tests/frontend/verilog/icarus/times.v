`timescale 100ns/1ps
module coarse(input clk, input [5:0] t);
  always @(negedge clk) if (t % 7 == 1) $display("coarse %0d %t %0t %0.3f", $time, $time, $realtime, $realtime);
endmodule

`timescale 1ns/1ns
module top(input clk);
  reg [5:0] t = 0;
  reg [63:0] before_now = 0;
  coarse c(clk, t);
  initial $display("at %0t", $time);
  always @(posedge clk) begin
    t <= t + 1;
    before_now <= $time;
    if (t < 4) $display($time, " %t [%8t] %d %0d", $time, $time, $stime, $time - before_now);
    if (t < 4) $strobe("after the edge %0d", t);
  end
endmodule
