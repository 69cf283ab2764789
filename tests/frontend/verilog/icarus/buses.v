// Tri-state drivers on different slices, through inout ports, and with pull-ups.
module pad(inout [3:0] pin, input drive, input [3:0] value, output [3:0] seen);
  assign pin = drive ? value : 4'bz;
  assign seen = pin;
endmodule

module top(input clk);
  reg [5:0] t = 0;
  wire [3:0] line, a_seen, b_seen;
  wire [7:0] split;
  tri1 [1:0] pulled;
  wire sda;
  supply1 high;
  wand all;
  pad a(line, t[0], t[4:1], a_seen);
  pad b(line, !t[0], ~t[5:2], b_seen);
  assign split = t[1] ? {2'b0, t} : 8'bz;
  assign split[3:0] = t[1] ? 4'bz : t[5:2];
  assign split[7:4] = !t[1] ? 4'ha : 4'bz;
  assign pulled = t[2] ? t[1:0] : 2'bz;
  pullup (sda);
  bufif1 (sda, 1'b0, t[0] & t[1]);
  assign sda = t[3] ? 1'b0 : 1'bz;
  assign all = t[0];
  assign all = t[2];
  always @(posedge clk) begin
    t <= t + 1;
    $display("%h %h %h %h %b %b %b %b", line, a_seen, b_seen, split, pulled, sda, high, all);
  end
endmodule
