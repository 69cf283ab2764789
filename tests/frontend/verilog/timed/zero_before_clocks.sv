// A clock that turns after a computed delay of zero takes what has changed until then, and nothing that comes later.
module tb;
  reg clk = 0, late = 0, brief = 0, low = 1;
  reg [3:0] d = 0, early = 0, taken = 0, copy = 0, pulsed = 0, dipped = 0, fallen = 0;
  integer n = 0, half = 5;
  initial #99 half = 6;
  always #(half) clk = ~clk;
  always @(posedge clk) early <= d + 1;
  always @(posedge late) taken <= d;
  always @(posedge late) copy <= early;
  always @(posedge brief) pulsed <= pulsed + d;
  always @(posedge low) dipped <= d;
  always @(negedge low) fallen <= d;
  initial begin
    #5;
    repeat (5) begin
      brief = 1;
      low = 0;
      #(n) d = d + 1;
      brief = 0;
      late = 1;
      #(n) d = d + 1;
      low = 1;
      #(n) d = d + 1;
      #3 late = 0;
      $display(early, taken, copy, pulsed, dipped, fallen);
      #7;
    end
    $finish(0);
  end
endmodule
