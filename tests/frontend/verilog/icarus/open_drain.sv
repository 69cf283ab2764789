// Drivers with the strength highz1.
module top(input logic clk);
  logic x = 0; wire sda; wire w;
  pullup (sda);
  assign (strong0, highz1) sda = x;
  assign (strong0, highz1) sda = 1'b1;
  bufif1 (weak0, weak1) k(w, 1'b1, 1'b1); bufif1 s(w, 1'b0, x);
  always @(posedge clk) begin x <= !x; $display("x=%b sda=%b w=%b", x, sda, w); end
endmodule
