`timescale 1ns / 1ns
checker stays(a, event clock);
  assert property (@clock a |=> a) else $display("%0t checker", $time);
endchecker
module top;
  logic clk = 0, slow = 0, reset = 0;
  int n = 0; // The edge at 10 n + 5 samples n.
  always #5 clk = !clk;
  always #21 slow = !slow;
  always @(posedge clk) n <= n + 1;
  initial $assertvacuousoff(0, echoed, survived);
  default clocking @(posedge clk); endclocking

  property echo(int lag);
    int sent;
    (n < 2, sent = n) |-> ##[1:$] n == sent + lag;
  endproperty
  echoed: assert property (echo(2)) $display("%0t echo", $time);

  int passes = 0;
  assert property (n == 0 |=> 1) passes++;
  initial #50 $display("%0t %0d passes", $time, passes);

  sequence rise; n == 3 ##1 n == 4; endsequence
  cover property (rise.triggered ##1 1) $display("%0t after the rise", $time);
  initial @rise $display("%0t rise", $time);

  cover sequence (n == 5 ##[1:2] 1) $display("%0t match", $time);
  assert property (@(posedge clk) n == 7 |=> @(posedge slow) n == 0) else $display("%0t other clock", $time);

  // A reset between two edges ends the first attempt.
  survived: assert property (disable iff (reset) n inside {10, 12} |-> ##[1:$] n == 14) $display("%0t survivor", $time);
  initial begin #117 reset = 1; #1 reset = 0; end

  always @(posedge clk) begin
    if (n == 14) assert property (1 ##1 n == 0) else $display("%0t procedural", $time);
    for (int i = 1; i < 3; i++) if (n == 15) assert property (##[1:$] n == 15 + i) $display("%0t turn %0d", $time, i);
  end
  stays inside_checker(n == 17, posedge clk);

  initial begin
    #190 expect (n == 19 ##1 $past(n, 2) == 18) $display("%0t expected", $time);
    @(posedge clk) $display("%0t past %0d", $time, $past(n));
    #2 $assertkill(0, killed);
    #30 $finish(0);
  end
  killed: assert property (n == 20 |-> ##3 0) else $display("not reached");
  assert property (n == 1 |-> s_eventually n < 0) else $display("%0t never", $time);
endmodule
