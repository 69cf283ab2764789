// `<=` in a combinational block or a latch takes effect with the other nonblocking assignments.
module tb;
  reg clk = 0, copy = 0, held = 0;
  reg [3:0] n = 0, seen = 0;
  reg [127:0] chain = 0;
  always #5 clk = ~clk;
  always @* copy <= clk;
  always @* if (clk) held <= n[0];
  always @(posedge clk) n <= n + 1;
  always @(posedge copy) seen <= n;
  always @(posedge clk) $display("%0t copy=%b seen=%0d", $time, copy, seen);
  always @* chain[0] <= clk;
  for (genvar i = 1; i < 128; i++) always @(chain[i-1]) chain[i] <= chain[i-1];
  initial begin
    repeat (4) @(posedge clk) #0 $display("held=%b", held);
    #1 $display("%h", chain);
    $finish(0);
  end
endmodule
