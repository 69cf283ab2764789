// Drivers in several instances meet through inout ports.
module pad(inout wire io, input wire oe, o, output wire i); assign io = oe ? o : 1'bz; assign i = io; endmodule
module keeper(inout wire io); assign (weak0, weak1) io = 1'b1; endmodule
module top(input logic clk);
  logic e = 0; wire sda, scl, i, j; wand w; wire k;
  pad p(sda, e, 1'b0, i); keeper u(sda);
  pad q(scl, e, 1'b0, j); pullup (scl);
  pad r(w, e, 1'b0, k); pad s(w, 1'b1, 1'b1, );
  always @(posedge clk) begin e <= !e; $display("e=%b sda=%b scl=%b w=%b", e, i, j, k); end
endmodule
