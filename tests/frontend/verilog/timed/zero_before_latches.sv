// A latch or a RAM that is written with `<=` keeps what it was given, though it closes after a computed delay of zero.
module tb;
  reg clk = 0, open = 0, live = 1, set = 0, clear = 0;
  reg [3:0] a = 0;
  reg [7:0] d = 0, q = 0, preset = 0, ram[0:15];
  reg [15:0] noise = 1;
  integer n = 0, half = 5;
  wire we = open & live;
  wire [3:0] at = a + 1;
  always #(half) clk = ~clk;
  always @(we or d) if (we) q <= d;
  always @(we or at or d) if (we) ram[at] <= d;
  always @(posedge clk or posedge set or posedge clear)
    if (clear) preset <= 0;
    else if (set) preset <= 99;
    else preset <= preset + 1;
  initial for (int i = 0; i < 16; i++) ram[i] = i;
  initial begin
    #1;
    repeat (40) begin
      noise = noise * 16'd25173 + 16'd13849;
      a = noise[15:12];
      set = noise[9];
      #(n) open = noise[11];
      set = 0;
      #(n) d = noise[10:3];
      #(n) open = 0;
      #(n) {a, d} = ~{a, d};
      #2 $display(q, preset, ram[at], ram[~at]);
      #8;
    end
    for (int i = 0; i < 16; i++) $display(ram[i]);
    {live, half} = 6;
    $finish(0);
  end
endmodule
