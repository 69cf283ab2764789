// The output of a primitive changes before the nonblocking assignments, and after all flops have read their data.
primitive dff(q, d, clk);
  output q; reg q; input d, clk;
  initial q = 0;
  table 0 r : ? : 0; 1 r : ? : 1; ? (?0) : ? : -; * ? : ? : -; endtable
endprimitive
module tb;
  reg clk = 0, late = 0;
  reg [3:0] n = 0, copy = 0;
  reg after = 0;
  wire [3:0] ripple, shift;
  wire half, seen;
  always #5 clk = ~clk;
  always @(posedge clk) n <= n + 1;

  dff (half, !half, clk);
  always @(posedge half) copy <= n;

  dff (ripple[0], !ripple[0], clk);
  for (genvar i = 1; i < 4; i++) dff (ripple[i], ripple[i] ^ 1'b1, ripple[i-1]);
  always @(posedge clk) late <= !late;
  initial #1 forever @(late) $display("%0t ripple=%b", $time, ripple);

  dff (shift[0], n[1], clk), (shift[1], shift[0], clk), (shift[2], shift[1], clk), (shift[3], shift[2], clk);
  always @(posedge clk) after <= shift[1];
  dff (seen, n[2], clk);
  initial forever @(posedge seen) #0 $display("%0t n=%0d", $time, n);
  initial begin
    repeat (20) #10 $display("%0t copy=%0d shift=%b after=%b", $time, copy, shift, after);
    $finish(0);
  end
  reg [3:0] woken = 0;
  initial #1 forever @(shift[1]) woken = n;
  initial #2 forever #10 $display("woken=%0d", woken);
endmodule
