// A flop takes an edge that a `#0` ends at once, through a gate or not.
module tb;
  reg clk = 0, open = 1, own = 0;
  reg [3:0] count = 0, pulses = 0;
  wire gated = clk & open;
  always #5 clk = ~clk;
  always @(posedge gated) count <= count + 1;
  always @(posedge own) pulses <= pulses + 1;
  initial repeat (2) begin
    #3 own = 1;
    #0 own = 0;
  end
  initial begin
    repeat (3) begin
      @(posedge clk) #0 open = 0;
      #7 open = 1;
      $display(count, pulses);
    end
    $finish(0);
  end
endmodule
