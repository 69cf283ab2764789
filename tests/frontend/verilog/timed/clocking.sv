`timescale 1ns / 1ns
module top;
  logic clk = 0;
  logic [7:0] count = 0, fast = 0, given = 0, late = 0;
  tri1 [7:0] net;
  always #5 clk = !clk;
  always @(posedge clk) count <= count + 1;
  always #1 fast <= fast + 1;
  default clocking cb @(posedge clk);
    input count;
    input #0 after = count;
    input #3 fast;
    output given, net;
    output #2 late;
  endclocking
  initial begin
    #1 $display("%0t net=%0d", $time, net);
    @(cb) $display("%0t count=%0d after=%0d fast=%0d", $time, cb.count, cb.after, cb.fast);
    cb.given <= 1;
    cb.late <= 2;
    cb.net <= 3;
    ##2 $display("%0t count=%0d", $time, cb.count);
    cb.given[7:4] <= ##2 4'd1;
    #3 cb.late <= 4;
    ##0 $display("%0t aligned", $time);
    ##0 $display("%0t still", $time);
    ##2 $display("%0t net=%0d", $time, net);
    #1 $finish(0);
  end
  initial #1 forever @(given) $display("%0t given=%0d", $time, given);
  initial #1 forever @(late) $display("%0t late=%0d", $time, late);
endmodule
