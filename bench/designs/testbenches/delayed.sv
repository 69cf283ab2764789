// Flops with `#1`, which the test looks at too soon for that delay to be left out.
module stage(input clk, input [15:0] d, output reg [15:0] q = 0);
  always @(posedge clk) q <= #1 q + (d ^ d >> 3);
endmodule

module delayed;
  localparam STAGES = 100;
  reg clk = 0;
  reg [15:0] sum = 0;
  integer turns;
  wire [15:0] link[STAGES + 1];

  always #5 clk = !clk;
  assign link[0] = 16'hace1;
  for (genvar i = 0; i < STAGES; i++) stage stage(clk, link[i], link[i + 1]);
  always @(link[STAGES]) if ($time > 0) sum = sum + link[STAGES] + $time;

  initial begin
    if (!$value$plusargs("turns=%d", turns)) $fatal(1, "how long?");
    #(turns * 1000) $display("%0d %0d", sum, link[STAGES]);
    $finish(0);
  end
endmodule
