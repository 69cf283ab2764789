// A latch follows its data before the nonblocking assignments of the time step close it.
module tb;
  reg clk = 0, open = 1;
  reg [3:0] d = 0, q;
  always #5 clk = ~clk;
  always @(posedge clk) open <= ~open;
  always @* if (open) q = d + clk;
  always @(q) if ($time > 0) $strobe("%0t q=%0d", $time, q);
  initial begin
    #1 d = 2;
    repeat (4) #10 d = d + 3;
    #2 $finish(0);
  end
endmodule
