// A flop takes an edge of its gated clock that a `#0` ends at once.
module tb;
  reg clk = 0, open = 1;
  reg [3:0] count = 0;
  wire gated = clk & open;
  always #5 clk = ~clk;
  always @(posedge gated) count <= count + 1;
  initial begin
    repeat (3) begin
      @(posedge clk) #0 open = 0;
      #7 open = 1;
      $display(count);
    end
    $finish(0);
  end
endmodule
