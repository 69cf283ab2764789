// Writes outside a vector or an array change nothing, whatever the index's width and sign.
module top(input clk);
  reg [7:0] t = 0;
  wire signed [2:0] narrow = t[2:0];
  wire signed [7:0] around = t[4:0] - 8'd12;
  wire [39:0] huge = {t[3], 36'd0, t[2:0]};
  reg [7:0] up [0:7], down [10:3], negative [-3:2], by_huge [0:7], grid [0:2][3:1];
  reg [11:2] bits = 0;
  reg [0:9] ascending = 0;
  reg [15:0] parts = 0;
  reg [3:0][3:0] nibbles = 0;
  initial for (int i = 0; i < 8; i++) begin
    up[i] = i; down[i + 3] = i; by_huge[i] = i;
    if (i < 6) negative[i - 3] = i;
    if (i < 3) for (int j = 1; j < 4; j++) grid[i][j] = i * 4 + j;
  end
  always @(posedge clk) begin
    t <= t + 1;
    up[narrow] <= t;
    down[around] <= t;
    negative[narrow] <= t;
    if (huge < 8) by_huge[huge] <= t;
    if (t[1:0] < 3 && t[3:2] > 0) grid[t[1:0]][t[3:2]] <= t;
    bits[around] <= t[0] ^ t[5];
    ascending[around] <= !t[1] ^ t[5];
    parts[around +: 4] <= t[5:2];
    nibbles[t[1:0]] <= t[5:2];
    $display("%h %h %h %h %h %b %b %h %h", up[t[2:0]], down[t[2:0] + 3], negative[int'(t % 6) - 3], by_huge[t[2:0]],
             grid[t % 3][t / 3 % 3 + 1], bits, ascending, parts, nibbles);
  end
endmodule
