// A computed delay of zero that follows another delay, which ends at an edge, is over after the flops have run.
module tb;
  reg clk = 0, rst = 0, en = 1, open = 1, set = 0, clear = 0;
  reg [3:0] d = 0, q = 0, held, behind = 0, reset = 0, kept = 0, gated = 0, word = 0, ticks = 0, both = 0, preset = 0;
  reg [3:0] table_[0:3], written[0:3];
  reg passes;
  wire [3:0] sum = d + 1;
  wire gate = clk & passes;
  integer n = 0;
  always #5 clk = ~clk;
  always @* if (open) held = sum;
  always @* if (!clk) passes = en;
  always @(posedge clk) q <= sum;
  always @(posedge clk) behind <= held;
  always @(posedge gate) gated <= d;
  always @(posedge clk) word <= table_[1];
  always @(posedge clk) written[2] <= d;
  always @(posedge clk) ticks = ticks + 1;
  always @(posedge clk) if (!en) both <= both + 1;
  always @(posedge clk or posedge rst)
    if (rst) reset <= 0;
    else begin
      reset <= d + 2;
      kept <= d + 3;
    end
  always @(posedge clk or posedge set or posedge clear)
    if (clear) preset <= 0;
    else if (set) preset <= 15;
    else preset <= d;
  always @(posedge clk) $display("edge ", d);
  always @(negedge clk) $display(q, behind, gated, word, written[2], reset, kept, both, preset);
  initial begin
    table_[1] = 0;
    #5;
    repeat (12) begin
      #(n) d = d + 1;
      $display("after ", q, ticks);
      table_[1] = d + 4;
      en = d[1];
      open = d != 6;
      rst = d == 3 || d == 4;
      set = d == 8;
      if (d == 5) both = 9;
      // A reset that takes no time.
      if (d == 10) begin
        rst = 1;
        #(n) rst = 0;
      end
      #10;
    end
    $finish(0);
  end
endmodule
