// With no delay anywhere, a clock that a primitive divides has its edge before the nonblocking assignments.
primitive toggle(q, clk);
  output q; reg q; input clk;
  initial q = 0;
  table (01) : 0 : 1; (01) : 1 : 0; (?0) : ? : -; endtable
endprimitive
module top(input clk);
  reg [7:0] n = 0, seen = 0;
  wire half;
  toggle (half, clk);
  always @(posedge clk) n <= n + 1;
  always @(posedge half) seen <= n;
  always @(negedge clk) if (n > 0) $display("%0d %0d", n, seen);
endmodule
