`timescale 1ns / 100ps
module top;
  reg clk = 0;
  reg [7:0] a = 1, b = 0, c = 0, d = 0, e = 0;
  reg [7:0] words[0:3];
  integer n = 3, i = 1;
  real r = 1.26;
  time long = 40;
  always #5 clk = !clk;
  initial begin
    words[1] = 0;
    words[2] = 0;
    #0.04 $display("%t rounded down", $realtime);
    #0.05 $display("%t rounded up", $realtime);
    #r $display("%t real", $realtime);
    #n $display("%t integer", $realtime);
    #(1:2:3) $display("%t typical", $realtime);
    #1500ps $display("%t literal", $realtime);
    b <= #4 a;
    c <= @(negedge clk) a + 1;
    d <= repeat (n) @(posedge clk) a + 2;
    words[i] <= @(posedge clk) 9;
    e <= repeat (-1) @(posedge clk) 7;
    i = 2;
    a = 50;
    #long $display("%t words %0d %0d", $realtime, words[1], words[2]);
    a = repeat (2) @(negedge clk) a + 1;
    repeat (n) @(posedge clk);
    n = -2;
    repeat (n) @(posedge clk);
    $display("%t a=%0d", $realtime, a);
    #1 $finish(0);
  end
  initial begin
    #4294967312 $display("not reached");
  end
  initial #1 forever @(b) $display("%t b=%0d", $realtime, b);
  initial #1 forever @(c) $display("%t c=%0d", $realtime, c);
  initial #1 forever @(d) $display("%t d=%0d", $realtime, d);
  initial #1 forever @(e) $display("%t e=%0d", $realtime, e);
endmodule
