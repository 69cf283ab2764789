// Weak and pull strengths, and tri0.
module top(input logic clk);
  logic en = 0; wire a, b, c; tri0 d; 
  assign (weak0, weak1) a = 1'b1;  assign a = en ? 1'b0 : 1'bz;
  assign (pull0, pull1) b = 1'b1;  assign b = en ? 1'b0 : 1'bz;
  pullup (c); assign c = en ? 1'b0 : 1'bz;
  assign d = en ? 1'b1 : 1'bz;
  always @(posedge clk) begin en <= !en; $display("en=%b a=%b b=%b c=%b d=%b", en, a, b, c, d); end
endmodule
