// With no delay anywhere, a clock that comes through `<=` still has its edge after the flops of the first have changed.
module top(input clk);
  reg [7:0] n = 0, seen = 0;
  reg copy = 0;
  always @* copy <= clk;
  always @(posedge clk) n <= n + 1;
  always @(posedge copy) seen <= n;
  always @(negedge clk) if (n > 0) $display("%0d %0d", n, seen);
endmodule
