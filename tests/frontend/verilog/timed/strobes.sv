// A strobe follows each of its block's events, and shows the end of the time step.
module tb;
  reg clk = 0, other = 1, half = 0, quarter = 0;
  always #5 clk = ~clk;
  always @(posedge clk) half <= ~half;
  always @(posedge half) quarter <= ~quarter;
  always @(negedge other or posedge clk) $strobe("%0t %b %b", $time, half, quarter);
  initial begin
    #12 other = 0;
    #30 $finish(0);
  end
endmodule
