`timescale 1ns / 1ps

// The PicoRV32 example under a testbench, which waits in one of the usual ways for +rounds= or +cycles=.
module waiting #(
    parameter WAY = "wait"
);
  logic clk = 0, resetn = 0;
  logic [31:0] result, rounds;
  int wanted, seed;
  longint cycles;

  sorter dut (.clk, .resetn, .seed, .result, .rounds);

  always #5 clk = !clk;

  initial begin
    if (!$value$plusargs("rounds=%d", wanted) || !$value$plusargs("cycles=%d", cycles)) $fatal(1, "how long?");
    if (!$value$plusargs("seed=%d", seed)) seed = 0;
    repeat (8) @(posedge clk);
    resetn <= 1;
    case (WAY)
      "wait":   wait (rounds == wanted);
      "delay":  #((cycles - 8) * 10);
      "repeat": repeat (cycles - 8) @(posedge clk);
      default:  while (rounds != wanted) @(posedge clk);
    endcase
    $display("%0d %0d", result, rounds);
    $finish(0);
  end
endmodule
