// A generated reset that starts high has not been low before that.
module tb;
  reg clk = 0, reset_n;
  reg [3:0] q = 5;
  initial begin
    reset_n = 1;
    forever #10 reset_n <= ~reset_n;
  end
  always @(posedge clk or negedge reset_n) if (!reset_n) q <= 9; else q <= q + 1;
  initial begin
    #1 $display(q);
    #1 clk = 1;
    repeat (2) #7 $display(q);
    $finish(0);
  end
endmodule
