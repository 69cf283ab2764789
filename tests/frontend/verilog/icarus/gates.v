module top(input clk);
  reg [5:0] t = 0;
  wire [15:0] y;
  and (y[0], t[0], t[1]);
  nand (y[1], t[0], t[1], t[2]);
  or (y[2], t[0], t[1], t[2]);
  nor (y[3], t[0], t[1]);
  xor (y[4], t[0], t[1], t[2]);
  xnor (y[5], t[0], t[1]);
  buf (y[6], y[7], t[3]);
  not inverters [1:0] (y[9:8], t[5:4]);
  bufif0 (y[10], t[0], t[1]);
  notif1 (y[10], t[2], t[1]);
  nmos (y[11], t[0], t[3]);
  pmos (y[11], t[1], t[3]);
  not (y[12], y[13], t[2]);
  nor (y[14], t[4]);
  xnor (y[15], t[0], t[1], t[5]);
  always @(posedge clk) begin t <= t + 1; $display("%b", y); end
endmodule
