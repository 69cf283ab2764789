// What a testbench assigns with `=` at an edge is not yet sampled at that edge. IEEE 1800, 16.5.1.
module sampling;
  reg clk = 0, a = 0, b = 0, off = 0;
  wire not_b = !b;
  always #5 clk = ~clk;
  initial begin
    @(posedge clk);
    @(posedge clk) a = 1;
    @(posedge clk) a = 0;
    #10 b = 1;
    #10 b = 0;
    #20 a = 1;
    #10 off = 1;
    a = 0;
    #22 $finish(0);
  end
  assert property (@(posedge clk) disable iff (off) !a) else $display("a at %0t", $time);
  assert property (@(posedge clk) not_b) else $display("b at %0t", $time);
  always @(posedge clk) if ($fell(a)) $display("a fell at %0t", $time);
  always @(posedge clk) if ($past(b)) $display("b before %0t", $time);
endmodule
