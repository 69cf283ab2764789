// A clock that passes through a latch has its edge before the nonblocking assignments on the first clock.
module tb;
  reg clk = 0, open = 1, gated;
  reg [3:0] n = 0, copy = 0;
  always #5 clk = ~clk;
  always @* if (open) gated = clk;
  always @(posedge clk) n <= n + 1;
  always @(posedge gated) copy <= n;
  always @(negedge clk) begin
    $display(n, copy);
    if (n == 4) $finish(0);
  end
endmodule
