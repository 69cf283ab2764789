// A thread that a clocked block wakes with `=` runs before the nonblocking assignments of that edge.
module tb;
  reg clk = 0;
  reg [3:0] early = 0, late = 0;
  always #5 clk = ~clk;
  always @(posedge clk) early = early + 1;
  always @(posedge clk) late <= late + 1;
  initial begin
    repeat (2) @(early) $display(early, late);
    wait (early == 4) $display(early, late);
    #1 $finish(0);
  end
endmodule
