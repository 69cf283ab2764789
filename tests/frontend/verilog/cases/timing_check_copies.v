// A cell takes its clock and data from the delayed signals of its timing checks. Verilator 5.052 prints the same.
module cell_flop(input ck, input d, output reg q = 0);
  reg notifier;
  wire late_ck, late_d;
  always @(posedge late_ck) q <= late_d;
  specify
    $setuphold(posedge ck, posedge d, 0, 0, notifier, , , late_ck, late_d);
    $setuphold(posedge ck, negedge d, 0, 0, notifier, , , late_ck, late_d);
  endspecify
endmodule
module top(input clk);
  wire q;
  reg [7:0] n = 0;
  cell_flop f(clk, n[1], q);
  always @(posedge clk) begin n <= n + 1; if (n < 8) $display("%0d %b", n, q); end
endmodule
