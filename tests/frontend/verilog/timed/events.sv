`timescale 1ns / 1ns
module listener(input event heard);
  always @heard #1 $display("%0t through a port", $time);
endmodule
program watcher(input logic [7:0] count, input logic clk);
  initial begin
    @(posedge clk) $display("%0t a program sees %0d", $time, count);
    #100;
  end
endprogram
module top;
  event a, b, c;
  event same = c;
  logic clk = 0;
  logic [7:0] count = 0;
  always #5 clk = !clk;
  always @(posedge clk) count <= count + 1;
  listener l(b);
  watcher w(count, clk);
  task automatic await(event e, input int id);
    @e $display("%0t task %0d", $time, id);
  endtask
  initial begin
    #1 -> a;
    wait (a.triggered) $display("%0t triggered", $time);
    #1 $display("%0t %b", $time, a.triggered);
    ->> a;
    @a $display("%0t nonblocking", $time);
    ->> #4 b;
    await(b, 1);
    for (int i = 0; i < 3; i++)
      fork
        automatic int k = i;
        #(4 - k) $display("%0t branch %0d", $time, k);
      join_none
    wait fork;
    fork
      begin #1 -> a; #1 -> same; #1 -> a; #1 -> same; end
      begin
        wait_order (a, c) $display("%0t in order", $time);
        #0 wait_order (b, a) $display("wrong"); else $display("%0t out of order", $time);
      end
    join
    @(posedge clk iff count == 3) $display("%0t iff", $time);
  end
  final $display("%0t the program has ended", $time);
endmodule
