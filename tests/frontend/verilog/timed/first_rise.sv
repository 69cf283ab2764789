// A clock that starts high has not fallen before, even for a flop with two writers. A `#0` after a task is a late one.
module tb;
  reg clk, other = 0, flag = 1;
  reg [3:0] count = 3;
  initial begin clk = 1; forever #5 clk = !clk; end
  always #20 other = !other;
  always @(negedge clk) count <= count + 1;
  always @(posedge other) count <= 0;
  always @(posedge other) flag <= 0;
  always @(negedge flag) $display("fell");
  task await;
    @(negedge flag);
  endtask
  initial begin
    await;
    #0 $display("after");
  end
  initial begin
    repeat (4) #7 $display(count);
    $finish(0);
  end
endmodule
