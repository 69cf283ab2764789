// A reset acts at once even on bits that the clock would give the same constant.
module top(input clk);
  reg [7:0] t = 0, q = 8'hff;
  reg reset = 0;
  wire slow = t[4];
  always @(posedge slow or posedge reset)
    if (reset) q <= 8'h05;
    else q <= {4'h0, q[3:0] + 4'h1};
  always @(posedge clk) begin
    t <= t + 1;
    reset <= t == 3;
    $display("%h", q);
  end
endmodule
