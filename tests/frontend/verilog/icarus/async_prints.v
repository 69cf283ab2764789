// A process with a reset also runs on the reset's edge, and on each clock while the reset lasts.
module top(input clk);
  reg [5:0] t = 0;
  reg rst = 0;
  always @(negedge clk) begin t <= t + 1; rst <= t == 3 || t == 4; end
  always @(posedge clk or posedge rst)
    if (rst) $display("reset at %0d", t); else if (t < 9) $display("run at %0d", t);
endmodule
