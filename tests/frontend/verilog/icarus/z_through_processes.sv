// A z passes through always blocks, assignments and ports, and can be tested for.
module od(input low, inout pin); assign pin = low ? 1'b0 : 1'bz; endmodule
module odreg(input low, output reg pin = 1'bz); always @* if (low) pin = 1'b0; else pin = 1'bz; endmodule
module top(input clk);
  reg [1:0] n = 0;
  wire a; pullup(a); od    ua(n[0], a);
  wire c; pullup(c); odreg uc(n[0], c);                              // z from an always block
  wire e = n[0] ? 1'b0 : 1'bz;
  wire g; assign g = e; pullup(g);                                   // z through an assign
  wire f = (e === 1'bz) ? 1'b1 : e;                                  // a test for z
  always @(posedge clk) begin n <= n + 1; $display("low=%b a=%b c=%b g=%b f=%b", n[0], a, c, g, f); end
endmodule
