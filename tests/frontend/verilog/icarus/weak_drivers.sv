// A strong driver overrides a weak assignment, gate or resistive switch.
module top(input clk);
  reg [1:0] n = 0;
  wire d; assign (weak1, weak0) d = 1'b1; assign d = n[0] ? 1'b0 : 1'bz;              // weak pull-up
  wire p; bufif1 (weak0, weak1) pu(p, 1'b1, 1'b1); bufif1 drv(p, 1'b0, n[0]);          // as a gate
  wire r; rpmos rp(r, 1'b1, 1'b0); bufif1 drr(r, 1'b0, n[0]);                          // as a resistive switch
  always @(posedge clk) begin n <= n + 1; $display("low=%b d=%b p=%b r=%b", n[0], d, p, r); end
endmodule
