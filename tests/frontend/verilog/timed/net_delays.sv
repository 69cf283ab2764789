`timescale 1ns / 1ns
module follower(input a, output y);
  assign y = a;
endmodule
module top;
  reg a = 0, b = 0;
  wor #(3, 5) net;
  wire #2 port;
  assign net = a;
  assign #4 net = b;
  follower f(a, port);
  initial begin
    #10 a = 1;
    #1 a = 0;
    #9 a = 1;
    #10 a = 0;
    #10 b = 1;
  end
  initial #9 forever @(net, port) $display("%0t %b %b", $time, net, port);
endmodule
