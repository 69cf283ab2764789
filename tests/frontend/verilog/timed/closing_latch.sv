// A latch takes what `=` assigns at the edge at which `<=` closes it.
module tb;
  reg clk = 0, open = 0;
  reg [3:0] count = 0, held = 0;
  always #5 clk = ~clk;
  always @(posedge clk) begin
    count = count + 1;
    open <= !open;
  end
  always @* if (open) held = count;
  initial begin
    repeat (4) #10 $display(count, held);
    $finish(0);
  end
endmodule
