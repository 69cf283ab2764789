// A pass action also runs for an attempt that succeeds vacuously. IEEE 1800, 16.14.1.
module vacuous;
  reg clk = 0;
  reg [3:0] count = 0;
  int passes = 0;
  always #5 clk = ~clk;
  always @(posedge clk) count <= count + 1;
  assert property (@(posedge clk) count == 2 |-> count[1]) passes++;
  initial #62 begin
    $display("%0d", passes);
    $finish(0);
  end
endmodule
