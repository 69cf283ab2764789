// A released variable keeps the forced value until its block runs again. A continuous assignment takes over at once.
module tb;
  reg [3:0] a = 0, listed, implicit;
  logic [3:0] assigned;
  always @(a) listed = a + 1;
  always_comb implicit = a + 2;
  assign assigned = a + 3;
  initial begin
    #1 a = 1;
    force listed = 9;
    force implicit = 10;
    force assigned = 11;
    #1 release listed;
    release implicit;
    release assigned;
    #1 $display(listed, implicit, assigned);
    a = 2;
    #1 $display(listed, implicit, assigned);
  end
endmodule
