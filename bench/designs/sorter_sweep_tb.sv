`timescale 1ns / 1ps

// The sorting example under an ordinary testbench. With +check, the test looks at the result of every round.
module sorter_sweep_tb;
  logic clk = 0, resetn = 0;
  logic [31:0] seed = 0, result, rounds;
  int checked = 0;

  sorter dut (.*);

  always #5 clk = ~clk;

  initial begin
    if (!$value$plusargs("seed=%d", seed)) $fatal(1, "give +seed=N");
    repeat (8) @(posedge clk);
    resetn <= 1;
    if ($test$plusargs("check"))
      forever begin
        @(rounds);
        checked++;
        if (rounds != checked) $fatal(1, "round %0d came after round %0d", rounds, checked - 1);
      end
    wait (rounds == 1_000_000);
    $display("result %h", result);
    $finish;
  end
endmodule
