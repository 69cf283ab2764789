// An assignment does not pass on the strength of a supply net.
module top(input logic clk);
  logic oe = 0; supply0 gnd; tri1 sda;
  assign sda = oe ? gnd : 1'bz;
  always @(posedge clk) begin oe <= !oe; $display("oe=%b sda=%b", oe, sda); end
endmodule
