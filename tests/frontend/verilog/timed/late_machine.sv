// Only linking finds that these blocks need the machine, so their past must be kept in its way.
module top;
  bit clk;
  int n, seen[int], limit = 1;
  always #5 clk = !clk;
  always @(posedge clk) n <= n + 1;
  assert property (@(posedge clk) n < 2 |=> n == 1) else seen[n] = 1;
  always @(posedge clk) while (limit < $past(n)) limit = limit * 2;
  initial #61 begin
    $display("%0d %0d", seen.size(), limit);
    $finish(0);
  end
endmodule
