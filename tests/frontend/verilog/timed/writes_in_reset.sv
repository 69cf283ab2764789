// An asynchronous reset acts on its edge and on the clock, so what a testbench assigns meanwhile stays until then.
module tb;
  reg clk = 0, rst = 0;
  reg [3:0] q = 0, r = 0;
  always #5 clk = ~clk;
  always @(posedge clk or posedge rst) if (rst) q <= 1; else q <= q + 1;
  always @(posedge clk or posedge rst) if (rst) r <= 2; else r <= r + 1;
  initial begin
    #16 rst = 1;
    #1 q = 9;
    force r = 7;
    #1 release r;
    #1 $display(q, r);
    #10 $display(q, r);
    $finish(0);
  end
endmodule
