module top(input clk);
  reg [7:0] t = 0;
  reg [3:0] written[2], fixed[2];
  initial begin
    written[0] = 0;
    written[1] = 0;
    fixed[0] = 4'b01zz;
    fixed[1] = 4'bzz00;
  end
  tri1 [3:0] a = written[0], b = fixed[t[0]];
  always @(posedge clk) begin
    t <= t + 1;
    written[t[0]] <= t[1] ? 4'bz : t[3:0];
    $display("%b %b", a, b);
  end
endmodule
