`timescale 1ns / 1ns
interface bus(input bit clk);
  logic [7:0] data = 0;
  clocking cb @(posedge clk); inout data; endclocking
  clocking late @(posedge clk); output negedge data; endclocking
  modport driver(clocking cb, clocking late);
endinterface
module sender(bus.driver b);
  initial begin
    @(b.cb) b.cb.data <= 7;
    @(b.cb) $display("%0t modport %0d", $time, b.cb.data);
    b.late.data <= 9;
  end
endmodule
module top;
  bit clk, slow, abort;
  int n = 0; // The edge at 10 n + 5 samples n.
  always #5 clk = !clk;
  always #16 slow = !slow;
  always @(posedge clk) n <= n + 1;
  default clocking @(posedge clk); endclocking
  bus b(clk);
  sender s(b);
  initial wait (b.data == 9) $display("%0t skew", $time);

  sequence doubled(local input int from, local output int to); (1, to = 2 * from) ##1 1; endsequence
  property arguments; int got; n == 3 ##0 doubled(n, got) |-> (1, $display("%0t got %0d", $time, got)); endproperty
  assert property (arguments);

  property below(limit); n < limit and (1 |=> below(limit)); endproperty
  assert property (n == 2 |-> below(6)) else $display("%0t recursion", $time);

  sequence seventh; @(posedge clk) n == 7; endsequence
  cover property (@(posedge slow) seventh.matched) $display("%0t matched", $time);

  assert property (n == 9 |-> reject_on (abort) ##5 1) else $display("%0t rejected", $time);
  assert property (n == 9 |-> sync_reject_on (abort) ##5 1) else $display("not reached");
  initial begin #107 abort = 1; #1 abort = 0; end

  property sides; int x, y; n == 11 ##0 ((1, x = n) ##2 1 and (##1 1, y = n)) |-> x + y == 0; endproperty
  assert property (sides) else $display("%0t sides", $time);
  assert property (n inside {14, 15} |-> case (n) 14: ##2 n == 0; default: 1; endcase) else $display("%0t case", $time);
  initial #200 $finish(0);
endmodule
