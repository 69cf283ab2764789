// With no delay anywhere, a strobe still comes after all rounds.
module top(input clk);
  reg [7:0] n = 0, slow = 0, slower = 0;
  reg half = 0, quarter = 0;
  always @(posedge clk) begin n <= n + 1; half <= !half; end
  always @(posedge half) begin slow <= slow + 1; quarter <= !quarter; end
  always @(posedge quarter) slower <= slower + 1;
  always @(posedge clk) $strobe("%0d %0d %0d", n, slow, slower);
endmodule
