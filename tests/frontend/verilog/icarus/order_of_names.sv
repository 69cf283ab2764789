// A name means the outer declaration until an inner one has come. A foreach with no variable does nothing.
localparam DEPTH = 1;
module top(input clk);
  localparam EARLIER = DEPTH;
  localparam DEPTH = 2;
  int visits = 0, list [4];
  initial begin foreach (list[]) visits++; $display("%0d %0d %0d", EARLIER, DEPTH, visits); end
endmodule
