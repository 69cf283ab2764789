// Wired nets leave out the drivers that are off.
module top(input logic clk);
  logic e = 0, one = 1; always @(posedge clk) one <= one | e;
  wand a, b, c, d; wor o;
  assign a = e ? 1'b0 : 1'bz; assign a = 1'b1;
  assign b = e ? 1'b0 : 1'bz; assign b = one;
  assign c = !e;              assign c = 1'b1;
  assign d = e ? 1'b0 : 1'bz; assign d = one ? 1'b1 : 1'bz;
  assign o = e ? 1'b1 : 1'bz; assign o = 1'b0;
  always @(posedge clk) begin e <= !e; $display("e=%b a=%b b=%b c=%b d=%b o=%b", e, a, b, c, d, o); end
endmodule
