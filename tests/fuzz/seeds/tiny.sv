module top(input clk, output reg [3:0] count = 0);
  always @(posedge clk) count <= count + 1;
endmodule
