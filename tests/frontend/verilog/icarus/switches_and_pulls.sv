// Switches and three-state gates against pulls.
module top(input logic clk);
  logic e = 0; supply0 g; wire a, b, c, d;
  pullup (a); nmos (a, g, e);
  pullup (b); nmos (b, 1'b0, e);
  pullup (c); bufif1 (c, 1'b0, e);
  pullup (d); bufif1 (d, g, e);
  always @(posedge clk) begin e <= !e; $display("e=%b a=%b b=%b c=%b d=%b", e, a, b, c, d); end
endmodule
