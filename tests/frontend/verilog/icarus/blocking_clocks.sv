// A clock that is assigned with `=` has its edge before the nonblocking assignments of that time, at any depth.
module top(input clk);
  reg [7:0] n = 0, now = 0, a = 0, b = 0, c = 0, d = 0, m [2];
  reg half = 0, quarter = 0, late = 0, rst = 1, gate = 0;
  wire inverse = !gate;
  always @(posedge clk) begin n <= n + 1; rst <= n == 0 || n == 20; late <= !late; end
  always @(posedge clk) begin now = now + 3; half = !half; end
  always @(posedge half) begin quarter = !quarter; a <= n + now; m[0] <= n; end
  always @(posedge quarter) begin b <= n + a; $display("quarter at %0d, %0d", n, now); end
  always @(posedge half or negedge half) if (n > 1) c <= n;
  always @(posedge clk or posedge rst) if (rst) gate = 0; else gate = n[1];
  always @(negedge inverse) d <= n;
  always @(posedge late) m[1] <= n;
  always @(negedge clk) if (n > 1) $display("%0d %0d %0d %0d %0d %0d", a, b, c, d, m[0], m[1]);
endmodule
