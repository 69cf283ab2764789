`timescale 1ns / 10ps
module tb;
  real when;
  reg [3:0] a = 0, b = 0;
  integer digits = 1;
  initial begin
    $printtimescale;
    #1.25 when = $realtime;
    $display("[%t] [%0t] [%t] %f", $time, $realtime, when, when);
    $timeformat(-6, 5, " us", 14);
    $display("[%t] [%0t] [%t]", $time, $realtime, when);
    $timeformat(-12, digits, "ps", 0);
    $display("[%t] [%12t]", $realtime, when * 2);
    $monitor("%0d first %0d", $time, a);
    #1 a = 1;
    #1 b = 1;
    #1 $monitoroff;
    a = 2;
    #1 a = 3;
    #1 $monitoron;
    #1 $monitorh(a, , b);
    #1 a = 4;
    b <= 12;
    #1 $monitoroff;
    $strobe("%0d %g", b, when);
    b <= 13;
    when = 3;
  end
endmodule
