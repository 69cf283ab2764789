`timescale 1ns / 1ns
module top;
  reg a = 0, enable = 1;
  reg [3:0] v = 0;
  integer lag = 2;
  wire plain, skewed, gate, varying;
  tri1 pulled;
  wire [3:0] bus;
  wire #(1, 6) declared = a;
  assign #4 plain = a;
  assign #(2, 5) skewed = a;
  assign #(1, 3, 7) bus = v;
  assign #lag varying = a;
  nand #(3, 1) (gate, a, enable);
  bufif1 #(1, 2, 6) (pulled, a, enable);
  initial begin
    #20 a = 1;
    #2 a = 0;
    #20 a = 1; v = 5;
    #20 a = 0; v = 0; lag = 2;
    #3 a = 1;
    #20 a = 0; v = 3;
    #20 enable = 0;
    #20 enable = 1;
    #20 $finish(0);
  end
  initial #15 $monitor("%0t %b %b %b %b %b %b %h", $time, plain, skewed, gate, varying, pulled, declared, bus);
endmodule
