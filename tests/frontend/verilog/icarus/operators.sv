module top(input clk);
  reg [7:0] t = 0;
  wire signed [2:0] base = t[2:0], exponent = t[5:3];
  wire signed [7:0] signed_power = base == 0 && exponent < 0 ? 8'sd0 : base ** exponent;
  wire [69:0] power = {62'd0, t} ** t[3:0];
  wire [3:0] wrapped = t[3:0] ** {t, t};
  always @(posedge clk) begin
    t <= t + 1;
    $display("%0d %h %h %0d", signed_power, power, wrapped, 2 ** t[2:0]);
    $display("%b %b %0d %0d %b %b", $onehot(t), $onehot0(t), $countones(t), $clog2(t), $isunknown(t), t === 8'bx);
    $display("%b %b %b", t ==? 8'b00?1?0??, ~^t, t[0] === 1'bz);
  end
endmodule
