// A block with a list of levels waits for a change, which an initial value is not, and the first value after x is.
module port(input [1:0] sum);
  always @(sum) $display("%0t sum=%0d", $time, sum);
endmodule
module tb;
  integer fixed = 1, copy = 0;
  always @(fixed) copy = fixed;
  int never;
  always @* never = 100;
  reg [3:0] later = 3, twice = 0;
  always @* twice = 2 * later;
  reg go, gone;
  initial gone = 0;
  always @(go) gone = 1;
  reg [3:0] deferred;
  initial deferred <= 8;
  always @(deferred) $display("%0t deferred=%0d", $time, deferred);
  reg [1:0] a, b, in_task;
  port port(a + b);
  task clear;
    in_task = 0;
  endtask
  always @(in_task) $display("%0t in_task=%0d", $time, in_task);
  initial begin
    repeat (4) #2 $display("%0t %0d %0d %0d %0d", $time, copy, never, twice, gone);
    $finish(0);
  end
  initial begin
    #1 clear;
    #2 later = 4;
    go = 0;
    #2 {a, b} = 0;
    #2 a = 1;
    deferred <= 8;
  end
endmodule
